/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reducing one nftables rule to tests and an action. */

#include "net/nft/ruleset.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/xt_addrtype.h>
#include <linux/netfilter/xt_conntrack.h>
#include <linux/netfilter/xt_mark.h>
#include <linux/netfilter/xt_tcpudp.h>

#define FIELD(name) offsetof(struct packet, name), sizeof(((struct packet *)NULL)->name)

struct reader {
	struct ruleset *ruleset;
	struct rule *rule;
	uint64_t table;
	struct rule_test loaded; /* the field that was loaded last, */
	uint32_t loaded_into;	 /* and its register */
	int error;
};

static uint32_t number(const struct nlattr *attribute)
{
	return ntohl(attribute_u32(attribute));
}

static void add_test(struct reader *reader, const struct rule_test *test)
{
	struct rule_test *added = ARRAY_APPEND(reader->ruleset->tests, reader->ruleset->n_tests);

	if (!added) {
		reader->error = -ENOMEM;
		return;
	}
	*added = *test;
	reader->rule->n_tests++;
}

static void add_doubt(struct reader *reader)
{
	add_test(reader, &(struct rule_test){ 0 });
}

static void act(struct reader *reader, enum rule_action action)
{
	reader->rule->action = action;
}

static void load(struct reader *reader, const struct nlattr *into, size_t offset, size_t size)
{
	reader->loaded = (struct rule_test){ offset, size };
	memset(reader->loaded.mask, 0xff, sizeof(reader->loaded.mask));
	reader->loaded_into = number(into);
	/* With no destination register, the expression writes to the packet. */
	if (!into)
		act(reader, ACTION_HARM);
}

/* Returns the size of the value, or 0. */
static size_t read_value(const struct nlattr *nest, uint8_t ret[16])
{
	struct attributes a;
	size_t size;

	attributes_of_nest(&a, nest);
	size = a.of[NFTA_DATA_VALUE] ? mnl_attr_get_payload_len(a.of[NFTA_DATA_VALUE]) : 0;
	if (size == 0 || size > 16)
		return 0;
	memcpy(ret, mnl_attr_get_payload(a.of[NFTA_DATA_VALUE]), size);
	return size;
}

static void on_payload(struct reader *reader, const struct attributes *a)
{
	uint64_t offset = number(a->of[NFTA_PAYLOAD_OFFSET]),
		 size = number(a->of[NFTA_PAYLOAD_LEN]);
	uint32_t base = number(a->of[NFTA_PAYLOAD_BASE]);
	const struct nlattr *into = a->of[NFTA_PAYLOAD_DREG];

	if (base == NFT_PAYLOAD_NETWORK_HEADER && offset + size <= 40)
		load(reader, into, offsetof(struct packet, network) + offset, size);
	else if (base == NFT_PAYLOAD_TRANSPORT_HEADER && offset + size <= 4)
		load(reader, into, offsetof(struct packet, transport) + offset, size);
	else
		load(reader, into, 0, 0);
}

static void on_meta(struct reader *reader, const struct attributes *a)
{
	static const struct {
		uint8_t offset, size;
	} fields[] = {
		[NFT_META_PROTOCOL] = { FIELD(ethertype) },
		[NFT_META_MARK] = { FIELD(mark) },
		[NFT_META_IIF] = { FIELD(in) },
		[NFT_META_OIF] = { FIELD(out) },
		[NFT_META_IIFNAME] = { FIELD(in_name) },
		[NFT_META_OIFNAME] = { FIELD(out_name) },
		[NFT_META_NFPROTO] = { FIELD(family) },
		[NFT_META_L4PROTO] = { FIELD(protocol) },
	};
	uint32_t key = number(a->of[NFTA_META_KEY]);

	if (key < ARRAY_SIZE(fields))
		load(reader, a->of[NFTA_META_DREG], fields[key].offset, fields[key].size);
	else
		load(reader, a->of[NFTA_META_DREG], 0, 0);
}

static void on_ct(struct reader *reader, const struct attributes *a)
{
	if (number(a->of[NFTA_CT_KEY]) == NFT_CT_STATE)
		load(reader, a->of[NFTA_CT_DREG], FIELD(state));
	else
		load(reader, a->of[NFTA_CT_DREG], 0, 0);
}

static void on_fib(struct reader *reader, const struct attributes *a)
{
	if (number(a->of[NFTA_FIB_RESULT]) == NFT_FIB_RESULT_ADDRTYPE &&
	    number(a->of[NFTA_FIB_FLAGS]) == NFTA_FIB_F_DADDR)
		load(reader, a->of[NFTA_FIB_DREG], FIELD(destination_type));
	else
		load(reader, a->of[NFTA_FIB_DREG], 0, 0);
}

static void on_bitwise(struct reader *reader, const struct attributes *a)
{
	static const uint8_t zeroes[16];
	uint8_t mask[16] = { 0 }, flipped[16] = { 0 };

	if (number(a->of[NFTA_BITWISE_SREG]) != reader->loaded_into ||
	    !read_value(a->of[NFTA_BITWISE_MASK], mask) ||
	    !read_value(a->of[NFTA_BITWISE_XOR], flipped) || memcmp(flipped, zeroes, 16) != 0)
		reader->loaded.size = 0;
	for (size_t i = 0; i < sizeof(mask); i++)
		reader->loaded.mask[i] &= mask[i];
	reader->loaded_into = number(a->of[NFTA_BITWISE_DREG]);
}

static void on_cmp(struct reader *reader, const struct attributes *a)
{
	struct rule_test test = reader->loaded;
	size_t size = read_value(a->of[NFTA_CMP_DATA], test.value);

	test.operation = number(a->of[NFTA_CMP_OP]);
	test.size =
		number(a->of[NFTA_CMP_SREG]) == reader->loaded_into && size <= test.size ? size : 0;
	add_test(reader, &test);
}

static void on_lookup(struct reader *reader, const struct attributes *a)
{
	add_doubt(reader);
	if (!a->of[NFTA_LOOKUP_DREG])
		return;
	load(reader, a->of[NFTA_LOOKUP_DREG], 0, 0);
	if (reader->loaded_into == NFT_REG_VERDICT)
		act(reader, ACTION_HARM);
}

static void on_immediate(struct reader *reader, const struct attributes *a)
{
	struct attributes data, verdict;
	int code;

	if (number(a->of[NFTA_IMMEDIATE_DREG]) != NFT_REG_VERDICT) {
		load(reader, a->of[NFTA_IMMEDIATE_DREG], 0, 0);
		return;
	}
	attributes_of_nest(&data, a->of[NFTA_IMMEDIATE_DATA]);
	attributes_of_nest(&verdict, data.of[NFTA_DATA_VERDICT]);
	code = (int)number(verdict.of[NFTA_VERDICT_CODE]);
	reader->rule->target =
		chain_id(reader->table, attribute_string(verdict.of[NFTA_VERDICT_CHAIN]));
	act(reader, code == NF_ACCEPT	   ? ACTION_ACCEPT
		    : code == NFT_RETURN   ? ACTION_RETURN
		    : code == NFT_JUMP	   ? ACTION_JUMP
		    : code == NFT_GOTO	   ? ACTION_GOTO
		    : code == NFT_CONTINUE ? ACTION_NONE
					   : ACTION_HARM);
}

static void on_nat(struct reader *reader, const struct attributes *a)
{
	act(reader, number(a->of[NFTA_NAT_TYPE]) == NFT_NAT_SNAT ? ACTION_MASQUERADE : ACTION_HARM);
}

static void on_masq(struct reader *reader, const struct attributes *a)
{
	act(reader, ACTION_MASQUERADE);
}

static void on_unknown_test(struct reader *reader, const struct attributes *a)
{
	add_doubt(reader);
}

static void on_nothing(struct reader *reader, const struct attributes *a)
{
}

static void add_port_bound(struct reader *reader, enum nft_cmp_ops operation, uint16_t port)
{
	add_test(reader, &(struct rule_test){ offsetof(struct packet, transport) + 2,
					      2,
					      operation,
					      { 0xff, 0xff },
					      { port >> 8, port & 0xff } });
}

/* The matches of iptables that container networks use. */
static void on_match(struct reader *reader, const struct attributes *a)
{
	const char *name = attribute_string(a->of[NFTA_MATCH_NAME]);
	const struct nlattr *info = a->of[NFTA_MATCH_INFO];
	uint32_t revision = number(a->of[NFTA_MATCH_REV]);
	const struct xt_conntrack_mtinfo2 *conntrack = attribute_data(info, sizeof(*conntrack));
	const struct xt_addrtype_info_v1 *type = attribute_data(info, sizeof(*type));
	const struct xt_mark_mtinfo1 *mark = attribute_data(info, sizeof(*mark));
	const struct xt_tcp *tcp = attribute_data(info, sizeof(*tcp));
	bool *never = &reader->rule->never;

	if (strcmp(name, "conntrack") == 0 && revision >= 2 && conntrack &&
	    conntrack->match_flags & XT_CONNTRACK_STATE) {
		*never |= !(conntrack->state_mask & XT_CONNTRACK_STATE_BIT(IP_CT_NEW)) !=
			  !!(conntrack->invert_flags & XT_CONNTRACK_STATE);
		if (conntrack->match_flags & ~(XT_CONNTRACK_STATE | XT_CONNTRACK_STATE_ALIAS))
			add_doubt(reader);
	} else if (strcmp(name, "addrtype") == 0 && revision == 1 && type && !type->source) {
		*never |= !(type->dest & XT_ADDRTYPE_UNICAST) !=
			  !!(type->flags & XT_ADDRTYPE_INVERT_DEST);
	} else if (strcmp(name, "mark") == 0 && revision == 1 && mark) {
		*never |= (mark->mark != 0) != !!mark->invert;
	} else if (strcmp(name, "tcp") == 0 && tcp && !tcp->invflags) {
		add_port_bound(reader, NFT_CMP_GTE, tcp->dpts[0]);
		add_port_bound(reader, NFT_CMP_LTE, tcp->dpts[1]);
		if (tcp->spts[0] != 0 || tcp->spts[1] != UINT16_MAX || tcp->option || tcp->flg_mask)
			add_doubt(reader);
	} else if (strcmp(name, "comment") != 0) {
		add_doubt(reader);
	}
}

static void on_target(struct reader *reader, const struct attributes *a)
{
	const char *name = attribute_string(a->of[NFTA_TARGET_NAME]);

	if (strcmp(name, "MASQUERADE") == 0 || strcmp(name, "SNAT") == 0)
		act(reader, ACTION_MASQUERADE);
	else if (strcmp(name, "LOG") != 0 && strcmp(name, "TCPMSS") != 0)
		act(reader, ACTION_HARM);
}

static const struct {
	const char *name;
	void (*read)(struct reader *reader, const struct attributes *a);
} expressions[] = {
	{ "payload", on_payload }, { "meta", on_meta },		 { "ct", on_ct },
	{ "fib", on_fib },	   { "bitwise", on_bitwise },	 { "cmp", on_cmp },
	{ "lookup", on_lookup },   { "range", on_unknown_test }, { "immediate", on_immediate },
	{ "nat", on_nat },	   { "masq", on_masq },		 { "limit", on_unknown_test },
	{ "counter", on_nothing }, { "log", on_nothing },	 { "match", on_match },
	{ "target", on_target },
};

static int read_expression(const struct nlattr *element, void *userdata)
{
	struct reader *reader = userdata;
	struct attributes expression, data;
	size_t i = 0;

	attributes_of_nest(&expression, element);
	attributes_of_nest(&data, expression.of[NFTA_EXPR_DATA]);
	while (i < ARRAY_SIZE(expressions) &&
	       strcmp(expressions[i].name, attribute_string(expression.of[NFTA_EXPR_NAME])) != 0)
		i++;
	if (i < ARRAY_SIZE(expressions))
		expressions[i].read(reader, &data);
	else
		act(reader, ACTION_HARM);
	/* What follows an action does not decide whether it is taken. */
	return reader->rule->action == ACTION_NONE ? MNL_CB_OK : MNL_CB_STOP;
}

int rule_read(struct ruleset *ruleset, struct rule *rule, uint64_t table, const struct nlattr *list)
{
	struct reader reader = { ruleset, rule, table };

	rule->first_test = ruleset->n_tests;
	if (list)
		mnl_attr_parse_nested(list, read_expression, &reader);
	return reader.error;
}
