/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is known of each of a connection's packets, as rules would read it. */

#include "net/nft/program.h"

#include <linux/if_ether.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/rtnetlink.h>
#include <netinet/tcp.h>

/* With a NULL @data, it becomes unknown. */
static void put(struct sighting *packet, size_t offset, size_t size, const void *data)
{
	if (data)
		memcpy((char *)&packet->value + offset, data, size);
	memset((char *)&packet->known + offset, data ? 0xff : 0, size);
}

void packet_put_end(struct sighting *packet, bool destination, const struct endpoint *end,
		    bool is_local)
{
	size_t at = address_at(ip_is_v4(&end->ip), destination);
	int type = is_local ? RTN_LOCAL : RTN_UNICAST;

	put(packet, at, ip_size(&end->ip), ip_is_any(&end->ip) ? NULL : ip_data(&end->ip));
	put(packet, PORT_AT(destination), 2, end->port ? &(uint16_t){ htons(end->port) } : NULL);
	if (ip_is_any(&end->ip))
		packet->stranger = (int)at;
	packet->value.address_type[destination] = type;
	packet->value.address_type_bit[destination] = 1U << type;
}

void packet_put_devices(struct sighting *packet, const struct device *in, const struct device *out,
			bool known)
{
	static const struct device none;

	in = in ?: &none;
	out = out ?: &none;
	put(packet, FIELD(in), known ? &in->index : NULL);
	put(packet, FIELD(out), known ? &out->index : NULL);
	put(packet, FIELD(in_name), known ? in->name : NULL);
	put(packet, FIELD(out_name), known ? out->name : NULL);
}

void packet_describe(struct sighting *packet, const struct transit *transit, enum leg leg)
{
	bool v4 = ip_is_v4(&transit->to.ip), back = leg == LEG_REPLY;
	uint8_t flags = leg == LEG_FIRST ? TH_SYN : TH_ACK;

	*packet = (struct sighting){
		.value = { .ethertype = htons(v4 ? ETH_P_IP : ETH_P_IPV6),
			   .state = NF_CT_STATE_BIT(leg == LEG_FIRST ? IP_CT_NEW
								     : IP_CT_ESTABLISHED),
			   .family = v4 ? NFPROTO_IPV4 : NFPROTO_IPV6,
			   .protocol = transit->protocol,
			   .direction = back },
		.stranger = -1,
		.outside = ip_is_any(&transit->to.ip) ? transit->out : transit->in,
		.routes = transit->routes,
	};
	memset(&packet->known, 0xff, offsetof(struct packet, mystery));
	put(packet, FIELD(network), NULL);
	put(packet, FIELD(transport), NULL);
	packet->known.status = IPS_DST_NAT;
	put(packet, offsetof(struct packet, network) + (v4 ? 9 : 6), 1, &packet->value.protocol);
	if (v4) {
		/* It is no fragment. */
		packet->known.network[6] = 0x3f;
		packet->known.network[7] = 0xff;
	}
	if (transit->protocol == IPPROTO_TCP)
		put(packet, FIELD(transport[13]), &flags);
	/* The reply that we follow may be the one that completes the handshake. */
	if (back && !transit->established)
		packet->known.transport[13] &= ~TH_SYN;
	packet_put_end(packet, back, &transit->from, !transit->in);
	packet_put_end(packet, !back, &transit->to, !transit->out);
}
