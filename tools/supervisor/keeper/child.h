/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The keeper's side of the worker: it starts one, feeds it from the store, and replaces it. */

#include "store.h"
#include "worker/worker.h"

struct child {
	struct store *store;
	struct worker_args args;
	/* The first worker has claimed the ports. */
	void (*on_ready)(struct child *child);

	pid_t pid; /* or 0 */
	int orders, reports;
	struct watch has_room, has_report;
	struct stored start;
	struct stored finish;
	struct timer restart;
	int64_t started_at;
	unsigned int crashes; /* in quick succession */
	bool was_ready;
	bool finishing;
	bool gone; /* for good */
	int status;
};

/* Set @child's first three members before. */
int child_start(struct child *child, struct b4ns_error *err);

/* Sends what is queued in the store. */
void child_flush(struct child *child);

/* Call on SIGCHLD. */
void child_reap(struct child *child);

/* Has the worker pass on its relayed data and exit. */
void child_finish(struct child *child);

/* Ends the worker now, and waits for that. */
void child_stop(struct child *child);
