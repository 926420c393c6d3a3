/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "arrival.h"

#include <stdio.h>
#include <sys/wait.h>

#include "unixsock.h"

#define ATTEMPTS 3

struct result {
	struct arrival arrival;
	int code;
	struct b4ns_error err;
};

/* Only the CNI plugin knows that a namespace is a pod, and not its containers. */
static uint32_t hash_settings(const struct settings *settings)
{
	return (hash_text(settings->ignore ?: "") * 31 +
		hash_text(settings->outbound_address ?: "")) *
		       31 +
	       (settings->flags & ~B4NS_CONTAINER_POD);
}

static int judge_settings(struct json_object *annotations, const struct settings *defaults,
			  struct arrival *arrival)
{
	scoped_settings settings = { 0 };
	int r = settings_copy(&settings, defaults) ?: settings_parse(&settings, annotations, NULL);

	arrival->stands_alone = r < 0 || settings.disabled;
	arrival->settings = hash_settings(&settings) ^ hash_settings(defaults);
	return is_shortage(r) ? r : 0;
}

static int parse(const struct json_message *incoming, const struct settings *defaults,
		 struct result *result)
{
	scoped_json description = NULL;
	scoped_json message = NULL;
	struct handover handover;
	int r = json_parse(incoming->text, incoming->length, "the message", &message, &result->err);

	if (r == 0)
		r = handover_parse(message, &handover, &result->err);
	if (r != 0)
		return r;
	if (!defaults)
		handover.annotations = NULL;
	else if (judge_settings(handover.annotations, defaults, &result->arrival) < 0)
		return -ENOMEM;
	result->arrival.kind = handover.kind;
	result->arrival.wants_answer = handover.wants_answer;
	snprintf(result->arrival.id, sizeof(result->arrival.id), "%s", handover.id);
	result->arrival.container = saved_for_container(handover.id, handover.pid);
	if (handover.name && *handover.name)
		short_name(handover.name, result->arrival.container.text);
	result->arrival.is_exec = handover.is_exec;
	result->arrival.flags = handover.flags;
	description = handover_describe(&handover);
	return json_to_memfd(description);
}

/* Returns -ECHILD if the parser has died. */
static int read_in_child(const struct json_message *incoming, const struct settings *defaults,
			 struct arrival *ret, struct b4ns_error *err)
{
	struct result result = { 0 };
	scoped_fd description = -1;
	int pair[2];
	ssize_t n;
	int status = 0;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -EMFILE;
	pid = fork();
	if (pid == 0) {
		close(pair[0]);
		result.code = parse(incoming, defaults, &result);
		unix_send_fd(pair[1], &result, sizeof(result), result.code);
		_exit(EXIT_SUCCESS);
	}
	close(pair[1]);
	n = unix_receive_fd(pair[0], &result, sizeof(result), &description);
	close(pair[0]);
	if (pid > 0)
		waitpid(pid, &status, 0);
	if (n == 0 && pid > 0)
		return fail(err, -ECHILD,
			    "the parser died on a message (%s), so its container is not served",
			    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above");
	if (n != sizeof(result))
		return -ENOMEM;
	if (result.code < 0)
		return fail(err, result.code, "%s", result.err.message);
	*ret = result.arrival;
	return fd_take(&description);
}

int arrival_read(const struct json_message *incoming, const struct settings *defaults,
		 struct arrival *ret, struct b4ns_error *err)
{
	int r = -ECHILD;

	/* json-c crashes when an allocation fails, and anybody may kill the child. */
	for (int i = 0; r == -ECHILD && i < ATTEMPTS; i++)
		r = read_in_child(incoming, defaults, ret, err);
	return r;
}
