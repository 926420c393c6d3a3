/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Gathering the facts for a decision, namespace by namespace, from the socket's to the host's. */

#include "net/decide.h"
#include "net/view.h"

struct network;

struct survey {
	struct facts facts;
	struct view *views[HOPS_MAX];
	struct ip source; /* in the first of them */
};

/* A connection of the container's, as its program sees it. */
struct journey {
	struct endpoint to;   /* the peer */
	struct endpoint from; /* all zeroes if that is left to the kernel */
	const uid_t *uid;
	bool is_open, is_inbound;
	/*
	 * Follow it into the engine's namespace even if the peer is a sibling, or a client: that of a
	 * published port is brought in by a forwarder, past the rules for forwarded packets.
	 */
	bool to_the_end;
};

int survey_take(struct network *network, struct view *view, const struct journey *journey,
		struct survey *ret);

/* Those facts of a socket's namespace that hold for all destinations, legacy iptables aside. */
struct hop survey_restrictions(const struct view *view);
