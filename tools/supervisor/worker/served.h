/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A container's life in the worker.  All of this runs on the main thread. */

#include "worker.h"

struct served *served_find(struct worker *worker, uint64_t owner);

/*
 * @description has an "id", and the "annotations" that give its settings.  One that a front made
 * has that front's "request" too.  Returns NULL if memory is short.
 */
struct served *served_new(struct worker *worker, uint64_t owner, struct json_object *description);

/* Reads the file of a container, a member or the left ports.  @served, its owner, may be NULL. */
void served_load(struct worker *worker, struct served *served, const struct saved_fd *saved,
		 int fd);

/* Makes the library's container and claims its ports. */
int served_open(struct served *served, struct b4ns_error *err);

/* Takes over from an earlier worker; the ports follow one by one. */
void served_resume(struct served *served, int journal);

/* Each tells the keeper if it cannot be served, as when @served is NULL or @fd negative. */
void served_add_listener(struct worker *worker, struct served *served, const struct saved_fd *saved,
			 int fd);
void served_add_netns(struct worker *worker, struct served *served, const struct saved_fd *saved,
		      int fd);

/* With a name go the namespace's ports. */
void served_remove_member(struct served *served, struct member *member);

/* Releases the ports, and frees @served once its relayed data has been passed on. */
void served_end(struct served *served);

/* Closes the containers whose thread has finished. */
void served_reap(struct worker *worker);

/* Leaves the keeper's descriptors as they are. */
void served_free_all(struct worker *worker);
