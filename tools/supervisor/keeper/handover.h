/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A message on the main socket.  A runtime sends OCI's "container process state" with a listener.
 * Our own client (common/supervisor.c) adds a "command", and a "name" to the "state":
 *
 *	"listener"	with the listener, and then perhaps the network namespace
 *	"netns"		with the network namespace, which is about to be given ports
 *	"hello"		with nothing else
 *
 * The keeper answers a command with a newline, or else with the text of an error.  It then passes
 * the connection to the worker, which replies as on the control socket, and takes one request there.
 */

#include "jsonio.h"

#define CONTAINER_ID_MAX 1024

enum handover_kind {
	HANDOVER_LISTENER,
	HANDOVER_NETNS,
	HANDOVER_HELLO,
};

/* Its pointers lead into the message. */
struct handover {
	enum handover_kind kind;
	bool wants_answer;
	const char *id;
	const char *name; /* or NULL */
	pid_t pid;	  /* the container's first process, or 0 */
	bool is_exec;
	unsigned int flags; /* enum b4ns_filter_flag */
	struct json_object *annotations;
};

int handover_parse(struct json_object *message, struct handover *ret, struct b4ns_error *err);

/* What the worker needs to serve it: {"id": ..., "name": ..., "annotations": {ours only}}. */
struct json_object *handover_describe(const struct handover *handover);
