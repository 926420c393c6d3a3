/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/route.h"

#include <linux/fib_rules.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>

/* Newer than the oldest headers that we build with. */
#define RULE_DSCP 25
#define RULE_FLOWLABEL 26

#define KNOWN_MAX 8192

static bool read_ip(const struct nlattr *attribute, int family, struct ip *ret)
{
	const void *data = attribute_data(attribute, family == AF_INET ? 4 : 16);

	*ret = data ? ip_from_data(family, data) : ip_any(family);
	return data != NULL;
}

static uint32_t table_of(const struct rtmsg *header, const struct attributes *a)
{
	return attribute_u32(a->of[RTA_TABLE]) ?: header->rtm_table;
}

static int on_route(const struct nlmsghdr *message, void *userdata)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct route *route = userdata;
	const struct rtvia *via;
	struct attributes a;

	attributes_of_message(&a, message, sizeof(*header));
	if (header->rtm_type == RTN_LOCAL)
		route->type = ROUTE_LOCAL;
	else if (header->rtm_type == RTN_UNICAST && !a.of[RTA_ENCAP])
		route->type = ROUTE_UNICAST;
	else
		route->type = ROUTE_OTHER;
	route->device = attribute_u32(a.of[RTA_OIF]);
	route->table = table_of(header, &a);
	route->multipath = a.of[RTA_MULTIPATH] || route->device == 0;
	route->has_gateway = read_ip(a.of[RTA_GATEWAY], header->rtm_family, &route->gateway);
	via = attribute_data(a.of[RTA_VIA], sizeof(*via) + 16);
	if (via) {
		route->gateway = ip_from_data(AF_INET6, via->rtvia_addr);
		route->has_gateway = true;
	}
	read_ip(a.of[RTA_PREFSRC], header->rtm_family, &route->source);
	return 0;
}

int route_look_up(struct mnl_socket *rtnl, const struct route_query *query, struct route *ret)
{
	const struct ip *to = &query->to.ip;
	union netlink_request request;
	struct rtmsg *header = netlink_begin(&request, RTM_GETROUTE, 0, sizeof(*header));
	int r;

	header->rtm_family = ip_family(to);
	header->rtm_dst_len = ip_size(to) * 8;
	header->rtm_flags = query->whole_entry ? RTM_F_FIB_MATCH : 0;
	/* IPv6 always names the real table, and refuses the flag. */
	if (ip_is_v4(to))
		header->rtm_flags |= RTM_F_LOOKUP_TABLE;
	mnl_attr_put(&request.header, RTA_DST, ip_size(to), ip_data(to));
	mnl_attr_put_u8(&request.header, RTA_IP_PROTO, IPPROTO_TCP);
	mnl_attr_put_u16(&request.header, RTA_DPORT, htons(query->to.port));
	if (query->from) {
		header->rtm_src_len = header->rtm_dst_len;
		mnl_attr_put(&request.header, RTA_SRC, ip_size(query->from), ip_data(query->from));
	}
	if (query->arrival)
		mnl_attr_put_u32(&request.header, RTA_IIF, query->arrival);
	if (query->mark)
		mnl_attr_put_u32(&request.header, RTA_MARK, query->mark);
	if (query->from_port)
		mnl_attr_put_u16(&request.header, RTA_SPORT, htons(query->from_port));
	if (query->uid)
		mnl_attr_put_u32(&request.header, RTA_UID, *query->uid);

	*ret = (struct route){ ROUTE_NONE, .source = ip_any(ip_family(to)) };
	r = netlink_ask(rtnl, &request, on_route, ret);
	ret->error = r;
	/* Each kind of reject route has an errno of its own. */
	return is_shortage(r) && r != -EAGAIN ? r : 0;
}

static bool is_ip_family(int family)
{
	return family == AF_INET || family == AF_INET6;
}

static struct prefix destination_of(const struct rtmsg *header, const struct attributes *a)
{
	struct prefix to = { .length = header->rtm_dst_len +
				       (header->rtm_family == AF_INET ? 96 : 0) };

	read_ip(a->of[RTA_DST], header->rtm_family, &to.ip);
	return to;
}

bool route_notice_matters(const struct nlmsghdr *message)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct attributes a;
	struct prefix to;

	attributes_of_message(&a, message, sizeof(*header));
	to = destination_of(header, &a);
	/* Each new device brings routes for these. */
	return !ip_is_link_local(&to.ip) &&
	       !(header->rtm_family == AF_INET6 && ip_is_multicast(&to.ip));
}

static int summarize_route(const struct nlmsghdr *message, void *userdata)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct route_summary *summary = userdata;
	int type = header->rtm_type;
	struct known_route *known;
	struct attributes a;
	uint32_t table;

	attributes_of_message(&a, message, sizeof(*header));
	table = table_of(header, &a);
	if (!is_ip_family(header->rtm_family) || header->rtm_flags & RTM_F_CLONED ||
	    header->rtm_protocol == ROUTE_PROTOCOL_OURS)
		return 0;
	summary->has_default |= type == RTN_UNICAST && header->rtm_dst_len == 0;
	summary->restricts |= type == RTN_BLACKHOLE || type == RTN_UNREACHABLE ||
			      type == RTN_PROHIBIT || header->rtm_tos != 0;
	if (header->rtm_dst_len == 0 || summary->n_known == KNOWN_MAX || !a.of[RTA_OIF] ||
	    (table != RT_TABLE_MAIN && table != RT_TABLE_LOCAL))
		return 0;
	known = ARRAY_APPEND(summary->known, summary->n_known);
	if (!known)
		return -ENOMEM;
	*known = (struct known_route){ destination_of(header, &a),
				       type == RTN_UNICAST ? attribute_u32(a.of[RTA_OIF]) : 0 };
	return 0;
}

bool routes_keep_inside(const struct route_summary *summary, int device, const struct ip *first,
			const struct ip *last)
{
	if (ip_is_multicast(first) && ip_is_multicast(last))
		return true;
	for (size_t i = 0; i < summary->n_known; i++) {
		const struct known_route *known = &summary->known[i];

		if (known->device != device && prefix_contains(&known->to, first) &&
		    prefix_contains(&known->to, last))
			return true;
	}
	return false;
}

static int add_selector(struct route_summary *summary, int family, const struct attributes *a)
{
	const struct fib_rule_port_range *ports =
		attribute_data(a->of[FRA_SPORT_RANGE], sizeof(*ports));
	/* A rule that asks for no mark at all tells apart those that have one. */
	struct selector selector = { family,
				     attribute_u32(a->of[FRA_FWMARK])
					     ?: attribute_u32(a->of[FRA_FWMASK]),
				     ports ? ports->start : 0 };

	summary->by_mark |= selector.mark;
	if ((!selector.mark && !selector.port) || summary->n_selectors > SELECTORS_MAX)
		return 0;
	for (const struct selector *other = summary->selectors;
	     other && other < summary->selectors + summary->n_selectors; other++)
		if (other->family == family && other->mark == selector.mark &&
		    other->port == selector.port)
			return 0;
	if (!ARRAY_APPEND(summary->selectors, summary->n_selectors))
		return -ENOMEM;
	summary->selectors[summary->n_selectors - 1] = selector;
	return 0;
}

static int summarize_rule(const struct nlmsghdr *message, void *userdata)
{
	const struct fib_rule_hdr *header = mnl_nlmsg_get_payload(message);
	struct route_summary *summary = userdata;
	const uint8_t *protocol;
	struct attributes a;

	attributes_of_message(&a, message, sizeof(*header));
	protocol = attribute_data(a.of[FRA_PROTOCOL], 1);
	if (!is_ip_family(header->family) || (protocol && *protocol == ROUTE_PROTOCOL_OURS))
		return 0;
	summary->restricts |= header->action >= FR_ACT_BLACKHOLE || header->tos ||
			      a.of[FRA_SPORT_RANGE] || a.of[RULE_DSCP] || a.of[RULE_FLOWLABEL];
	summary->by_uid |= a.of[FRA_UID_RANGE] != NULL;
	summary->by_source |= header->src_len != 0;
	return add_selector(summary, header->family, &a);
}

int route_summarize(struct mnl_socket *rtnl, bool with_routes, struct route_summary *summary)
{
	union netlink_request request;
	int r;

	route_summary_clear(summary);
	netlink_begin(&request, RTM_GETROUTE, NLM_F_DUMP, sizeof(struct rtmsg));
	r = with_routes ? netlink_ask(rtnl, &request, summarize_route, summary) : 0;
	if (r < 0)
		return r;
	netlink_begin(&request, RTM_GETRULE, NLM_F_DUMP, sizeof(struct fib_rule_hdr));
	r = netlink_ask(rtnl, &request, summarize_rule, summary);
	return r == -EOPNOTSUPP ? 0 : r;
}

void route_summary_clear(struct route_summary *summary)
{
	free(summary->selectors);
	free(summary->known);
	*summary = (struct route_summary){ 0 };
}

static int on_namespace_id(const struct nlmsghdr *message, void *userdata)
{
	struct attributes a;

	attributes_of_message(&a, message, sizeof(struct rtgenmsg));
	if (a.of[NETNSA_NSID])
		*(int *)userdata = attribute_u32(a.of[NETNSA_NSID]);
	return 0;
}

int route_namespace_id(struct mnl_socket *rtnl, int netns)
{
	union netlink_request request;
	int id = -1;

	netlink_begin(&request, RTM_GETNSID, 0, sizeof(struct rtgenmsg));
	mnl_attr_put_u32(&request.header, NETNSA_FD, netns);
	return netlink_ask(rtnl, &request, on_namespace_id, &id) ?: id;
}
