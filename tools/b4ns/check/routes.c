/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A host socket is sealed to one device, so a destination with a choice of two is not switched. */

#include <net/if.h>
#include <netlink/msg.h>
#include <netlink/route/route.h>

#include "check.h"

struct table {
	struct rtnl_route **routes;
	size_t count;
};

static bool counts(struct rtnl_route *route)
{
	struct nl_addr *to = rtnl_route_get_dst(route);
	int family = rtnl_route_get_family(route);
	const unsigned char *bytes = nl_addr_get_binary_addr(to);
	bool link_local = family == AF_INET6 && nl_addr_get_len(to) && bytes[0] >= 0xfe;

	return (family == AF_INET || family == AF_INET6) && !link_local &&
	       rtnl_route_get_table(route) == RT_TABLE_MAIN &&
	       rtnl_route_get_type(route) == RTN_UNICAST && rtnl_route_get_nnexthops(route) > 0;
}

static int device_of(struct rtnl_route *route, int hop)
{
	return rtnl_route_nh_get_ifindex(rtnl_route_nexthop_n(route, hop));
}

/* Returns a second device that leads where @route does, or 0.  Default routes have a ranking. */
static int find_rival(const struct table *table, size_t index)
{
	struct rtnl_route *route = table->routes[index];
	struct nl_addr *to = rtnl_route_get_dst(route);

	for (int hop = 1; hop < rtnl_route_get_nnexthops(route); hop++)
		if (device_of(route, hop) != device_of(route, 0))
			return device_of(route, hop);
	if (!nl_addr_get_prefixlen(to))
		return 0;
	/* The kernel lists the routes to one destination together. */
	while (++index < table->count && !nl_addr_cmp(to, rtnl_route_get_dst(table->routes[index])))
		if (device_of(table->routes[index], 0) != device_of(route, 0))
			return device_of(table->routes[index], 0);
	return 0;
}

static int add_route(struct nl_msg *message, void *data)
{
	struct table *table = data;
	struct rtnl_route *route, **entry;
	int r = rtnl_route_parse(nlmsg_hdr(message), &route);

	if (r < 0)
		return r;
	if (!counts(route)) {
		rtnl_route_put(route);
		return NL_OK;
	}
	entry = ARRAY_APPEND(table->routes, table->count);
	if (!entry)
		return -NLE_NOMEM;
	*entry = route;
	return NL_OK;
}

/* A cache of libnl's would keep only one of two routes that differ in their device alone. */
static int read_table(struct table *table)
{
	struct nl_sock *sock = nl_socket_alloc();
	int r = sock ? nl_connect(sock, NETLINK_ROUTE) : -NLE_NOMEM;

	r = r ?: nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, add_route, table);
	r = r
		    ?: nl_send_simple(sock, RTM_GETROUTE, NLM_F_DUMP, &(struct rtmsg){ 0 },
				      sizeof(struct rtmsg));
	if (r >= 0)
		r = nl_recvmsgs_default(sock);
	nl_socket_free(sock);
	return r;
}

enum verdict check_routes(struct b4ns_error *text)
{
	char to[64], names[2][IF_NAMESIZE];
	struct table table = { 0 };
	bool has_default = false;
	int r = read_table(&table);

	if (r < 0)
		return found(text, BROKEN, "cannot read them: %s; allow netlink sockets",
			     nl_geterror(r));
	for (size_t i = 0; i < table.count; i++) {
		struct rtnl_route *route = table.routes[i];
		struct nl_addr *destination = rtnl_route_get_dst(route);
		bool is_default = !nl_addr_get_prefixlen(destination);
		int rival = find_rival(&table, i);

		has_default |= is_default;
		if (rival)
			return found(
				text, LIMITED,
				"the route to %s is ambiguous (%s and %s), so it takes the slow path; leave it on one device",
				is_default ? "the outside"
					   : nl_addr2str(destination, to, sizeof(to)),
				if_indextoname(device_of(route, 0), names[0]) ?: "?",
				if_indextoname(rival, names[1]) ?: "?");
	}
	if (!has_default)
		return found(text, LIMITED,
			     "there is no default route, which pasta needs; add one");
	return found(text, FINE, "each destination has one device");
}
