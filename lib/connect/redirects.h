/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The redirect table. Any thread. */

#include <stdatomic.h>
#include <sys/un.h>

#include "base/address.h"
#include "base/map.h"

struct redirect_table {
	pthread_mutex_t lock;
	struct map entries;
	atomic_bool in_use;
};

/* One turn's target. */
struct pick {
	struct endpoint to;
	struct sockaddr_un path; /* instead, if its family is set */
	bool graft;
	size_t choices;

	struct pick_step {
		struct endpoint from;
		uint64_t entry;
		size_t index;
	} steps[2];
};

void redirect_table_init(struct redirect_table *table);
void redirect_table_clear(struct redirect_table *table);

/* As b4ns_redirect_set() and b4ns_redirect_remove(). */
int redirect_set(struct redirect_table *table, const char *from, const char *targets,
		 unsigned int flags, struct b4ns_error *err);
int redirect_remove(struct redirect_table *table, const char *from, struct b4ns_error *err);

bool redirect_exists(struct redirect_table *table, const struct endpoint *from);
bool redirect_pick(struct redirect_table *table, const struct endpoint *from, struct pick *ret);

/* Has the target skipped for a while. */
void redirect_blame(struct redirect_table *table, const struct pick *pick);
