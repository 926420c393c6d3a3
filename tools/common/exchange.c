/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "exchange.h"

#include <poll.h>
#include <stdarg.h>

#include "unixsock.h"

#define PATIENCE_MS 10000

struct json_object *exchange_command(const char *command, ...)
{
	scoped_json request = json_object_new_object();
	bool whole = json_set_string(request, "command", command);
	va_list pairs;

	va_start(pairs, command);
	for (const char *key; (key = va_arg(pairs, const char *));) {
		const char *text = va_arg(pairs, const char *);

		whole &= json_set_string(request, key, text);
	}
	va_end(pairs);
	return whole ? json_object_get(request) : NULL;
}

static int hung_up(struct b4ns_error *err)
{
	return fail(err, -EPIPE, "the supervisor hung up without an answer");
}

int exchange_send(int sock, struct json_object *request, int first_fd, int second_fd,
		  struct b4ns_error *err)
{
	const char *text = request ? json_object_to_json_string(request) : NULL;
	ssize_t n;

	if (!text)
		return fail(err, -ENOMEM, "out of memory");
	/* The receiver takes one descriptor with each read, and a read ends after one that has any. */
	n = unix_send_fd(sock, text, 1, first_fd);
	while (n > 0 && *(text += n))
		n = unix_send_fd(sock, text, strlen(text), fd_take(&second_fd));
	return n < 0 ? hung_up(err) : 0;
}

static int receive_byte(int sock, char *byte, int *fd, struct b4ns_error *err)
{
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ sock, POLLIN }, 1, PATIENCE_MS)) == 0)
		return fail(err, -ETIMEDOUT, "the supervisor does not answer");
	return unix_receive_fd(sock, byte, 1, fd) == 1 ? 0 : hung_up(err);
}

int exchange_await_keeper(int sock, struct b4ns_error *err)
{
	char text[sizeof(err->message)] = "";
	scoped_fd none = -1;
	int r = receive_byte(sock, text, &none, err);

	if (r < 0 || text[0] == '\n')
		return r;
	recv(sock, text + 1, sizeof(text) - 2, MSG_DONTWAIT);
	return fail(err, -EINVAL, "%s", text);
}

int exchange_await_reply(int sock, struct json_object **ret, struct b4ns_error *err)
{
	scoped_json reply = NULL;
	scoped_fd file = -1;
	char byte;
	int r = receive_byte(sock, &byte, &file, err);

	if (r == 0)
		r = file < 0 ? hung_up(err)
			     : json_read_fd(file, "the supervisor's reply", &reply, err);
	if (r < 0)
		return r;
	if (json_member_string(reply, "error")) {
		r = json_member_number(reply, "errno");
		return fail(err, r > 0 ? -r : -EINVAL, "%s", json_member_string(reply, "error"));
	}
	*ret = json_object_get(reply);
	return 0;
}
