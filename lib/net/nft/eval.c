/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Following a forwarded packet through a ruleset. */

#include "net/nft/ruleset.h"

#include <linux/if_ether.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/rtnetlink.h>

#define DEPTH_MAX 16
#define STEPS_MAX 1000000

enum match {
	NO,
	MAYBE,
	YES
};
enum outcome {
	RETURNED,
	ACCEPTED,
	HARMED
};

struct walk {
	const struct ruleset *ruleset;
	struct packet packet, known; /* the latter has ones where the former is valid */
	bool masqueraded;
	size_t steps;
};

static enum match run_test(const struct walk *walk, const struct rule_test *test)
{
	const uint8_t *bytes = (const uint8_t *)&walk->packet + test->offset;
	const uint8_t *known = (const uint8_t *)&walk->known + test->offset;
	int order = 0;

	if (test->size == 0 || test->operation > NFT_CMP_GTE)
		return MAYBE;
	for (size_t i = 0; i < test->size && order == 0; i++) {
		if (test->mask[i] & ~known[i])
			return MAYBE;
		order = (bytes[i] & test->mask[i]) - test->value[i];
	}

	const bool holds[] = {
		[NFT_CMP_EQ] = order == 0,  [NFT_CMP_NEQ] = order != 0, [NFT_CMP_LT] = (order < 0),
		[NFT_CMP_LTE] = order <= 0, [NFT_CMP_GT] = (order > 0), [NFT_CMP_GTE] = order >= 0
	};

	return holds[test->operation] ? YES : NO;
}

static enum match run_tests(const struct walk *walk, const struct rule *rule)
{
	enum match match = rule->never ? NO : YES;

	for (size_t i = 0; i < rule->n_tests && match != NO; i++) {
		enum match one = run_test(walk, &walk->ruleset->tests[rule->first_test + i]);

		match = MIN(match, one);
	}
	return match;
}

/* Gives the worst that can happen. @certain says that the packet surely gets this far. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static enum outcome run_chain(struct walk *walk, const struct chain *chain, bool certain, int depth)
{
	bool may_have_returned = false;

	if (!chain || depth > DEPTH_MAX)
		return HARMED;
	for (size_t i = 0; i < chain->n_rules; i++) {
		const struct rule *rule = &walk->ruleset->rules[chain->first_rule + i];
		enum match match = run_tests(walk, rule);
		enum outcome outcome = rule->action == ACTION_RETURN ? RETURNED : ACCEPTED;

		if (++walk->steps > STEPS_MAX)
			return HARMED;
		if (match == NO || rule->action == ACTION_NONE)
			continue;
		if (rule->action == ACTION_JUMP || rule->action == ACTION_GOTO)
			outcome = run_chain(walk, ruleset_find_chain(walk->ruleset, rule->target),
					    certain && match == YES, depth + 1);
		if (rule->action == ACTION_HARM || outcome == HARMED)
			return HARMED;
		if (rule->action == ACTION_JUMP && outcome == RETURNED)
			continue;
		walk->masqueraded |= rule->action == ACTION_MASQUERADE && certain && match == YES;
		may_have_returned |= outcome == RETURNED;
		if (match == YES)
			return may_have_returned ? RETURNED : ACCEPTED;
		certain = false;
	}
	return RETURNED;
}

static void put(struct walk *walk, size_t offset, const void *data, size_t size)
{
	memcpy((char *)&walk->packet + offset, data, size);
	memset((char *)&walk->known + offset, 0xff, size);
}

static void describe(struct walk *walk, const struct transit *transit)
{
	const struct ip *to = &transit->to.ip;
	uint16_t port = htons(transit->to.port);
	struct packet *packet = &walk->packet;
	uint8_t protocol = IPPROTO_TCP;
	bool v4 = ip_is_v4(to);

	memset(&walk->known, 0xff, sizeof(walk->known));
	memset(&walk->known, 0, offsetof(struct packet, in_name));
	put(walk, v4 ? 9 : 6, &protocol, 1);
	put(walk, v4 ? 12 : 8, ip_data(&transit->from), ip_size(to));
	put(walk, v4 ? 16 : 24, ip_data(to), ip_size(to));
	if (port)
		put(walk, offsetof(struct packet, transport) + 2, &port, sizeof(port));
	memcpy(packet->in_name, transit->in->name, DEVICE_NAME_SIZE);
	memcpy(packet->out_name, transit->out->name, DEVICE_NAME_SIZE);
	packet->in = transit->in->index;
	packet->out = transit->out->index;
	packet->state = NF_CT_STATE_BIT(IP_CT_NEW);
	packet->destination_type = RTN_UNICAST;
	packet->ethertype = htons(v4 ? ETH_P_IP : ETH_P_IPV6);
	packet->family = v4 ? NFPROTO_IPV4 : NFPROTO_IPV6;
	packet->protocol = protocol;
}

static void set_known(struct walk *walk, bool in, bool out)
{
	memset(walk->known.in_name, in ? 0xff : 0, DEVICE_NAME_SIZE);
	memset(walk->known.out_name, out ? 0xff : 0, DEVICE_NAME_SIZE);
	walk->known.in = in ? UINT32_MAX : 0;
	walk->known.out = out ? UINT32_MAX : 0;
}

enum passage ruleset_judge(const struct ruleset *ruleset, const struct transit *transit)
{
	struct walk walk = { ruleset };

	describe(&walk, transit);
	for (size_t i = 0; i < ruleset->n_chains; i++) {
		const struct chain *chain = &ruleset->chains[i];
		bool routed = chain->family == NFPROTO_INET || chain->family == walk.packet.family;
		enum outcome outcome;

		if (chain->hook < 0 ||
		    (!routed && chain->family != NFPROTO_BRIDGE &&
		     chain->family != NFPROTO_NETDEV) ||
		    (routed &&
		     (chain->hook == NF_INET_LOCAL_IN || chain->hook == NF_INET_LOCAL_OUT)))
			continue;
		/* Below the IP layer the devices are other ones. */
		set_known(&walk, routed && chain->hook != NF_INET_INGRESS,
			  routed && (chain->hook == NF_INET_FORWARD ||
				     chain->hook == NF_INET_POST_ROUTING));
		outcome = run_chain(&walk, chain, true, 0);
		if (outcome == HARMED || (outcome == RETURNED && chain->drops))
			return PASSAGE_BLOCKED;
	}
	return walk.masqueraded ? PASSAGE_MASQUERADED : PASSAGE_OPEN;
}
