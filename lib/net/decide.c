/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/decide.h"

/*
 * A program that holds a host socket can race it to any address behind its device. So a namespace
 * that is kept from some addresses gets none, whatever address it asks for.
 */
enum b4ns_reason decide_restriction(const struct hop *first, bool default_route_optional)
{
	if (first->firewall)
		return B4NS_REASON_FIREWALL;
	if (first->restricts || (!first->has_default && !default_route_optional))
		return B4NS_REASON_RESTRICTED;
	return B4NS_REASON_NONE;
}

enum b4ns_reason decide_host(const struct host_route *host)
{
	bool routed = host->route == ROUTE_LOCAL || host->route == ROUTE_UNICAST;

	if (!routed || host->device <= 0 || host->ambiguous || host->multipath)
		return B4NS_REASON_HOST_ROUTE;
	return host->is_tunnel || host->has_detour ? B4NS_REASON_HOST_TUNNEL : B4NS_REASON_NONE;
}

/* pasta gives the container the host's own subnet, and passes it on. slirp4netns has its own. */
static bool is_shared_link(const struct facts *facts, const struct hop *hop)
{
	return hop->next == NEXT_STACK && !stack_has_own_subnet(&facts->stack) &&
	       facts->host.on_link;
}

static enum b4ns_reason decide_hop(const struct facts *facts, size_t index)
{
	const struct hop *hop = &facts->hops[index];
	enum b4ns_reason nearby = index == 0 ? B4NS_REASON_ON_LINK : B4NS_REASON_OTHER_NETWORK;

	if (hop->route == ROUTE_LOCAL)
		return index == 0 ? B4NS_REASON_LOCAL : nearby;
	if (hop->route == ROUTE_NONE)
		return index == 0 ? B4NS_REASON_NO_ROUTE : B4NS_REASON_INTERNAL_NETWORK;
	if (hop->route != ROUTE_UNICAST)
		return B4NS_REASON_OTHER_DEVICE;
	if (hop->on_link && hop->next != NEXT_ELSEWHERE && !is_shared_link(facts, hop))
		return nearby;
	if (hop->next == NEXT_ELSEWHERE)
		return index > 0 && hop->on_link ? nearby : B4NS_REASON_OTHER_DEVICE;
	if (hop->next == NEXT_NOTHING)
		return B4NS_REASON_NO_UPLINK;
	if (hop->next == NEXT_STACK && hop->is_gateway && facts->stack.maps_gateway)
		return nearby;
	if (index == 0)
		return B4NS_REASON_NONE;

	if (hop->firewall || hop->passage < PASSAGE_OPEN)
		return B4NS_REASON_FIREWALL;
	if (hop->restricts)
		return B4NS_REASON_RESTRICTED;
	/* A network that is not masqueraded gets no replies, whatever routes its containers add. */
	if (hop->next == NEXT_STACK && hop->passage != PASSAGE_MASQUERADED)
		return B4NS_REASON_INTERNAL_NETWORK;
	return B4NS_REASON_NONE;
}

static enum b4ns_reason decide_stack(const struct stack *stack, const struct ip *destination)
{
	if (stack->declines[family_index(ip_family(destination))])
		return B4NS_REASON_UPLINK_OPTIONS;
	for (size_t i = 0; i < MIN(stack->n_special, STACK_SPECIAL_MAX); i++)
		if (ip_equal(&stack->special[i], destination))
			return B4NS_REASON_UPLINK_OPTIONS;
	return B4NS_REASON_NONE;
}

enum b4ns_reason decide(const struct facts *facts)
{
	enum b4ns_reason reason = B4NS_REASON_NONE;

	if (!ip_is_routable(&facts->destination))
		return B4NS_REASON_LOCAL;
	for (size_t i = 0; i < MIN(facts->n_hops, HOPS_MAX) && !reason; i++) {
		reason = decide_hop(facts, i);
		if (reason || facts->hops[i].next != NEXT_STACK)
			continue;
		/* pasta copies the host's routes, and the host may have no default one. */
		reason = decide_restriction(&facts->hops[0],
					    i == 0 && facts->host_lacks_default &&
						    !stack_has_own_subnet(&facts->stack));
		reason = reason ?: decide_stack(&facts->stack, &facts->destination);
		return reason ?: decide_host(&facts->host);
	}
	return reason ?: B4NS_REASON_NO_UPLINK;
}

bool decide_carried(const struct facts *facts, bool may_be_nearby)
{
	for (size_t i = 0; i < MIN(facts->n_hops, HOPS_MAX); i++) {
		const struct hop *hop = &facts->hops[i];
		bool leaves = hop->route == ROUTE_UNICAST && hop->next != NEXT_ELSEWHERE;

		if (hop->passage < PASSAGE_OPEN || hop->route == ROUTE_NONE)
			return false;
		if (may_be_nearby ? i == 0 && !leaves && hop->route != ROUTE_LOCAL
				  : !leaves || (hop->on_link && !is_shared_link(facts, hop)))
			return false;
	}
	return true;
}
