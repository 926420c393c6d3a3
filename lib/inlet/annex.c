/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inlet/annex.h"

#include <linux/if.h>
#include <linux/if_link.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <linux/tc_act/tc_mirred.h>
#include <sys/ioctl.h>
#include <sys/random.h>

#include "base/socket.h"
#include "inlet/routing.h"
#include "net/netns.h"

#define DEVICE_NAME "b4ns"
#define FILTER_PRIORITY 0xb400

static struct nlmsghdr *begin_link(union netlink_request *request, uint16_t type, uint16_t flags,
				   int device, unsigned int set)
{
	struct ifinfomsg *header = netlink_begin(request, type, flags, sizeof(*header));

	header->ifi_index = device;
	header->ifi_flags = header->ifi_change = set;
	return &request->header;
}

static int on_link(const struct nlmsghdr *message, void *userdata)
{
	const void *address;
	struct attributes a;

	attributes_of_message(&a, message, sizeof(struct ifinfomsg));
	address = attribute_data(a.of[IFLA_ADDRESS], ETH_ALEN);
	if (address)
		memcpy(userdata, address, ETH_ALEN);
	return address ? 0 : -ENODEV;
}

static int read_address(const struct slot *slot, int device, uint8_t ret[ETH_ALEN])
{
	union netlink_request request;

	mnl_attr_put_u32(begin_link(&request, RTM_GETLINK, 0, device, 0), IFLA_EXT_MASK,
			 RTEXT_FILTER_SKIP_STATS);
	return netlink_ask(slot->rtnl, &request, on_link, ret);
}

/* Without IFF_NOARP it would answer for every address on the container's network. */
static int add_device(struct annex *annex, const struct slot *slot)
{
	struct ifreq query = { .ifr_name = DEVICE_NAME };
	union netlink_request request;
	struct nlmsghdr *message = begin_link(&request, RTM_NEWLINK, NLM_F_CREATE, 0, IFF_NOARP);
	struct nlattr *nest;
	int r;

	mnl_attr_put_strz(message, IFLA_IFNAME, DEVICE_NAME);
	mnl_attr_put_u32(message, IFLA_LINK, annex->uplink);
	mnl_attr_put_u32(message, IFLA_NET_NS_FD, annex->netns);
	mnl_attr_put(message, IFLA_ADDRESS, ETH_ALEN, annex->address);
	nest = mnl_attr_nest_start(message, IFLA_LINKINFO);
	mnl_attr_put_strz(message, IFLA_INFO_KIND, "macvlan");
	mnl_attr_nest_end(message, nest);
	r = slot_change(slot, &request)
		    ?: checked(ioctl(mnl_socket_get_fd(annex->own.rtnl), SIOCGIFINDEX, &query));
	annex->device = r < 0 ? 0 : query.ifr_ifindex;
	return r;
}

/* With no link-local address it solicits no router. A kernel without IPv6 refuses this. */
static void keep_quiet(const struct annex *annex)
{
	union netlink_request request;
	struct nlmsghdr *message = begin_link(&request, RTM_SETLINK, 0, annex->device, 0);
	struct nlattr *families = mnl_attr_nest_start(message, IFLA_AF_SPEC);
	struct nlattr *ipv6 = mnl_attr_nest_start(message, AF_INET6);

	mnl_attr_put_u8(message, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(message, ipv6);
	mnl_attr_nest_end(message, families);
	slot_change(&annex->own, &request);
}

static int bring_up(const struct annex *annex, int device)
{
	union netlink_request request;

	begin_link(&request, RTM_SETLINK, 0, device, IFF_UP);
	return slot_change(&annex->own, &request);
}

static int put_neighbour(const struct slot *slot, uint16_t type, int device, const struct ip *ip,
			 const uint8_t address[ETH_ALEN])
{
	union netlink_request request;
	struct ndmsg *header = netlink_begin(
		&request, type, type == RTM_NEWNEIGH ? NLM_F_CREATE | NLM_F_REPLACE : 0,
		sizeof(*header));

	*header = (struct ndmsg){ ip_family(ip), .ndm_ifindex = device, NUD_PERMANENT };
	mnl_attr_put(&request.header, NDA_DST, ip_size(ip), ip_data(ip));
	mnl_attr_put(&request.header, NDA_LLADDR, ETH_ALEN, address);
	return slot_change(slot, &request);
}

static int put_gateway(const struct annex *annex, const struct slot *slot, uint16_t type,
		       int family)
{
	struct ip gateway = slot_gateway(slot, family);

	return put_neighbour(slot, type, annex->uplink, &gateway, annex->address);
}

/* The egress filters of a queueing discipline that we have added are in a block of this number. */
static uint32_t block_of(int uplink)
{
	return OWN_ID_BASE | (uplink & 0xffff);
}

static struct tcmsg *begin_tc(union netlink_request *request, uint16_t type, uint16_t flags,
			      int device, uint32_t parent)
{
	struct tcmsg *header = netlink_begin(request, type, flags, sizeof(*header));

	header->tcm_ifindex = device;
	header->tcm_parent = parent;
	return header;
}

static struct tcmsg *begin_filter(union netlink_request *request, uint16_t type, uint16_t flags,
				  int uplink, bool in_block)
{
	return in_block ? begin_tc(request, type, flags, (int)TCM_IFINDEX_MAGIC_BLOCK,
				   block_of(uplink))
			: begin_tc(request, type, flags, uplink,
				   TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_EGRESS));
}

static int put_qdisc(const struct slot *slot, uint16_t type, int uplink)
{
	union netlink_request request;

	begin_tc(&request, type, type == RTM_NEWQDISC ? NLM_F_CREATE : 0, uplink, TC_H_CLSACT)
		->tcm_handle = TC_H_MAKE(TC_H_CLSACT, 0);
	mnl_attr_put_strz(&request.header, TCA_KIND, "clsact");
	mnl_attr_put_u32(&request.header, TCA_EGRESS_BLOCK, block_of(uplink));
	return slot_change(slot, &request);
}

/* u32 compares aligned words, at offsets from the IP header. */
static void put_selector(struct nlmsghdr *message, const uint8_t address[ETH_ALEN], int offset)
{
	uint8_t values[8] = { 0 }, masks[8] = { 0 };
	struct tc_u32_key keys[2] = { { .off = offset & ~3 }, { .off = (offset & ~3) + 4 } };
	char selector[sizeof(struct tc_u32_sel) + sizeof(keys)];

	memcpy(values + (offset & 3), address, ETH_ALEN);
	memset(masks + (offset & 3), 0xff, ETH_ALEN);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		memcpy(&keys[i].val, values + 4 * i, 4);
		memcpy(&keys[i].mask, masks + 4 * i, 4);
	}
	memcpy(selector, &(struct tc_u32_sel){ TC_U32_TERMINAL, .nkeys = ARRAY_SIZE(keys) },
	       sizeof(struct tc_u32_sel));
	memcpy(selector + sizeof(struct tc_u32_sel), keys, sizeof(keys));
	mnl_attr_put(message, TCA_U32_SEL, sizeof(selector), selector);
}

/* Turns frames round that have the annex as their destination (@field 0) or source (1). */
static int put_filter(const struct annex *annex, const struct slot *slot, int field, bool in_block)
{
	struct tc_mirred mirred = { .action = TC_ACT_STOLEN,
				    .eaction = TCA_INGRESS_REDIR,
				    .ifindex = annex->uplink };
	union netlink_request request;
	struct tcmsg *header = begin_filter(&request, RTM_NEWTFILTER, NLM_F_CREATE | NLM_F_EXCL,
					    annex->uplink, in_block);
	struct nlmsghdr *message = &request.header;
	struct nlattr *nests[4];
	int r;

	header->tcm_handle = 1 + field;
	header->tcm_info = TC_H_MAKE((FILTER_PRIORITY + slot->number) << 16, htons(ETH_P_ALL));
	mnl_attr_put_strz(message, TCA_KIND, "u32");
	nests[0] = mnl_attr_nest_start(message, TCA_OPTIONS);
	put_selector(message, annex->address, field * ETH_ALEN - ETH_HLEN);
	nests[1] = mnl_attr_nest_start(message, TCA_U32_ACT);
	nests[2] = mnl_attr_nest_start(message, 1);
	mnl_attr_put_strz(message, TCA_ACT_KIND, "mirred");
	nests[3] = mnl_attr_nest_start(message, TCA_ACT_OPTIONS);
	mnl_attr_put(message, TCA_MIRRED_PARMS, sizeof(mirred), &mirred);
	for (size_t i = 0; i < ARRAY_SIZE(nests); i++)
		mnl_attr_nest_end(message, nests[i]);
	r = slot_change(slot, &request);
	/* That says that the handle is taken. */
	return r == -ENOSPC ? 0 : r;
}

/* The neighbour entry comes first and goes last: it tells a sweep where to look for the filters. */
static int put_filters(const struct annex *annex, const struct slot *slot)
{
	int r = put_gateway(annex, slot, RTM_NEWNEIGH, AF_INET)
			?: put_qdisc(slot, RTM_NEWQDISC, annex->uplink);

	/* There is a clsact already, ours or the container's. Any other kind gives EINVAL. */
	if (r == -EOPNOTSUPP)
		r = 0;
	for (int field = 0; field < 2 && r == 0; field++)
		if (put_filter(annex, slot, field, true) < 0)
			r = put_filter(annex, slot, field, false);
	return r;
}

static int on_filter(const struct nlmsghdr *message, void *userdata)
{
	return -EBUSY;
}

static int delete_filters(const struct slot *slot, int uplink, bool in_block)
{
	union netlink_request request;

	begin_filter(&request, RTM_DELTFILTER, 0, uplink, in_block)->tcm_info =
		(FILTER_PRIORITY + slot->number) << 16;
	return slot_change(slot, &request);
}

void annex_remove_filters(const struct slot *slot, int uplink)
{
	union netlink_request egress, ingress;

	if (delete_filters(slot, uplink, true) == -EINVAL) {
		delete_filters(slot, uplink, false);
		return;
	}
	begin_filter(&egress, RTM_GETTFILTER, NLM_F_DUMP, uplink, true);
	begin_tc(&ingress, RTM_GETTFILTER, NLM_F_DUMP, uplink,
		 TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_INGRESS));
	if (netlink_ask(slot->rtnl, &egress, on_filter, NULL) == 0 &&
	    netlink_ask(slot->rtnl, &ingress, on_filter, NULL) == 0)
		put_qdisc(slot, RTM_DELQDISC, uplink);
}

int annex_renew(struct annex *annex, const struct slot *slot)
{
	struct ip servers[] = { annex->server[0], annex->server[1] };
	int r = bring_up(annex, annex->device) ?: put_filters(annex, slot);

	memset(annex->server, 0, sizeof(annex->server));
	for (size_t i = 0; i < ARRAY_SIZE(servers) && r == 0; i++)
		if (!ip_is_any(&servers[i]))
			annex_lead_to(annex, slot, &servers[i]);
	return r;
}

int annex_lead_to(struct annex *annex, const struct slot *slot, const struct ip *server)
{
	int family = ip_family(server), r;
	struct own_route everything = { RT_TABLE_LOCAL, ip_any(family), LOOPBACK_DEVICE, true };
	struct own_route there = { RT_TABLE_LOCAL, *server, annex->device };
	uint8_t address[ETH_ALEN];

	if (ip_equal(&annex->server[family_index(family)], server))
		return 0;
	r = read_address(slot, annex->uplink, address);
	r = r ?: put_gateway(annex, slot, RTM_NEWNEIGH, family);
	r = r ?: own_route_put(&annex->own, RTM_NEWROUTE, &everything);
	r = r ?: own_route_put(&annex->own, RTM_NEWROUTE, &there);
	r = r ?: put_neighbour(&annex->own, RTM_NEWNEIGH, annex->device, server, address);
	if (r == 0)
		annex->server[family_index(family)] = *server;
	return r;
}

int annex_open(struct annex *annex, const struct slot *slot, int netns, int uplink)
{
	scoped_fd fd =
		netns_open_one(netns, (struct netns_order){ AF_NETLINK, SOCK_RAW, NETLINK_ROUTE,
							    .in_new_namespace = true });
	int r;

	*annex = (struct annex){ -1, .uplink = uplink, .address = { 0x02 } };
	r = netlink_adopt(&fd, &annex->own.rtnl);
	if (r < 0)
		return r;
	annex->netns = checked(ioctl(mnl_socket_get_fd(annex->own.rtnl), SIOCGSKNS));
	r = MIN(annex->netns, checked(getrandom(annex->address + 1, ETH_ALEN - 1, 0)));
	r = r < 0 ? r : add_device(annex, slot);
	if (r == 0) {
		keep_quiet(annex);
		r = put_filters(annex, slot) ?: bring_up(annex, LOOPBACK_DEVICE);
	}
	r = r ?: bring_up(annex, annex->device);
	if (r < 0)
		annex_close(annex, slot);
	return r;
}

/* The kernel takes a namespace apart some time after its last use, so the device goes by hand. */
void annex_close(struct annex *annex, const struct slot *slot)
{
	union netlink_request request;

	if (annex->device) {
		begin_link(&request, RTM_DELLINK, 0, annex->device, 0);
		slot_change(&annex->own, &request);
		annex_remove_filters(slot, annex->uplink);
		put_gateway(annex, slot, RTM_DELNEIGH, AF_INET6);
		put_gateway(annex, slot, RTM_DELNEIGH, AF_INET);
	}
	netlink_close(&annex->own.rtnl);
	fd_drop(&annex->netns);
	annex->device = 0;
}
