/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The input is the expressions of an nftables rule, which a container chooses. */
#include "net/nft/ruleset.h"

#include <linux/netfilter.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct device in = { .index = 2, .name = "br0" }, out = { .index = 3, .name = "tap0" };
	struct transit transit = { .in = &in, .out = &out };
	struct ruleset ruleset = { 0 };
	struct nlattr *list;

	if (size > UINT16_MAX - sizeof(*list))
		return 0;
	/* The kernel pads each attribute. */
	list = calloc(1, sizeof(*list) + MNL_ALIGN(size));
	require(list && ARRAY_APPEND(ruleset.chains, ruleset.n_chains) &&
		ARRAY_APPEND(ruleset.rules, ruleset.n_rules));
	list->nla_len = sizeof(*list) + size;
	memcpy(list + 1, data, size);
	/* A jump that names no chain leads back to this one. */
	ruleset.chains[0] =
		(struct chain){ chain_id(0, ""), NFPROTO_INET, NF_INET_FORWARD, .n_rules = 1 };

	require(rule_read(&ruleset, ruleset.rules, 0, list) == 0);
	for (size_t i = 0; i < ruleset.n_tests; i++)
		require(ruleset.tests[i].size <= sizeof(ruleset.tests[i].value) &&
			ruleset.tests[i].offset + ruleset.tests[i].size <= sizeof(struct packet));
	require(endpoint_parse("198.51.100.1:443", &transit.to) &&
		ip_parse("10.88.0.2", &transit.from));
	if (ruleset_judge(&ruleset, &transit) == PASSAGE_MASQUERADED)
		require(ruleset.rules[0].action == ACTION_MASQUERADE);
	ruleset_clear(&ruleset);
	free(list);
	return 0;
}
