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

int survey_take(struct network *network, struct view *view, const struct endpoint *to,
		const uid_t *uid, struct survey *ret);

/* The host's part alone. @source is NULL or the address that the socket is bound to. */
int survey_host(struct network *network, const struct endpoint *to, const struct ip *source,
		struct host_route *ret);

/* Those facts of a socket's namespace that hold for all destinations, legacy iptables aside. */
struct hop survey_restrictions(const struct view *view);
