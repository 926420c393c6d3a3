/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fetching chains and rules. */

#include "net/nft/ruleset.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include "base/map.h"

#define RULES_MAX 100000

uint64_t chain_id(uint64_t table, const char *name)
{
	return hash_bytes(table + 1, name, strlen(name) + 1);
}

static uint64_t table_id(const struct nlmsghdr *message, const struct nlattr *name)
{
	const struct nfgenmsg *header = mnl_nlmsg_get_payload(message);

	return chain_id((uint64_t)header->nfgen_family << 56, attribute_string(name));
}

static int compare_chains(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

struct chain *ruleset_find_chain(const struct ruleset *ruleset, uint64_t id)
{
	struct chain key = { .id = id };

	if (ruleset->n_chains == 0)
		return NULL;
	return bsearch(&key, ruleset->chains, ruleset->n_chains, sizeof(key), compare_chains);
}

static int on_chain(const struct nlmsghdr *message, void *userdata)
{
	const struct nfgenmsg *header = mnl_nlmsg_get_payload(message);
	struct ruleset *ruleset = userdata;
	struct attributes a, hook;
	struct chain *chain;

	if (ruleset->n_chains == RULES_MAX)
		return -E2BIG;
	chain = ARRAY_APPEND(ruleset->chains, ruleset->n_chains);
	if (!chain)
		return -ENOMEM;
	attributes_of_message(&a, message, sizeof(*header));
	attributes_of_nest(&hook, a.of[NFTA_CHAIN_HOOK]);
	chain->id = chain_id(table_id(message, a.of[NFTA_CHAIN_TABLE]),
			     attribute_string(a.of[NFTA_CHAIN_NAME]));
	chain->family = header->nfgen_family;
	chain->hook =
		a.of[NFTA_CHAIN_HOOK] ? (int)ntohl(attribute_u32(hook.of[NFTA_HOOK_HOOKNUM])) : -1;
	chain->drops = chain->hook >= 0 && ntohl(attribute_u32(a.of[NFTA_CHAIN_POLICY])) == NF_DROP;
	ruleset->filters |= chain->drops;
	return 0;
}

/* Docker leads 127.0.0.11:53 to its resolver, by rules in the container. */
static bool is_for_docker_dns(const struct ruleset *ruleset, const struct rule *rule)
{
	for (size_t i = 0; i < rule->n_tests; i++) {
		const struct rule_test *test = &ruleset->tests[rule->first_test + i];

		if ((test->offset == 12 || test->offset == 16) && test->size == 4 &&
		    test->operation == NFT_CMP_EQ &&
		    memcmp(test->mask, "\377\377\377\377", 4) == 0 &&
		    memcmp(test->value, "\177\0\0\13", 4) == 0)
			return true;
	}
	return false;
}

static int on_rule(const struct nlmsghdr *message, void *userdata)
{
	struct ruleset *ruleset = userdata;
	struct attributes a;
	struct chain *chain;
	struct rule *rule;
	uint64_t table;
	int r;

	attributes_of_message(&a, message, sizeof(struct nfgenmsg));
	table = table_id(message, a.of[NFTA_RULE_TABLE]);
	chain = ruleset_find_chain(ruleset,
				   chain_id(table, attribute_string(a.of[NFTA_RULE_CHAIN])));
	if (ruleset->n_rules == RULES_MAX)
		return -E2BIG;
	/* A chain's rules come together, unless the rules have changed meanwhile. */
	if (!chain ||
	    (chain->n_rules > 0 && chain->first_rule + chain->n_rules != ruleset->n_rules))
		return -EINTR;
	rule = ARRAY_APPEND(ruleset->rules, ruleset->n_rules);
	if (!rule)
		return -ENOMEM;
	if (chain->n_rules++ == 0)
		chain->first_rule = ruleset->n_rules - 1;
	r = rule_read(ruleset, rule, table, a.of[NFTA_RULE_EXPRESSIONS]);
	ruleset->filters |= !is_for_docker_dns(ruleset, rule);
	return r;
}

static int dump(struct mnl_socket *netfilter, int type, netlink_fn fn, struct ruleset *ruleset)
{
	union netlink_request request;

	netlink_begin(&request, NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_DUMP,
		      sizeof(struct nfgenmsg));
	return netlink_ask(netfilter, &request, fn, ruleset);
}

int ruleset_load(struct ruleset *ruleset, struct mnl_socket *netfilter)
{
	int r;

	ruleset_clear(ruleset);
	r = dump(netfilter, NFT_MSG_GETCHAIN, on_chain, ruleset);
	/* EINVAL is the answer of a kernel without nftables. */
	if (r < 0 || ruleset->n_chains == 0)
		return r == -EINVAL ? 0 : r;
	qsort(ruleset->chains, ruleset->n_chains, sizeof(struct chain), compare_chains);
	return dump(netfilter, NFT_MSG_GETRULE, on_rule, ruleset);
}

void ruleset_clear(struct ruleset *ruleset)
{
	free(ruleset->chains);
	free(ruleset->rules);
	free(ruleset->tests);
	*ruleset = (struct ruleset){ 0 };
}
