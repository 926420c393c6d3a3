/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inlet/slots.h"

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>

#include "inlet/annex.h"
#include "net/netns.h"
#include "net/route.h"

/* Link-local addresses, and RFC 9780's dummy prefix. The last byte is for the slot's number. */
static const uint8_t gateway4[] = { 169, 254, 180, 0 };
static const uint8_t gateway6[16] = { 0xfe, 0x80, [12] = 0xb4, 0xb4 };
static const uint8_t spare6[16] = { 1, [7] = 1, [14] = 1 };

static struct ip numbered(int family, const uint8_t *first, unsigned int number)
{
	struct ip ip = ip_from_data(family, first);

	ip.bytes[sizeof(ip.bytes) - 1] = number;
	return ip;
}

struct ip slot_gateway(const struct slot *slot, int family)
{
	return numbered(family, family == AF_INET ? gateway4 : gateway6, slot->number);
}

struct ip slot_spare_address(const struct slot *slot)
{
	return numbered(AF_INET6, spare6, slot->number);
}

/* RFC 7600's dummy address, and one from RFC 9780's. */
struct ip dummy_address(int family)
{
	return ip_from_data(family, family == AF_INET ? (uint8_t[16]){ 192, 0, 0, 8 }
						      : (uint8_t[16]){ 1, [7] = 1, [15] = 8 });
}

/* Takes the first free slot from @first to @last. */
static int take_one_of(struct slot *slot, int netns, unsigned int first, unsigned int last)
{
	int r = netns_netlink(netns, NETLINK_ROUTE, &slot->rtnl);

	if (r < 0)
		return r;
	for (slot->number = first; slot->number <= last; slot->number++)
		if (mnl_socket_bind(slot->rtnl, 0, (pid_t)(OWN_ID_BASE | slot->number)) == 0)
			return 0;
	netlink_close(&slot->rtnl);
	return -EUSERS;
}

int slot_take(struct slot *slot, int netns)
{
	return take_one_of(slot, netns, 0, SLOTS - 1);
}

static int ignore(const struct nlmsghdr *message, void *userdata)
{
	return 0;
}

int slot_change(const struct slot *slot, union netlink_request *request)
{
	request->header.nlmsg_flags |= NLM_F_ACK;
	return netlink_ask(slot->rtnl, request, ignore, NULL);
}

static unsigned int slot_of_table(const struct nlattr *attribute)
{
	return (attribute_u32(attribute) ^ OWN_ID_BASE) >> 8;
}

static unsigned int slot_of_address(const struct nlattr *attribute, const uint8_t *first,
				    size_t size)
{
	const uint8_t *bytes = attribute_data(attribute, size);

	return bytes && memcmp(bytes, first, size - 1) == 0 ? bytes[size - 1] : SLOTS;
}

/* SLOTS or more for what is not ours. */
static unsigned int slot_of(const struct nlmsghdr *message, size_t header_size)
{
	struct attributes a;

	attributes_of_message(&a, message, header_size);
	switch (message->nlmsg_type) {
	case RTM_NEWRULE:
		return slot_of_table(a.of[FRA_TABLE]);
	case RTM_NEWROUTE:
		return MIN(slot_of_table(a.of[RTA_TABLE]),
			   slot_of_address(a.of[RTA_DST], spare6, sizeof(spare6)));
	case RTM_NEWADDR:
		return slot_of_address(a.of[IFA_ADDRESS], spare6, sizeof(spare6));
	default:
		return MIN(slot_of_address(a.of[NDA_DST], gateway4, sizeof(gateway4)),
			   slot_of_address(a.of[NDA_DST], gateway6, sizeof(gateway6)));
	}
}

/* A socket cannot ask anything else during a dump, so what that finds is kept. */
struct findings {
	size_t header_size, count;
	struct finding {
		unsigned int slot;
		union netlink_request message;
	} * all;
};

static int keep_ours(const struct nlmsghdr *message, void *userdata)
{
	struct findings *findings = userdata;
	unsigned int slot = slot_of(message, findings->header_size);
	struct finding *finding;

	if (slot >= SLOTS || message->nlmsg_len > sizeof(finding->message))
		return 0;
	finding = ARRAY_APPEND(findings->all, findings->count);
	if (!finding)
		return -ENOMEM;
	finding->slot = slot;
	memcpy(&finding->message, message, message->nlmsg_len);
	return 0;
}

/* The kernel takes its own description of a thing as a request to delete that. */
static void remove_found(const struct slot *slot, union netlink_request *message)
{
	const struct ndmsg *neighbour = mnl_nlmsg_get_payload(&message->header);

	if (message->header.nlmsg_type == RTM_NEWNEIGH)
		annex_remove_filters(slot, neighbour->ndm_ifindex);
	message->header.nlmsg_type += RTM_DELROUTE - RTM_NEWROUTE;
	message->header.nlmsg_flags = NLM_F_REQUEST;
	slot_change(slot, message);
}

void slot_sweep(const struct slot *slot, int netns)
{
	static const struct {
		uint16_t type;
		size_t header_size;
	} dumps[] = { { RTM_GETRULE, sizeof(struct fib_rule_hdr) },
		      { RTM_GETROUTE, sizeof(struct rtmsg) },
		      { RTM_GETADDR, sizeof(struct ifaddrmsg) },
		      { RTM_GETNEIGH, sizeof(struct ndmsg) } };
	/* We hold each free slot meanwhile, so that nobody starts to use it. */
	struct slot others[SLOTS] = { 0 };
	bool tried[SLOTS] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++) {
		struct findings found = { dumps[i].header_size };
		union netlink_request request;

		netlink_begin(&request, dumps[i].type, NLM_F_DUMP, dumps[i].header_size);
		netlink_ask(slot->rtnl, &request, keep_ours, &found);
		for (size_t j = 0; j < found.count; j++) {
			unsigned int number = found.all[j].slot;
			const struct slot *owner = number == slot->number ? slot : &others[number];

			if (!owner->rtnl && !tried[number])
				take_one_of(&others[number], netns, number, number);
			tried[number] = true;
			if (owner->rtnl)
				remove_found(owner, &found.all[j].message);
		}
		free(found.all);
	}
	for (size_t i = 0; i < SLOTS; i++)
		netlink_close(&others[i].rtnl);
}
