/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A container chooses its rules. The input is read as the elements of a set, as the expressions of
 * an nftables rule, and as a table of legacy iptables.
 */
#include "net/nft/program.h"

#include <net/if.h>

#include <linux/netfilter_ipv4/ip_tables.h>

#include "fuzz.h"

static void judge(struct ruleset *ruleset)
{
	struct device in = { .index = 2, .name = "br0" }, out = { .index = 3, .name = "tap0" };
	struct route_summary routes = { 0 };
	struct transit transit = { IPPROTO_TCP, .in = &in, .out = &out, .routes = &routes };
	enum passage to_one;

	for (size_t i = 0; i < ruleset->n_steps; i++) {
		const struct operand *operand = &ruleset->steps[i].operand;

		require(operand->size <= VALUE_MAX &&
			operand->offset + operand->size <= sizeof(struct packet));
	}
	require(endpoint_parse("198.51.100.1:443", &transit.to) &&
		ip_parse("10.88.0.2", &transit.from.ip) &&
		ip_parse("10.0.2.100", &transit.disguise));
	to_one = ruleset_judge(ruleset, &transit);
	/* What is open to every address is open to this one. */
	transit.to = (struct endpoint){ ip_any(AF_INET) };
	require(ruleset_judge(ruleset, &transit) < PASSAGE_OPEN || to_one >= PASSAGE_OPEN);
	ruleset_clear(ruleset);
}

/* A jump or lookup that names nothing means this chain or set. */
static void read_as_nftables(const struct nlattr *list)
{
	struct entrance entrance = { name_id(0, ""), NFPROTO_INET, NF_INET_FORWARD };
	struct ruleset ruleset = { 0 };
	struct builder rule;

	require(ruleset_add_set(&ruleset, entrance.chain, 8) &&
		set_read_elements(ruleset.sets, 0, list, &ruleset) == 0);
	set_finish(ruleset.sets, list->nla_len & 4);
	require(ruleset_add_chain(&ruleset, &(struct chain){ entrance.chain }, &entrance) == 0);
	rule = rule_begin(&ruleset, ruleset.chains, 0);
	rule_read(&rule, NFPROTO_IPV4, list);
	require(rule_end(&rule) == 0);
	judge(&ruleset);
}

static void read_as_table(const uint8_t *data, size_t size)
{
	struct ruleset ruleset = { 0 };
	struct ipt_getinfo info;
	char *entries;

	if (size <= sizeof(info))
		return;
	memcpy(&info, data, sizeof(info));
	info.name[sizeof(info.name) - 1] = '\0';
	info.size = size - sizeof(info);
	entries = malloc(info.size);
	require(entries);
	memcpy(entries, data + sizeof(info), info.size);
	if (ruleset_add_table(&ruleset, info.num_entries & 1 << 16 ? AF_INET6 : AF_INET, &info,
			      entries) == 0)
		judge(&ruleset);
	ruleset_clear(&ruleset);
	free(entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct nlattr *list;

	if (size > UINT16_MAX - sizeof(*list))
		return 0;
	/* The kernel pads each attribute. */
	list = calloc(1, sizeof(*list) + MNL_ALIGN(size));
	require(list);
	list->nla_len = sizeof(*list) + size;
	memcpy(list + 1, data, size);
	read_as_nftables(list);
	free(list);
	read_as_table(data, size);
	return 0;
}
