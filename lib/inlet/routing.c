/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inlet/routing.h"

#include <linux/fib_rules.h>

#include "base/socket.h"
#include "net/network.h"

#define MAIN_RULE_PRIORITY 32766

int own_route_put(const struct slot *slot, uint16_t type, const struct own_route *route)
{
	size_t size = ip_size(&route->to);
	union netlink_request request;
	struct rtmsg *header = netlink_begin(
		&request, type, type == RTM_NEWROUTE ? NLM_F_CREATE | NLM_F_REPLACE : 0,
		sizeof(*header));

	header->rtm_family = ip_family(&route->to);
	header->rtm_dst_len = ip_is_any(&route->to) ? 0 : size * 8;
	header->rtm_protocol = ROUTE_PROTOCOL_OURS;
	header->rtm_type = route->local ? RTN_LOCAL : RTN_UNICAST;
	header->rtm_scope = route->local ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE;
	mnl_attr_put_u32(&request.header, RTA_TABLE, route->table);
	mnl_attr_put(&request.header, RTA_DST, size, ip_data(&route->to));
	mnl_attr_put_u32(&request.header, RTA_OIF, route->device);
	if (route->gateway) {
		header->rtm_flags = size == 4 ? RTNH_F_ONLINK : 0;
		mnl_attr_put(&request.header, RTA_GATEWAY, size, ip_data(route->gateway));
	}
	if (route->source && type == RTM_NEWROUTE)
		mnl_attr_put(&request.header, RTA_PREFSRC, size, ip_data(route->source));
	return slot_change(slot, &request);
}

static void put_ports(struct nlmsghdr *message, uint16_t type, uint16_t first, uint16_t last)
{
	mnl_attr_put(message, type, sizeof(struct fib_rule_port_range),
		     &(struct fib_rule_port_range){ first, last });
}

int own_rule_put(const struct slot *slot, uint16_t type, const struct own_rule *rule)
{
	const struct ip *client = &rule->client.ip;
	union netlink_request request;
	struct fib_rule_hdr *header =
		netlink_begin(&request, type, type == RTM_NEWRULE ? NLM_F_CREATE | NLM_F_EXCL : 0,
			      sizeof(*header));
	struct nlmsghdr *message = &request.header;
	int r;

	header->family = ip_family(client);
	header->action = FR_ACT_TO_TBL;
	mnl_attr_put_u32(message, FRA_PRIORITY, rule->priority);
	mnl_attr_put_u32(message, FRA_TABLE, rule->table);
	mnl_attr_put_u8(message, FRA_PROTOCOL, ROUTE_PROTOCOL_OURS);
	mnl_attr_put_u8(message, FRA_IP_PROTO, rule->protocol);
	/* To a rule, an ICMP message's type and code are its destination port. */
	if (rule->protocol == IPPROTO_ICMP || rule->protocol == IPPROTO_ICMPV6)
		put_ports(message, FRA_DPORT_RANGE, rule->port << 8, rule->port << 8 | 0xff);
	else
		put_ports(message, FRA_SPORT_RANGE, rule->port, rule->port);
	if (!ip_is_any(client)) {
		header->dst_len = ip_size(client) * 8;
		mnl_attr_put(message, FRA_DST, ip_size(client), ip_data(client));
		put_ports(message, FRA_DPORT_RANGE, rule->client.port, rule->client.port);
	}
	r = slot_change(slot, &request);
	return r == -EEXIST ? 0 : r;
}

/*
 * It is deprecated, so that the container prefers any other as its source. The kernel adds the
 * address's local route only a moment later, so we add one too.
 */
int spare_address_put(const struct slot *slot, bool present)
{
	struct own_route route = { RT_TABLE_LOCAL, slot_spare_address(slot), LOOPBACK_DEVICE,
				   true };
	struct ifa_cacheinfo lifetimes = { .ifa_valid = UINT32_MAX };
	union netlink_request request;
	struct ifaddrmsg *header =
		netlink_begin(&request, present ? RTM_NEWADDR : RTM_DELADDR,
			      present ? NLM_F_CREATE | NLM_F_EXCL : 0, sizeof(*header));
	int r;

	*header = (struct ifaddrmsg){ AF_INET6, 128, .ifa_index = LOOPBACK_DEVICE };
	mnl_attr_put(&request.header, IFA_LOCAL, sizeof(route.to), &route.to);
	mnl_attr_put_u32(&request.header, IFA_FLAGS, IFA_F_NODAD | IFA_F_NOPREFIXROUTE);
	mnl_attr_put(&request.header, IFA_CACHEINFO, sizeof(lifetimes), &lifetimes);
	r = slot_change(slot, &request);
	if (r < 0 && r != -EEXIST)
		return r;
	return own_route_put(slot, present ? RTM_NEWROUTE : RTM_DELROUTE, &route);
}

static int on_rule(const struct nlmsghdr *message, void *userdata)
{
	uint32_t *lowest = userdata, priority;
	struct attributes a;

	attributes_of_message(&a, message, sizeof(struct fib_rule_hdr));
	priority = attribute_u32(a.of[FRA_PRIORITY]);
	if (priority > 0 && !is_own_id(attribute_u32(a.of[FRA_TABLE])))
		*lowest = MIN(*lowest, priority);
	return 0;
}

/*
 * Ours come just before the container's own, such as a VPN's. They cannot simply have priority 1: a
 * rule that is added without one gets the lowest in use less one, and wg-quick counts on that.
 */
uint32_t own_rules_priority(const struct slot *slot)
{
	uint32_t lowest = MAIN_RULE_PRIORITY;
	union netlink_request request;

	netlink_begin(&request, RTM_GETRULE, NLM_F_DUMP, sizeof(struct fib_rule_hdr));
	netlink_ask(slot->rtnl, &request, on_rule, &lowest);
	return MAX(lowest, 3) - 2;
}

/*
 * A ban is a blackhole, unreachable or prohibit route or rule. Having no route is none: a container
 * on an internal network serves its published ports. The query has no source port, so it passes ours.
 */
int routing_judge(const struct slot *slot, const struct ip *client, const struct ip *server)
{
	struct route_query query = { { *client }, server };
	struct route route;
	int r = route_look_up(slot->rtnl, &query, &route);

	if (r < 0 || route.type != ROUTE_NONE)
		return r ?: route.type == ROUTE_LOCAL ? -EADDRINUSE : 0;
	if (route.error != -ENETUNREACH)
		return KEPT_OUT;
	/* An unreachable rule says the same as no route, but there is one to elsewhere. */
	query.to.ip = network_far_away(ip_family(client));
	return route_look_up(slot->rtnl, &query, &route) ?: route.type == ROUTE_NONE ? 0 : KEPT_OUT;
}
