/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Who is in a container's network namespace, and the names under which it was given ports. */

#include "worker.h"

/* @description, which is borrowed, is NULL for a name.  Returns NULL if memory is short. */
struct member *member_add(struct served *served, const struct saved_fd *saved,
			  struct json_object *description);

/* Both accept NULL for @served, and may return NULL. */
struct member *member_find(struct served *served, uint64_t key);
struct member *member_of_listener(struct served *served, const struct saved_fd *listener);

/* The container whose namespace was given ports under @id, or NULL. */
struct served *members_find_name(struct worker *worker, const char *id);
bool members_have_name(const struct served *served);

/* Publishes the ports that @member's annotations add to its container's, once. */
int member_publish(struct served *served, struct member *member, struct b4ns_error *err);

/* @has_ended is false where only this worker's part is over. */
void member_free(struct member *member, bool has_ended);
