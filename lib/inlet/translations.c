/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inlet/translations.h"

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>

#include "net/netns.h"

void translations_clear(struct translations *translations)
{
	netlink_close(&translations->conntrack);
	free(translations->known);
	*translations = (struct translations){ 0 };
}

static struct translation *find(const struct translations *translations, const struct way_in *in)
{
	for (size_t i = 0; i < translations->count; i++)
		if (translations->known[i].protocol == in->protocol &&
		    translations->known[i].published == in->to.port)
			return &translations->known[i];
	return NULL;
}

uint16_t translations_guess(const struct translations *translations, const struct way_in *in)
{
	const struct translation *known = find(translations, in);

	return known ? known->real : in->to.port;
}

static int on_connection(const struct nlmsghdr *message, void *userdata)
{
	struct attributes a, reply, ports;

	attributes_of_message(&a, message, sizeof(struct nfgenmsg));
	attributes_of_nest(&reply, a.of[CTA_TUPLE_REPLY]);
	attributes_of_nest(&ports, reply.of[CTA_TUPLE_PROTO]);
	return attribute_data(ports.of[CTA_PROTO_SRC_PORT], sizeof(uint16_t))
		       ? ntohs(mnl_attr_get_u16(ports.of[CTA_PROTO_SRC_PORT]))
		       : 0;
}

/* Returns the source port of the replies, or 0 or a negative errno. Only an ACK ends the answer. */
static int look_up(struct mnl_socket *conntrack, const struct way_in *in)
{
	bool v4 = ip_is_v4(&in->to.ip);
	union netlink_request request;
	struct nfgenmsg *header =
		netlink_begin(&request, NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_GET, NLM_F_ACK,
			      sizeof(*header));
	struct nlmsghdr *message = &request.header;
	struct nlattr *tuple = mnl_attr_nest_start(message, CTA_TUPLE_ORIG);
	struct nlattr *part = mnl_attr_nest_start(message, CTA_TUPLE_IP);

	header->nfgen_family = ip_family(&in->to.ip);
	mnl_attr_put(message, v4 ? CTA_IP_V4_SRC : CTA_IP_V6_SRC, ip_size(&in->from.ip),
		     ip_data(&in->from.ip));
	mnl_attr_put(message, v4 ? CTA_IP_V4_DST : CTA_IP_V6_DST, ip_size(&in->to.ip),
		     ip_data(&in->to.ip));
	mnl_attr_nest_end(message, part);
	part = mnl_attr_nest_start(message, CTA_TUPLE_PROTO);
	mnl_attr_put_u8(message, CTA_PROTO_NUM, in->protocol);
	mnl_attr_put_u16(message, CTA_PROTO_SRC_PORT, htons(in->from.port));
	mnl_attr_put_u16(message, CTA_PROTO_DST_PORT, htons(in->to.port));
	mnl_attr_nest_end(message, part);
	mnl_attr_nest_end(message, tuple);
	return netlink_ask(conntrack, &request, on_connection, NULL);
}

uint16_t translations_ask(struct translations *translations, int netns, const struct way_in *in)
{
	struct translation *known = find(translations, in);
	int port = -ENOENT;

	if (netns_netlink(netns, NETLINK_NETFILTER, &translations->conntrack) == 0)
		port = look_up(translations->conntrack, in);
	/* A container that has no NAT rules any more tracks nothing. */
	if (port <= 0)
		port = in->to.port;
	if (!known && port != in->to.port)
		known = ARRAY_APPEND(translations->known, translations->count);
	if (known)
		*known = (struct translation){ in->protocol, in->to.port, port };
	return port;
}
