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
