/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The message with which an OCI runtime hands over a seccomp listener. */

#include "jsonio.h"

#define CONTAINER_ID_MAX 1024

/* The pointers are into the message. */
struct handover {
	const char *id;
	pid_t pid;	    /* of the container's first process, or 0 */
	bool is_exec;	    /* the container was running before */
	unsigned int flags; /* enum b4ns_filter_flag */
	struct json_object *annotations;
};

int handover_parse(struct json_object *message, struct handover *ret, struct b4ns_error *err);

/* What the worker needs to serve the container: {"id": ..., "annotations": {ours only}}. */
struct json_object *handover_describe(const struct handover *handover);
