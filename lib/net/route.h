/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Asking a namespace's kernel about its routes. */

#include "net/netlink.h"

/* The protocol of the routes and policy rules that we add to a container. They are not its doing. */
#define ROUTE_PROTOCOL_OURS 180

enum route_type {
	ROUTE_NONE,
	ROUTE_LOCAL,
	ROUTE_UNICAST,
	ROUTE_OTHER, /* a group, or a tunnel without a device */
};

struct route_query {
	struct endpoint to; /* the port may be 0 */
	const struct ip *from;
	int arrival; /* the device by which a forwarded packet comes, or 0 */
	const uid_t *uid;
	bool whole_entry; /* to learn of other next hops */
	uint32_t mark;
	uint16_t from_port;
};

struct route {
	enum route_type type;
	int error; /* why there is none */
	int device;
	uint32_t table;
	bool has_gateway, multipath;
	struct ip gateway, source;
};

int route_look_up(struct mnl_socket *rtnl, const struct route_query *query, struct route *ret);

#define SELECTORS_MAX 64

/* What a namespace's routes and policy rules say as a whole. Start from all zeroes. */
struct route_summary {
	bool has_default;
	bool restricts; /* some destinations are refused, or depend on what we cannot know */
	bool by_uid, by_source, by_mark;

	/* What a policy rule asks of a packet, beyond what is known at connect(2). */
	struct selector {
		int family;
		uint32_t mark;
		uint16_t port; /* the source's */
	} * selectors;
	size_t n_selectors; /* one more than SELECTORS_MAX if some are missing */

	/* The routes of the main and local tables, default ones aside. */
	struct known_route {
		struct prefix to;
		int device; /* 0 if it ends in this namespace */
	} * known;
	size_t n_known;
};

/* A host may have a million routes, so there it reads only the policy rules. */
int route_summarize(struct mnl_socket *rtnl, bool with_routes, struct route_summary *summary);
void route_summary_clear(struct route_summary *summary);

/* Whether no address from @first to @last can be meant for the way out by @device. */
bool routes_keep_inside(const struct route_summary *summary, int device, const struct ip *first,
			const struct ip *last);

/* Whether a notice of a route, which may be cut short, can matter to a connection with the outside. */
bool route_notice_matters(const struct nlmsghdr *message);

/* The id by which the namespace of @rtnl knows @netns, or a negative number. */
int route_namespace_id(struct mnl_socket *rtnl, int netns);
