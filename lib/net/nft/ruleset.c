/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fetching the chains, sets and rules of nftables. */

#include "net/nft/program.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#define SETS_MAX 16384

struct loader {
	struct ruleset *ruleset;
	struct mnl_socket *netfilter;

	/* What it takes to ask for each set's elements. */
	struct set_name {
		int family;
		bool has_intervals;
		char table[NFT_NAME_MAXLEN], name[NFT_NAME_MAXLEN];
	} * names;
	size_t n_names;
	struct set *set;
};

static int family_of(const struct nlmsghdr *message)
{
	return ((const struct nfgenmsg *)mnl_nlmsg_get_payload(message))->nfgen_family;
}

static uint64_t table_id(const struct nlmsghdr *message, const struct nlattr *name)
{
	return name_id((uint64_t)family_of(message) << 56, attribute_string(name));
}

/*
 * kube-proxy translates or refuses its services' addresses, and a kind node its resolver's. Their
 * rules read like a ban on an outside address, so only their names tell them apart.
 */
static bool is_for_services(const char *table, const char *chain)
{
	static const char *const chains[] = { "KUBE-SERVICES", "KUBE-EXTERNAL-SERVICES",
					      "KUBE-PROXY-FIREWALL", "DOCKER_OUTPUT" };

	for (size_t i = 0; i < ARRAY_SIZE(chains); i++)
		if (strcmp(chain, chains[i]) == 0)
			return true;
	return strcmp(table, "kube-proxy") == 0;
}

static int on_chain(const struct nlmsghdr *message, void *userdata)
{
	struct loader *loader = userdata;
	struct attributes a, hook;
	struct entrance entrance;
	struct chain chain;
	const char *name;

	attributes_of_message(&a, message, sizeof(struct nfgenmsg));
	attributes_of_nest(&hook, a.of[NFTA_CHAIN_HOOK]);
	name = attribute_string(a.of[NFTA_CHAIN_NAME]);
	chain = (struct chain){
		name_id(table_id(message, a.of[NFTA_CHAIN_TABLE]), name),
		.serves = is_for_services(attribute_string(a.of[NFTA_CHAIN_TABLE]), name),
	};
	entrance = (struct entrance){
		chain.id,
		family_of(message),
		(int)attribute_number(hook.of[NFTA_HOOK_HOOKNUM]),
		(int)attribute_number(hook.of[NFTA_HOOK_PRIORITY]),
		.drops = attribute_number(a.of[NFTA_CHAIN_POLICY]) == NF_DROP,
		.is_nat = strcmp(attribute_string(a.of[NFTA_CHAIN_TYPE]), "nat") == 0,
	};
	return ruleset_add_chain(loader->ruleset, &chain, a.of[NFTA_CHAIN_HOOK] ? &entrance : NULL);
}

static int on_set(const struct nlmsghdr *message, void *userdata)
{
	struct loader *loader = userdata;
	struct set_name *name;
	struct attributes a;
	struct set *set;
	uint32_t flags;

	if (loader->n_names == SETS_MAX)
		return -E2BIG;
	attributes_of_message(&a, message, sizeof(struct nfgenmsg));
	name = ARRAY_APPEND(loader->names, loader->n_names);
	set = ruleset_add_set(loader->ruleset,
			      name_id(table_id(message, a.of[NFTA_SET_TABLE]),
				      attribute_string(a.of[NFTA_SET_NAME])),
			      attribute_number(a.of[NFTA_SET_KEY_LEN]));
	if (!name || !set)
		return -ENOMEM;
	flags = attribute_number(a.of[NFTA_SET_FLAGS]);
	/* Packets add to such a set, with no notice. */
	set->unknown |= flags & NFT_SET_EVAL;
	name->family = family_of(message);
	name->has_intervals = flags & NFT_SET_INTERVAL;
	snprintf(name->table, sizeof(name->table), "%s", attribute_string(a.of[NFTA_SET_TABLE]));
	snprintf(name->name, sizeof(name->name), "%s", attribute_string(a.of[NFTA_SET_NAME]));
	return 0;
}

static int on_elements(const struct nlmsghdr *message, void *userdata)
{
	struct loader *loader = userdata;
	struct attributes a;

	attributes_of_message(&a, message, sizeof(struct nfgenmsg));
	return set_read_elements(loader->set, table_id(message, a.of[NFTA_SET_ELEM_LIST_TABLE]),
				 a.of[NFTA_SET_ELEM_LIST_ELEMENTS], loader->ruleset);
}

static int on_rule(const struct nlmsghdr *message, void *userdata)
{
	struct ruleset *ruleset = ((struct loader *)userdata)->ruleset;
	struct attributes a;
	struct builder rule;
	struct chain *chain;
	uint64_t table;

	attributes_of_message(&a, message, sizeof(struct nfgenmsg));
	table = table_id(message, a.of[NFTA_RULE_TABLE]);
	chain = ruleset_find_chain(ruleset,
				   name_id(table, attribute_string(a.of[NFTA_RULE_CHAIN])));
	if (!chain)
		return -EINTR;
	rule = rule_begin(ruleset, chain, table);
	rule_read(&rule, family_of(message), a.of[NFTA_RULE_EXPRESSIONS]);
	return rule_end(&rule);
}

static int dump(struct loader *loader, int type, const struct set_name *set, netlink_fn fn)
{
	union netlink_request request;
	struct nfgenmsg *header = netlink_begin(&request, NFNL_SUBSYS_NFTABLES << 8 | type,
						NLM_F_DUMP, sizeof(*header));

	if (set) {
		header->nfgen_family = set->family;
		mnl_attr_put_strz(&request.header, NFTA_SET_ELEM_LIST_TABLE, set->table);
		mnl_attr_put_strz(&request.header, NFTA_SET_ELEM_LIST_SET, set->name);
	}
	return netlink_ask(loader->netfilter, &request, fn, loader);
}

static int load_sets(struct loader *loader)
{
	int r = dump(loader, NFT_MSG_GETSET, NULL, on_set);

	for (size_t i = 0; i < loader->n_names && r == 0; i++) {
		loader->set = &loader->ruleset->sets[i];
		if (!loader->set->unknown)
			r = dump(loader, NFT_MSG_GETSETELEM, &loader->names[i], on_elements);
		set_finish(loader->set, loader->names[i].has_intervals);
	}
	free(loader->names);
	return r == -ENOENT ? -EINTR : r;
}

int ruleset_load(struct ruleset *ruleset, struct mnl_socket *netfilter)
{
	struct loader loader = { ruleset, netfilter };
	int r;

	ruleset_clear(ruleset);
	r = dump(&loader, NFT_MSG_GETCHAIN, NULL, on_chain);
	/* EINVAL is the answer of a kernel without nftables. */
	if (r < 0 || ruleset->n_chains == 0)
		return r == -EINVAL ? 0 : r;
	ruleset_sort(ruleset);
	return load_sets(&loader) ?: dump(&loader, NFT_MSG_GETRULE, NULL, on_rule);
}
