/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Our rules and routes in a container. Each stays while a connection claims it, and a second more. */

#include "base/list.h"
#include "base/map.h"
#include "inlet/routing.h"

/* Where our end of a connection is. */
enum way {
	BY_LOOPBACK, /* in the container's namespace */
	BY_ANNEX,
};

struct entries {
	const struct slot *slot;
	struct map by_key;
	struct list used, idle;
	size_t n_idle, n_flow_rules;
	uint32_t priority; /* of our first rule */
};

/* The entries that one connection needs. Start from all zeroes. */
struct claim {
	struct entry *entries[4];
};

/* A connection, as the entries know it. */
struct way_in {
	int protocol;
	struct endpoint from, to;
	uint16_t answering_port; /* that of @to, unless the container translates it */
	enum way way;
	int uplink;
	bool exact;
};

void entries_init(struct entries *entries, const struct slot *slot);

/* Puts back what the container has removed or outranked, and heeds the routes that it has added. */
void entries_renew(struct entries *entries);

/* Removes some of those that have been idle since before @time. Returns false if more are due. */
bool entries_expire(struct entries *entries, int64_t time);

/* Forgets them, and leaves the kernel's to slot_sweep(). */
void entries_clear(struct entries *entries);

/*
 * Says whether the container's own routes admit the client: KEPT_OUT if not, and -EADDRINUSE if its
 * address is one of the container's.
 */
int entries_judge(struct entries *entries, const struct way_in *in);

/* Whether there is a UDP flow between these two ends already. */
bool entries_have_flow(struct entries *entries, const struct way_in *in);

/* Each adds to @claim, which must be released even after a failure. */
int entries_claim_spare_address(struct entries *entries, struct claim *claim);
int entries_claim_way_back(struct entries *entries, const struct way_in *in, struct claim *claim);
void entries_release(struct entries *entries, struct claim *claim);

/* Whether the container has banned the client by a route since. */
bool claim_is_banned(const struct claim *claim);
