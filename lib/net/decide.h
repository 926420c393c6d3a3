/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Whether a host socket would reach just what the slow path reaches. It makes no system call. */

#include "net/nft/ruleset.h"
#include "net/route.h"
#include "net/stack.h"

#define HOPS_MAX 4

/* What one namespace on the way out does with the connection. The first is the socket's. */
struct hop {
	bool firewall; /* any rule at all in the first hop; elsewhere, one that bars an outside address */
	bool restricts; /* routes, policy rules or queues that a host socket would skirt */
	bool has_default;
	enum route_type route;
	enum passage passage; /* for the first hop, only that of an open connection */
	bool on_link;	      /* the route has no gateway, or its device is on that subnet */
	bool is_gateway;      /* the destination is the gateway of the default route */
	enum {
		NEXT_NOTHING,	/* the device is a tap or veth that leads nowhere known */
		NEXT_ELSEWHERE, /* another kind of device, or another router */
		NEXT_NAMESPACE, /* the next hop */
		NEXT_STACK,
	} next;
};

struct host_route {
	enum route_type route;
	int device;
	struct ip source;
	bool on_link;
	bool ambiguous; /* replies could come by another device, or @device is the loopback */
	bool multipath;
	bool has_detour; /* a packet's mark or source port can lead it to another device */
	bool is_tunnel;	 /* a seal would not outlast a restart of @device */
};

struct facts {
	struct ip destination;
	struct hop hops[HOPS_MAX];
	size_t n_hops;
	struct stack stack; /* if the last hop leads to one */
	struct host_route host;
	bool host_lacks_default; /* asked only if the first hop lacks one too */
};

enum b4ns_reason decide(const struct facts *facts);

/* Whether the socket's namespace may have host sockets at all. */
enum b4ns_reason decide_restriction(const struct hop *first, bool default_route_optional);

enum b4ns_reason decide_host(const struct host_route *host);

/* Whether only the host's way to the destination speaks against a host socket. */
static inline bool reason_is_hosts(enum b4ns_reason reason)
{
	return reason == B4NS_REASON_HOST_ROUTE || reason == B4NS_REASON_HOST_TUNNEL ||
	       reason == B4NS_REASON_HOST_NAT || reason == B4NS_REASON_ASYMMETRIC_ROUTE;
}

/*
 * Whether the container's own network would still carry a connection. With @may_be_nearby, the
 * peer's address is allowed to mean something else there: a sibling, say, or the container itself.
 */
bool decide_carried(const struct facts *facts, bool may_be_nearby);
