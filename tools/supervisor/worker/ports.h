/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Keeps the keeper's copy of the publish map in step with the library's. */

#include "worker.h"

/* Call after any change.  On return, the keeper has closed the ports that were released. */
void ports_report(struct worker *worker);

/* Publishes an earlier worker's port again.  @served is NULL for a shared one. */
void ports_restore(struct worker *worker, struct served *served, const struct saved_fd *saved,
		   int fd);

/* Releases the ports that are @container's alone; with NULL, the shared ones. */
void ports_release(struct worker *worker, struct b4ns_container *container);

/*
 * Publishes each comma-separated part of @spec that can be had.  The others are left to the
 * engine's forwarder: they are noted in @served, and appended to the array @left.  A @cause that
 * is not NULL is given as their reason.
 */
int ports_take_what_is_free(struct served *served, const char *spec, const char *cause,
			    struct json_object *left);

/* Forgets that the parts of @spec, or with NULL all, were left to the forwarder. */
void ports_forget_left(struct served *served, const char *spec);

/* Appends {"spec": ..., "reason": ...} to @array. */
bool ports_append_left(struct json_object *array, const char *spec, const char *reason);
