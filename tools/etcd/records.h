/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* What table.c, which keeps the entries, shares with install.c. */

#include "base/list.h"
#include "base/map.h"
#include "table.h"

/* An endpoint that containers dial, or that a service names as a backend; with no port, a pod. */
struct place {
	struct map_link map_link;
	struct endpoint endpoint;
	struct list claims; /* the records that lead from here */
	struct list users;  /* the service records that lead here */
	struct list dirty_link;
	bool installed, reserved;
	bool container; /* a node has registered it, if only in the past */
};

/* One key. */
struct record {
	const char *key; /* first, for compare_keys() */
	struct item item;
	int64_t created;
	unsigned int generation;
	struct place *from, *backend;
	struct list all_link, claim_link, user_link;
	char key_text[]; /* followed by a pod's contact */
};

struct table {
	pthread_mutex_t lock;
	struct b4ns_ctx *ctx;
	struct notes *notes;
	struct ip node;
	struct ip *local; /* sorted */
	size_t n_local;

	void *records; /* a tree of tsearch(3), since keys differ in length */
	struct map places;
	size_t n_records;
	struct list all;
	struct list nodes; /* by claim_link */
	unsigned int generation;
	struct list dirty;
	bool nodes_dirty;
};

static inline void mark_one(struct table *table, struct place *place)
{
	if (!list_linked(&place->dirty_link))
		list_prepend(&table->dirty, &place->dirty_link);
}
