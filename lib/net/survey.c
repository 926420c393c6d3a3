/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/survey.h"

#include <sys/stat.h>

#include "net/hostroute.h"
#include "net/network.h"

struct inquiry {
	struct network *network;
	struct view *view;
	const struct device *device;
	struct way_out way;
};

/* Whether a device of this kind was there before @tap. */
static bool follows(const struct view *view, const struct device *tap, enum device_kind kind)
{
	for (size_t i = 0; i < view->devices.n_devices; i++)
		if (view->devices.devices[i].kind == kind &&
		    view->devices.devices[i].index < tap->index)
			return true;
	return false;
}

static int match_tap(void *userdata, int *netns, const char *device, const struct stack *stack)
{
	struct inquiry *inquiry = userdata;
	struct stat info;

	if (fstat(*netns, &info) < 0 || info.st_ino != inquiry->view->inode)
		return 0;
	if (device ? strcmp(device, inquiry->device->name) != 0
		   : follows(inquiry->view, inquiry->device, DEVICE_TAP))
		return 0;
	inquiry->way.leads = LEADS_TO_STACK;
	inquiry->way.stack = *stack;
	/* A connection must have the same source on either path. */
	for (size_t i = 0; i < ARRAY_SIZE(stack->source); i++)
		inquiry->way.stack.declines[i] |=
			!ip_is_any(&stack->source[i]) &&
			!ip_equal(&stack->source[i], &inquiry->network->settings.source[i]);
	return 1;
}

static bool is_peer_namespace(const struct inquiry *inquiry, int netns)
{
	return netns >= 0 &&
	       route_namespace_id(inquiry->view->rtnl, netns) == inquiry->device->peer_namespace;
}

/* podman keeps no process in its intermediate namespace, so it is found by its tap. */
static int match_peer(void *userdata, int *netns, const char *device, const struct stack *stack)
{
	struct inquiry *inquiry = userdata;

	if (!is_peer_namespace(inquiry, *netns))
		return 0;
	inquiry->way.leads = LEADS_TO_NAMESPACE;
	return network_add_view(inquiry->network, netns, &inquiry->way.parent) ?: 1;
}

static int explore(struct inquiry *inquiry)
{
	const struct device *device = inquiry->device;
	struct network *network = inquiry->network;

	if (inquiry->view == network->own &&
	    strcmp(device->name, inquiry->network->settings.uplink) == 0) {
		inquiry->way.leads = LEADS_TO_STACK;
		inquiry->way.stack = (struct stack){ STACK_VOUCHED, .maps_gateway = true };
		/* Where it is one that we know, its options count. */
		return device->kind == DEVICE_TAP ? stack_search(match_tap, inquiry) : 0;
	}
	if (device->kind == DEVICE_TAP)
		return stack_search(match_tap, inquiry);
	if (device->kind != DEVICE_VETH || device->peer_namespace < 0)
		return 0;
	list_for_each(struct view, known, &network->views, link) {
		if (is_peer_namespace(inquiry, known->netns)) {
			inquiry->way.leads = LEADS_TO_NAMESPACE;
			inquiry->way.parent = known;
			return 0;
		}
	}
	return stack_search(match_peer, inquiry);
}

static int find_way(struct network *network, struct view *view, const struct device *device,
		    struct way_out *ret)
{
	struct inquiry inquiry = { network, view, device, { device->index } };
	struct way_out *kept;
	int r;

	for (size_t i = 0; i < view->n_ways; i++) {
		if (view->ways[i].device == device->index) {
			*ret = view->ways[i];
			return 0;
		}
	}
	r = device->running ? explore(&inquiry) : 0;
	if (r < 0)
		return r;
	kept = ARRAY_APPEND(view->ways, view->n_ways);
	if (!kept)
		return -ENOMEM;
	*ret = *kept = inquiry.way;
	return 0;
}

struct hop survey_restrictions(const struct view *view)
{
	return (struct hop){
		.firewall = view->ruleset.filters || view->rules_error || view->has_ipsec,
		.restricts = view->routes.restricts,
		.has_default = view->routes.has_default,
	};
}

/* The packet as it enters a namespace. */
struct traveller {
	const struct journey *journey;
	struct view *view;
	struct route_query query;
	struct ip from;
	const struct device *in;
	bool shaped;
};

static int look_up(struct traveller *traveller, struct route *ret)
{
	const struct view *view = traveller->view;
	struct route_query query = traveller->query;
	int r;

	if (traveller->in) {
		query.from = &traveller->from;
		query.arrival = traveller->in->index;
		query.uid = NULL;
		return route_look_up(view->rtnl, &query, ret);
	}
	r = route_look_up(view->rtnl, &query, ret);
	traveller->from = ret->source;
	if (r < 0 || ret->type != ROUTE_UNICAST)
		return r;
	/* With no address, or only a link-local one, the connection gets nowhere. */
	if (ip_is_any(&ret->source) ||
	    (!ip_is_v4(&ret->source) && ip_is_link_local(&ret->source))) {
		ret->type = ROUTE_NONE;
		return 0;
	}
	/* connect(2) looks again once it has picked the source. */
	query.from = &traveller->from;
	return view->routes.by_source ? route_look_up(view->rtnl, &query, ret) : 0;
}

/* Moves to the other end of a veth, if the gateway is there and is not some other container. */
static int cross(struct traveller *traveller, const struct device *veth, const struct route *route,
		 struct view *parent, struct hop *hop)
{
	const struct device *peer;
	int r = view_refresh(parent);

	if (r < 0)
		return r;
	parent->used = true;
	peer = devices_find(&parent->devices, veth->peer);
	traveller->in = peer && peer->master ? devices_find(&parent->devices, peer->master) : peer;
	if (!peer || !traveller->in)
		return 0;
	hop->next = !route->has_gateway || devices_find_address(&parent->devices, &route->gateway)
			    ? NEXT_NAMESPACE
			    : NEXT_ELSEWHERE;
	traveller->shaped = peer->shaped || traveller->in->shaped;
	traveller->view = parent;
	return 0;
}

/* The gateway of a LAN is that of the default route, wherever this route leads. */
static int is_default_gateway(const struct view *view, const struct ip *ip)
{
	struct route_query query = { .to.ip = network_far_away(ip_family(ip)) };
	struct route route;

	return route_look_up(view->rtnl, &query, &route)
		       ?: route.has_gateway && ip_equal(&route.gateway, ip);
}

static int arrive_at_stack(const struct view *view, const struct route *route, struct facts *facts,
			   struct hop *hop)
{
	const struct stack *stack = &facts->stack;
	int r = stack_has_own_subnet(stack) ? 0 : is_default_gateway(view, &facts->destination);

	hop->is_gateway =
		r > 0 || (route->has_gateway && ip_equal(&route->gateway, &facts->destination));
	hop->next = NEXT_STACK;
	/* These answer ARP for their own gateway only. */
	if (stack_has_own_subnet(stack) && ip_is_v4(&facts->destination) && route->has_gateway &&
	    !ip_equal(&route->gateway, &stack->gateway))
		hop->next = NEXT_ELSEWHERE;
	return MIN(r, 0);
}

/* A new connection gets no host socket if the container has any rule. An open one has it already. */
static enum passage pass_first(const struct traveller *traveller, const struct device *out)
{
	const struct journey *journey = traveller->journey;
	const struct view *view = traveller->view;
	struct endpoint own = { traveller->from, journey->from.port };
	struct transit transit = { IPPROTO_TCP, own, journey->to, .out = out, .established = true };
	const struct device_address *address =
		devices_find_address(&view->devices, &journey->from.ip);

	if (!journey->is_open || ip_is_any(&own.ip))
		return PASSAGE_OPEN;
	if (!journey->is_inbound)
		return view_judge(view, transit);
	transit = (struct transit){ IPPROTO_TCP, journey->to, own, out, .established = true };
	if (address && ip_family(&address->prefix.ip) == ip_family(&own.ip)) {
		transit.to.ip = address->prefix.ip;
		transit.in = devices_find(&view->devices, address->device) ?: out;
	}
	return view_judge(view, transit);
}

/* An engine's namespace always has rules, so there they are followed. */
static void pass_through(struct traveller *traveller, const struct device *out, bool leads_out,
			 struct hop *hop)
{
	const struct journey *journey = traveller->journey;
	const struct view *view = traveller->view;
	int family = ip_family(&journey->to.ip);
	const struct device_address *disguise =
		devices_address_on(&view->devices, out->index, family);
	struct endpoint own = { traveller->from, journey->from.port };
	struct transit transit =
		journey->is_inbound
			? (struct transit){ IPPROTO_TCP, journey->to, own, out, traveller->in }
			: (struct transit){ IPPROTO_TCP, own, journey->to, traveller->in, out };

	transit.established = journey->is_open;
	hop->passage = view_judge(view, transit);
	hop->restricts |= traveller->shaped;
	transit.to = (struct endpoint){ ip_any(family) };
	hop->firewall = leads_out && !journey->is_open && view_judge(view, transit) < PASSAGE_OPEN;
	if (hop->passage == PASSAGE_MASQUERADED && disguise)
		traveller->from = disguise->prefix.ip;
}

static int take_hop(struct network *network, struct traveller *traveller, struct facts *facts,
		    struct hop *hop)
{
	struct view *view = traveller->view;
	const struct device *out;
	struct way_out way;
	struct route route;
	int r = look_up(traveller, &route);

	*hop = survey_restrictions(view);
	hop->route = route.type;
	out = devices_find(&view->devices, route.device);
	hop->passage = PASSAGE_OPEN;
	if (r < 0 || !out)
		return r;
	if (!traveller->in)
		hop->passage = pass_first(traveller, out);
	if (route.type != ROUTE_UNICAST)
		return 0;
	hop->restricts |= out->shaped;
	hop->on_link = !route.has_gateway ||
		       devices_on_subnet(&view->devices, &facts->destination, out->index, false);
	if (hop->on_link && out->kind == DEVICE_VETH && !network->settings.uplink[0] &&
	    !traveller->journey->to_the_end)
		return 0;

	r = find_way(network, view, out, &way);
	if (r < 0)
		return r;
	if (traveller->in)
		pass_through(traveller, out, way.leads != LEADS_NOWHERE, hop);
	if (way.leads == LEADS_TO_NAMESPACE)
		return cross(traveller, out, &route, way.parent, hop);
	if (way.leads == LEADS_TO_STACK) {
		facts->stack = way.stack;
		return arrive_at_stack(view, &route, facts, hop);
	}
	/* A tap that is not the first is a VPN's rather than a stack that we do not know. */
	if (out->kind == DEVICE_TAP
		    ? follows(view, out, DEVICE_TAP) || follows(view, out, DEVICE_VETH)
		    : out->kind != DEVICE_VETH)
		hop->next = NEXT_ELSEWHERE;
	return 0;
}

int survey_take(struct network *network, struct view *view, const struct journey *journey,
		struct survey *ret)
{
	const struct endpoint *to = &journey->to;
	const struct ip *source = &network->settings.source[family_index(ip_family(&to->ip))];
	struct traveller traveller = { journey,
				       view,
				       { *to, .uid = journey->uid,
					 .from_port =
						 journey->is_inbound ? 0 : journey->from.port } };
	struct facts *facts = &ret->facts;
	struct hop *hop;
	int r;

	*ret = (struct survey){ .facts.destination = to->ip };
	do {
		ret->views[facts->n_hops] = traveller.view;
		hop = &facts->hops[facts->n_hops++];
		r = journey->is_open ? view_load_legacy(traveller.view, network->epoch) : 0;
		r = r ?: take_hop(network, &traveller, facts, hop);
		if (facts->n_hops == 1)
			ret->source = traveller.from;
	} while (r == 0 && hop->next == NEXT_NAMESPACE &&
		 (journey->to_the_end || (!hop->on_link && !journey->is_inbound)) &&
		 facts->n_hops < HOPS_MAX);
	if (r < 0 || hop->next != NEXT_STACK)
		return r;
	if (!facts->hops[0].has_default) {
		struct route_query far = { .to.ip = network_far_away(ip_family(&to->ip)) };
		struct route route;

		r = route_look_up(network->host->rtnl, &far, &route);
		facts->host_lacks_default = route.type == ROUTE_NONE;
	}
	return r
		       ?: host_route_find(network->host, to, ip_is_any(source) ? NULL : source,
					  &facts->host);
}
