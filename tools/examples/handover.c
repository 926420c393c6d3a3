/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "handover.h"

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

int listen_at(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int sock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (fchmod(sock, 0600) < 0 ||
	    bind(sock, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(sock, SOMAXCONN) < 0)
		err(1, "%s", path);
	return sock;
}

/* A runtime keeps the connection open, so the end of the JSON is the end of the message. */
struct json_object *receive_json(int connection, int *fd)
{
	struct json_tokener *tokener = json_tokener_new();
	struct json_object *object = NULL;
	char text[4096];
	ssize_t length;

	do {
		_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
		struct msghdr message = { .msg_iov = &(struct iovec){ text, sizeof(text) },
					  .msg_iovlen = 1,
					  .msg_control = control,
					  .msg_controllen = fd ? CMSG_LEN(sizeof(int)) : 0 };

		length = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
		if (length > 0 && fd && CMSG_FIRSTHDR(&message))
			memcpy(fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(int));
		if (length > 0)
			object = json_tokener_parse_ex(tokener, text, (int)length);
	} while (length > 0 && json_tokener_get_error(tokener) == json_tokener_continue);
	json_tokener_free(tokener);
	return object;
}

pid_t receive_listener(int connection, struct b4ns_container *container)
{
	int listener = -1;
	struct json_object *message = receive_json(connection, &listener);
	const char *metadata = json_object_get_string(json_object_object_get(message, "metadata"));
	pid_t pid = json_object_get_int(json_object_object_get(message, "pid"));
	unsigned int flags = b4ns_filter_parse_metadata(metadata);

	if (b4ns_container_add_listener(container, listener, pid, flags) < 0)
		pid = -1;
	json_object_put(message);
	if (listener >= 0)
		close(listener);
	return pid;
}
