/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/hostroute.h"

#include <linux/rtnetlink.h>

/*
 * We cannot read the host's netfilter rules, so they may give a packet any mark that a policy rule
 * asks for. wg-quick and Tailscale mark only their own packets, to send them by the main table.
 */
static int find_detour(const struct view *host, struct route_query query, int device, bool *ret)
{
	const struct route_summary *routes = &host->routes;
	struct route route;
	int r = 0;

	*ret = routes->n_selectors > SELECTORS_MAX;
	for (size_t i = 0; i < routes->n_selectors && r == 0 && !*ret; i++) {
		if (routes->selectors[i].family != ip_family(&query.to.ip))
			continue;
		query.mark = routes->selectors[i].mark;
		query.from_port = routes->selectors[i].port;
		r = route_look_up(host->rtnl, &query, &route);
		*ret = (route.type != ROUTE_UNICAST || route.device != device) &&
		       route.table != RT_TABLE_MAIN && route.table != RT_TABLE_DEFAULT;
	}
	return r;
}

static int follow_route(const struct view *host, struct route_query query, struct route *route,
			struct host_route *ret)
{
	struct route entry;
	int r = 0;

	/* connect(2) looks again once it has picked the source. */
	if (!query.from && host->routes.by_source && !ip_is_any(&ret->source)) {
		query.from = &ret->source;
		r = route_look_up(host->rtnl, &query, route);
	}
	r = r ?: find_detour(host, query, route->device, &ret->has_detour);
	query.whole_entry = true;
	r = r ?: route_look_up(host->rtnl, &query, &entry);
	if (r != 0)
		return r;
	ret->device = route->device;
	ret->on_link = !route->has_gateway;
	ret->multipath = entry.multipath;
	ret->ambiguous = devices_on_subnet(&host->devices, &ret->source, route->device, true);
	return 0;
}

int host_route_find(struct view *host, const struct endpoint *to, const struct ip *source,
		    struct host_route *ret)
{
	struct route_query query = { *to, source };
	const struct device_address *own;
	const struct device *device;
	struct route route;
	int r = view_refresh(host) ?: route_look_up(host->rtnl, &query, &route);

	*ret = (struct host_route){ ROUTE_NONE };
	if (r != 0)
		return r;
	ret->source = source ? *source : route.source;
	if (route.type == ROUTE_LOCAL) {
		own = devices_find_address(&host->devices, &to->ip);
		ret->device = own ? own->device : 0;
	} else if (route.type == ROUTE_UNICAST) {
		r = follow_route(host, query, &route, ret);
	}
	ret->route = route.type;
	device = devices_find(&host->devices, ret->device);
	ret->ambiguous |= !device || device->kind == DEVICE_LOOPBACK;
	ret->is_tunnel = device && device->is_tunnel;
	return r;
}

bool host_route_holds(struct view *host, const struct endpoint *to, const struct ip *source,
		      int device)
{
	const struct device *sealed;
	struct host_route route;

	if (host_route_find(host, to, source, &route) < 0)
		return true;
	sealed = devices_find(&host->devices, device);
	if (!sealed)
		return false;
	/*
	 * An ordinary connection waits for its link or address to come back, and so can this one. But
	 * with no route, IPv4 takes the peer of a socket that is bound to a device to be on its link.
	 */
	if (route.route == ROUTE_NONE)
		return !sealed->running || !devices_find_address(&host->devices, source);
	return route.multipath || (route.device == device && !route.has_detour);
}
