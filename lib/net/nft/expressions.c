/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Reducing one nftables rule to steps. Its expressions pass values in registers, and the kernel
 * keeps none from one rule to the next. So we note what each holds, and a step names that.
 */

#include "net/nft/program.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>

#define WORDS ((size_t)KEY_MAX / 4)

struct reader {
	struct builder *rule;
	int family;
	struct operand words[WORDS + 1]; /* by the word at which each starts; the last is a spare */
};

struct field {
	uint8_t offset, size;
};

size_t data_read_value(const struct nlattr *nest, uint8_t *ret, size_t size)
{
	struct attributes a;
	size_t length;

	attributes_of_nest(&a, nest);
	length = a.of[NFTA_DATA_VALUE] ? mnl_attr_get_payload_len(a.of[NFTA_DATA_VALUE]) : 0;
	if (length == 0 || length > size)
		return 0;
	memcpy(ret, mnl_attr_get_payload(a.of[NFTA_DATA_VALUE]), length);
	return length;
}

struct verdict data_read_verdict(const struct nlattr *nest, uint64_t table)
{
	struct attributes data, a;
	int code;

	attributes_of_nest(&data, nest);
	attributes_of_nest(&a, data.of[NFTA_DATA_VERDICT]);
	code = (int)attribute_number(a.of[NFTA_VERDICT_CODE]);
	return (struct verdict){ code == NF_ACCEPT	? ACTION_ACCEPT
				 : code == NF_DROP	? ACTION_DROP
				 : code == NFT_RETURN	? ACTION_RETURN
				 : code == NFT_JUMP	? ACTION_JUMP
				 : code == NFT_GOTO	? ACTION_GOTO
				 : code == NFT_CONTINUE ? ACTION_CONTINUE
							: ACTION_DIVERT,
				 name_id(table, attribute_string(a.of[NFTA_VERDICT_CHAIN])) };
}

/* The same 64 bytes are numbered as four large registers, and as sixteen small ones. */
static size_t word_of(const struct nlattr *attribute)
{
	uint32_t number = attribute_number(attribute);

	if (number >= NFT_REG_1 && number <= NFT_REG_4)
		return (number - NFT_REG_1) * 4;
	return MIN(number - NFT_REG32_00, WORDS);
}

static struct operand mystery(size_t size)
{
	return operand_of(offsetof(struct packet, mystery), size, NULL);
}

/* The first @size bytes from that register on. */
static struct operand fetch(const struct reader *reader, const struct nlattr *from, size_t size)
{
	struct operand operand = reader->words[word_of(from)];

	if (size == 0 || size > roundup((size_t)operand.size, 4))
		return mystery(size ?: 1);
	/* A load fills its last word with zeroes. */
	operand.size = size;
	memset(operand.mask + size, 0, VALUE_MAX - size);
	memset(operand.flip + size, 0, VALUE_MAX - size);
	return operand;
}

static void store(struct reader *reader, const struct nlattr *into, struct operand operand)
{
	/* Of a value that we do not know, we do not know the size either. */
	size_t word = word_of(into), size = operand.size ?: KEY_MAX;

	for (size_t i = 0; i < WORDS; i++)
		if (i * 4 < word * 4 + size && word * 4 < i * 4 + reader->words[i].size)
			reader->words[i] = (struct operand){ 0 };
	if (word < WORDS)
		reader->words[word] = operand;
}

static void load(struct reader *reader, const struct nlattr *into, const struct field *fields,
		 size_t n_fields, uint32_t key)
{
	struct field field = key < n_fields ? fields[key] : (struct field){ 0 };

	store(reader, into, operand_of(field.offset, field.size, NULL));
}

static void on_unknown_value(struct reader *reader, const struct attributes *a)
{
	memset(reader->words, 0, sizeof(reader->words));
}

static void on_unknown_test(struct reader *reader, const struct attributes *a)
{
	on_unknown_value(reader, a);
	rule_doubt(reader->rule);
}

static void set_mark(struct reader *reader, size_t at, const struct nlattr *from)
{
	rule_add(reader->rule,
		 &(struct step){ STEP_MARK, .operand = fetch(reader, from, 4), .at = at });
	/* A register that was loaded from the mark no longer equals it. */
	on_unknown_value(reader, NULL);
}

static void on_payload(struct reader *reader, const struct attributes *a)
{
	static const struct field headers[] = {
		[NFT_PAYLOAD_NETWORK_HEADER] = { FIELD(network) },
		[NFT_PAYLOAD_TRANSPORT_HEADER] = { FIELD(transport) },
	};
	uint64_t offset = attribute_number(a->of[NFTA_PAYLOAD_OFFSET]),
		 size = attribute_number(a->of[NFTA_PAYLOAD_LEN]);
	uint32_t base = attribute_number(a->of[NFTA_PAYLOAD_BASE]);
	const struct nlattr *into = a->of[NFTA_PAYLOAD_DREG];

	/* With no destination register, the expression writes to the packet. */
	if (!into)
		rule_act(reader->rule, ACTION_DIVERT);
	else if (size > VALUE_MAX)
		on_unknown_test(reader, a);
	else if (base < ARRAY_SIZE(headers) && size > 0 && offset + size <= headers[base].size)
		store(reader, into, operand_of(headers[base].offset + offset, size, NULL));
	else
		store(reader, into, mystery(size));
}

static void on_meta(struct reader *reader, const struct attributes *a)
{
	static const struct field fields[] = {
		[NFT_META_PROTOCOL] = { FIELD(ethertype) },
		[NFT_META_MARK] = { FIELD(marks.packet) },
		[NFT_META_IIF] = { FIELD(in) },
		[NFT_META_OIF] = { FIELD(out) },
		[NFT_META_IIFNAME] = { FIELD(in_name) },
		[NFT_META_OIFNAME] = { FIELD(out_name) },
		[NFT_META_NFPROTO] = { FIELD(family) },
		[NFT_META_L4PROTO] = { FIELD(protocol) },
		[NFT_META_PKTTYPE] = { FIELD(type) },
	};
	uint32_t key = attribute_number(a->of[NFTA_META_KEY]);

	if (a->of[NFTA_META_DREG])
		load(reader, a->of[NFTA_META_DREG], fields, ARRAY_SIZE(fields), key);
	else if (key == NFT_META_MARK)
		set_mark(reader, offsetof(struct marks, packet), a->of[NFTA_META_SREG]);
	else if (key != NFT_META_NFTRACE && key != NFT_META_PRIORITY)
		rule_act(reader->rule, ACTION_DIVERT);
}

static void on_ct(struct reader *reader, const struct attributes *a)
{
	static const struct field fields[] = {
		[NFT_CT_STATE] = { FIELD(state) },
		[NFT_CT_DIRECTION] = { FIELD(direction) },
		[NFT_CT_STATUS] = { FIELD(status) },
		[NFT_CT_MARK] = { FIELD(marks.connection) },
	};
	uint32_t key = attribute_number(a->of[NFTA_CT_KEY]);

	if (a->of[NFTA_CT_DREG])
		load(reader, a->of[NFTA_CT_DREG], fields, ARRAY_SIZE(fields), key);
	else if (key == NFT_CT_MARK)
		set_mark(reader, offsetof(struct marks, connection), a->of[NFTA_CT_SREG]);
	else if (key == NFT_CT_ZONE)
		rule_act(reader->rule, ACTION_DIVERT);
}

static void on_fib(struct reader *reader, const struct attributes *a)
{
	static const struct field types[] = {
		[NFTA_FIB_F_SADDR] = { FIELD(address_type[0]) },
		[NFTA_FIB_F_DADDR] = { FIELD(address_type[1]) },
	};
	bool asks_type = attribute_number(a->of[NFTA_FIB_RESULT]) == NFT_FIB_RESULT_ADDRTYPE;

	load(reader, a->of[NFTA_FIB_DREG], types, asks_type ? ARRAY_SIZE(types) : 0,
	     attribute_number(a->of[NFTA_FIB_FLAGS]));
}

static void on_bitwise(struct reader *reader, const struct attributes *a)
{
	uint8_t mask[VALUE_MAX] = { 0 }, flip[VALUE_MAX] = { 0 };
	size_t size = data_read_value(a->of[NFTA_BITWISE_MASK], mask, sizeof(mask));
	struct operand operand = fetch(reader, a->of[NFTA_BITWISE_SREG], size);

	/* A shift, or an operation on two registers, has neither. */
	if (!size || !data_read_value(a->of[NFTA_BITWISE_XOR], flip, sizeof(flip)))
		operand = (struct operand){ 0 };
	for (size_t i = 0; i < operand.size; i++) {
		operand.mask[i] &= mask[i];
		operand.flip[i] = (operand.flip[i] & mask[i]) ^ flip[i];
	}
	store(reader, a->of[NFTA_BITWISE_DREG], operand);
}

static void on_cmp(struct reader *reader, const struct attributes *a)
{
	uint8_t value[VALUE_MAX], lowest[VALUE_MAX] = { 0 }, highest[VALUE_MAX];
	size_t size = data_read_value(a->of[NFTA_CMP_DATA], value, sizeof(value));
	uint32_t operation = attribute_number(a->of[NFTA_CMP_OP]);
	bool inverted =
		operation == NFT_CMP_NEQ || operation == NFT_CMP_LT || operation == NFT_CMP_GT;

	memset(highest, 0xff, sizeof(highest));
	if (size == 0 || operation > NFT_CMP_GTE)
		rule_doubt(reader->rule);
	else
		rule_test(reader->rule, fetch(reader, a->of[NFTA_CMP_SREG], size),
			  operation == NFT_CMP_LTE || operation == NFT_CMP_GT ? lowest : value,
			  operation == NFT_CMP_GTE || operation == NFT_CMP_LT ? highest : value,
			  inverted);
}

static void on_range(struct reader *reader, const struct attributes *a)
{
	uint8_t low[VALUE_MAX], high[VALUE_MAX];
	size_t size = data_read_value(a->of[NFTA_RANGE_FROM_DATA], low, sizeof(low));

	if (size == 0 || data_read_value(a->of[NFTA_RANGE_TO_DATA], high, sizeof(high)) != size)
		rule_doubt(reader->rule);
	else
		rule_test(reader->rule, fetch(reader, a->of[NFTA_RANGE_SREG], size), low, high,
			  attribute_number(a->of[NFTA_RANGE_OP]) == NFT_RANGE_NEQ);
}

static struct set *find_set(const struct reader *reader, const struct nlattr *name)
{
	const struct ruleset *ruleset = reader->rule->ruleset;
	uint64_t id = name_id(reader->rule->table, attribute_string(name));

	for (size_t i = 0; i < ruleset->n_sets; i++)
		if (ruleset->sets[i].id == id)
			return &ruleset->sets[i];
	return NULL;
}

static void on_dynset(struct reader *reader, const struct attributes *a)
{
	struct set *set = find_set(reader, a->of[NFTA_DYNSET_SET_NAME]);

	if (set)
		set->unknown = true;
	rule_doubt(reader->rule);
}

static void on_lookup(struct reader *reader, const struct attributes *a)
{
	const struct set *set = find_set(reader, a->of[NFTA_LOOKUP_SET]);
	const struct nlattr *into = a->of[NFTA_LOOKUP_DREG];
	size_t word = word_of(a->of[NFTA_LOOKUP_SREG]);

	if (!set || set->key_size == 0) {
		rule_act(reader->rule, ACTION_DIVERT);
		return;
	}
	for (size_t at = 0, size = set->key_size; at < size;) {
		struct operand part = reader->words[MIN(word + at / 4, WORDS)];

		if (part.size == 0 || at + part.size > size)
			part = mystery(MIN(size - at, 4));
		rule_add(reader->rule, &(struct step){ STEP_KEY, .operand = part });
		at += roundup(part.size, 4);
	}
	rule_add(reader->rule,
		 &(struct step){ STEP_LOOKUP,
				 attribute_number(a->of[NFTA_LOOKUP_FLAGS]) & NFT_LOOKUP_F_INV,
				 .set = set - reader->rule->ruleset->sets,
				 .dispatches = into && attribute_number(into) == NFT_REG_VERDICT });
	if (into)
		store(reader, into, (struct operand){ 0 });
}

static void on_immediate(struct reader *reader, const struct attributes *a)
{
	const struct nlattr *into = a->of[NFTA_IMMEDIATE_DREG], *data = a->of[NFTA_IMMEDIATE_DATA];
	struct operand constant = { 0 };

	if (attribute_number(into) == NFT_REG_VERDICT) {
		rule_add(reader->rule,
			 &(struct step){ STEP_VERDICT,
					 .verdict = data_read_verdict(data, reader->rule->table) });
		return;
	}
	constant.size = data_read_value(data, constant.flip, sizeof(constant.flip));
	store(reader, into, constant);
}

static void on_nat(struct reader *reader, const struct attributes *a)
{
	bool hides = attribute_number(a->of[NFTA_NAT_TYPE]) == NFT_NAT_SNAT;

	rule_act(reader->rule, hides ? ACTION_MASQUERADE : ACTION_DIVERT);
}

static void on_masq(struct reader *reader, const struct attributes *a)
{
	rule_act(reader->rule, ACTION_MASQUERADE);
}

static void on_reject(struct reader *reader, const struct attributes *a)
{
	rule_act(reader->rule, ACTION_DROP);
}

static void on_nothing(struct reader *reader, const struct attributes *a)
{
}

/* Matches and targets number their attributes alike. */
static struct extension extension_of(const struct reader *reader, const struct attributes *a)
{
	const struct nlattr *info = a->of[NFTA_MATCH_INFO];

	return (struct extension){ attribute_string(a->of[NFTA_MATCH_NAME]),
				   (int)attribute_number(a->of[NFTA_MATCH_REV]), reader->family,
				   attribute_data(info, 0),
				   info ? mnl_attr_get_payload_len(info) : 0 };
}

static void on_match(struct reader *reader, const struct attributes *a)
{
	struct extension match = extension_of(reader, a);

	rule_read_match(reader->rule, &match);
}

static void on_target(struct reader *reader, const struct attributes *a)
{
	struct extension target = extension_of(reader, a);

	rule_read_target(reader->rule, &target);
}

static const struct {
	const char *name;
	void (*read)(struct reader *reader, const struct attributes *a);
} expressions[] = {
	{ "payload", on_payload },
	{ "meta", on_meta },
	{ "cmp", on_cmp },
	{ "counter", on_nothing },
	{ "immediate", on_immediate },
	{ "match", on_match },
	{ "target", on_target },
	{ "bitwise", on_bitwise },
	{ "ct", on_ct },
	{ "fib", on_fib },
	{ "lookup", on_lookup },
	{ "range", on_range },
	{ "nat", on_nat },
	{ "masq", on_masq },
	{ "reject", on_reject },
	{ "log", on_nothing },
	{ "last", on_nothing },
	{ "flow_offload", on_nothing },
	{ "numgen", on_unknown_value },
	{ "hash", on_unknown_value },
	{ "byteorder", on_unknown_value },
	{ "limit", on_unknown_test },
	{ "quota", on_unknown_test },
	{ "connlimit", on_unknown_test },
	{ "dynset", on_dynset },
	{ "objref", on_unknown_test },
	{ "exthdr", on_unknown_test },
	{ "rt", on_unknown_test },
	{ "socket", on_unknown_test },
	{ "xfrm", on_unknown_test },
};

static int read_expression(const struct nlattr *element, void *userdata)
{
	struct reader *reader = userdata;
	struct attributes expression, data;
	const char *name;
	size_t i = 0;

	attributes_of_nest(&expression, element);
	attributes_of_nest(&data, expression.of[NFTA_EXPR_DATA]);
	name = attribute_string(expression.of[NFTA_EXPR_NAME]);
	while (i < ARRAY_SIZE(expressions) && strcmp(expressions[i].name, name) != 0)
		i++;
	if (i < ARRAY_SIZE(expressions))
		expressions[i].read(reader, &data);
	else
		rule_act(reader->rule, ACTION_DIVERT);
	return MNL_CB_OK;
}

void rule_read(struct builder *rule, int family, const struct nlattr *list)
{
	if (list)
		mnl_attr_parse_nested(list, read_expression, &(struct reader){ rule, family });
}
