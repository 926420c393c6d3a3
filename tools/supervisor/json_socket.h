/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A Unix socket on which this user's processes each leave one JSON object, and up to two descriptors. */

#include "base/list.h"
#include "base/loop.h"
#include "jsonio.h"
#include "log.h"

/* Beyond these, the connection that is oldest or largest is closed. */
#define JSON_SOCKET_CONNECTIONS_MAX 1024
#define JSON_SOCKET_BYTES_MAX (4 * JSON_SIZE_MAX)

struct json_message {
	const char *text; /* as long as one JSON object, but not yet parsed */
	size_t length;
	int fds[2]; /* as they came, or -1; the receiver may take them */
	int sock;   /* for a reply */
	pid_t sender;
};

struct json_socket {
	const char *name; /* starts each message in the log */
	/* After -ENOMEM or -EMFILE the message is delivered again; other errors are logged. */
	int (*deliver)(struct json_socket *server, struct json_message *incoming,
		       struct b4ns_error *err);

	bool tells_errors; /* as a line of text, to the sender */

	struct loop *loop;
	int listener;
	struct watch watch;
	struct timer retry;
	struct list connections;
	unsigned int n_connections;
	size_t bytes;
	struct log_limit complaints;
};

/* Set @server's name and callback first.  @fd listens or is negative, and stays the caller's. */
void json_socket_open(struct json_socket *server, struct loop *loop, int fd);

/* Takes *@sock, a connection that another process has accepted. */
void json_socket_adopt(struct json_socket *server, int *sock);

/* Shows @visit each connection of which nothing has been read.  Accepts a closed @server. */
void json_socket_for_each_silent(struct json_socket *server,
				 void (*visit)(struct json_socket *server, int sock));

/* Accepts one that is all zeroes, or closed.  Not for use in its own callback. */
void json_socket_close(struct json_socket *server);

/* Whether the other end of a Unix socket has our user id.  @pid may be NULL. */
bool peer_is_same_user(int sock, pid_t *pid);
