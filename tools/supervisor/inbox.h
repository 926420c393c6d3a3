/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A Unix socket on which this user's processes each leave one JSON object, and one descriptor. */

#include "jsonio.h"
#include "log.h"
#include "loop.h"

/* Beyond these, the connection that is oldest or largest is closed. */
#define INBOX_CONNECTIONS_MAX 1024
#define INBOX_BYTES_MAX (4 * JSON_SIZE_MAX)

struct letter {
	const char *text; /* as long as one JSON object, but not yet parsed */
	size_t length;
	int fd;	  /* or -1; the receiver may take it */
	int sock; /* for a reply */
	pid_t sender;
};

struct inbox {
	const char *name; /* starts each message in the log */
	/* After -ENOMEM or -EMFILE the letter is delivered again; other errors are logged. */
	int (*deliver)(struct inbox *inbox, struct letter *letter, struct b4ns_error *err);

	struct loop *loop;
	struct watch listener;
	struct timer retry;
	TAILQ_HEAD(, connection) connections;
	unsigned int n_connections;
	size_t bytes;
	struct log_limit complaints;
};

/* Set @inbox's name and callback first.  @fd listens, and stays the caller's. */
void inbox_open(struct inbox *inbox, struct loop *loop, int fd);

/* Accepts an inbox that is all zeroes, or closed.  Not for use in its own callback. */
void inbox_close(struct inbox *inbox);

/* Whether the other end of a Unix socket has our user id.  @pid may be NULL. */
bool peer_is_same_user(int sock, pid_t *pid);
