/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Reducing a table of legacy iptables to chains. It is one run of entries. A hook's chain starts at
 * a given offset and ends with its policy. Any other follows an entry with the target "ERROR", and
 * a jump names its offset.
 */

#include "net/nft/program.h"

#include <net/if.h>

#include <linux/netfilter_ipv4/ip_tables.h>
#include <linux/netfilter_ipv6/ip6_tables.h>

/* What the entries of both families have in common. The two number their flags alike. */
struct entry {
	size_t matches, target, end;
	const void *addresses[2], *masks[2];
	const char *names[2];
	const unsigned char *name_masks[2];
	uint8_t protocol, inverted;
	bool is_goto, asks_more;
};

struct table {
	struct ruleset *ruleset;
	int family;
	const struct ipt_getinfo *info;
	const char *bytes;
	uint64_t id;
};

#define COMMON(e, header) \
	at + sizeof(*(e)), at + (e)->target_offset, at + (e)->next_offset, \
		{ &(header).src, &(header).dst }, { &(header).smsk, &(header).dmsk }, \
		{ (header).iniface, (header).outiface }, \
		{ (header).iniface_mask, (header).outiface_mask }, (header).proto, \
		(header).invflags

static bool read_entry(const struct table *table, size_t at, struct entry *ret)
{
	const struct ip6t_entry *v6 = (const void *)(table->bytes + at);
	const struct ipt_entry *v4 = (const void *)v6;

	if (at + (table->family == AF_INET ? sizeof(*v4) : sizeof(*v6)) > table->info->size)
		return false;
	if (table->family == AF_INET)
		*ret = (struct entry){ COMMON(v4, v4->ip), v4->ip.flags & IPT_F_GOTO,
				       v4->ip.flags & IPT_F_FRAG };
	else
		*ret = (struct entry){ COMMON(v6, v6->ipv6), v6->ipv6.flags & IP6T_F_GOTO,
				       v6->ipv6.flags & IP6T_F_TOS };
	return ret->matches <= ret->target &&
	       ret->target + sizeof(struct xt_standard_target) <= ret->end &&
	       ret->end <= table->info->size && XT_ALIGN(ret->target) == ret->target &&
	       XT_ALIGN(ret->end) == ret->end;
}

/* Matches and targets have the same header. Returns the size of this one, or 0. */
static size_t read_extension(const struct table *table, size_t at, size_t end,
			     struct extension *ret)
{
	const struct xt_entry_match *header = (const void *)(table->bytes + at);
	size_t size = at + sizeof(*header) <= end ? header->u.match_size : 0;

	if (size < sizeof(*header) || size != XT_ALIGN(size) || at + size > end ||
	    !memchr(header->u.user.name, 0, sizeof(header->u.user.name)))
		return 0;
	*ret = (struct extension){ header->u.user.name, header->u.user.revision, table->family,
				   header->data, size - sizeof(*header) };
	return size;
}

static void test_masked(struct builder *rule, size_t offset, size_t size, const void *value,
			const void *mask, bool inverted)
{
	struct operand operand = operand_of(offset, size, mask);
	uint8_t masked[VALUE_MAX], any = inverted;

	for (size_t i = 0; i < size; i++) {
		masked[i] = ((const uint8_t *)value)[i] & operand.mask[i];
		any |= operand.mask[i];
	}
	if (any)
		rule_test(rule, operand, masked, masked, inverted);
}

static void read_header(struct builder *rule, const struct entry *entry, bool v4)
{
	for (int i = 0; i < 2; i++) {
		test_masked(rule, address_at(v4, i), v4 ? 4 : 16, entry->addresses[i],
			    entry->masks[i], entry->inverted & (i ? IPT_INV_DSTIP : IPT_INV_SRCIP));
		test_masked(rule,
			    i ? offsetof(struct packet, out_name)
			      : offsetof(struct packet, in_name),
			    DEVICE_NAME_SIZE, entry->names[i], entry->name_masks[i],
			    entry->inverted & (i ? IPT_INV_VIA_OUT : IPT_INV_VIA_IN));
	}
	if (entry->protocol)
		test_masked(rule, FIELD(protocol), &entry->protocol, NULL,
			    entry->inverted & IPT_INV_PROTO);
	if (entry->asks_more)
		rule_doubt(rule);
}

static int standard_verdict(const struct table *table, const struct entry *entry)
{
	return ((const struct xt_standard_target *)(table->bytes + entry->target))->verdict;
}

static struct verdict read_verdict(const struct table *table, const struct entry *entry)
{
	int code = standard_verdict(table, entry);

	if (code == (int)entry->end)
		return (struct verdict){ ACTION_CONTINUE };
	if (code >= 0)
		return (struct verdict){ entry->is_goto ? ACTION_GOTO : ACTION_JUMP,
					 table->id + code };
	return (struct verdict){ code == XT_RETURN	  ? ACTION_RETURN
				 : code == -NF_ACCEPT - 1 ? ACTION_ACCEPT
				 : code == -NF_DROP - 1	  ? ACTION_DROP
							  : ACTION_DIVERT };
}

static int add_rule(const struct table *table, const struct entry *entry,
		    const struct extension *target)
{
	struct ruleset *ruleset = table->ruleset;
	struct builder rule = rule_begin(ruleset, &ruleset->chains[ruleset->n_chains - 1], 0);
	struct extension match;

	read_header(&rule, entry, table->family == AF_INET);
	for (size_t at = entry->matches, size; at < entry->target; at += size) {
		size = read_extension(table, at, entry->target, &match);
		if (size == 0)
			return -EBADMSG;
		rule_read_match(&rule, &match);
	}
	if (target->name[0])
		rule_read_target(&rule, target);
	else
		rule_add(&rule,
			 &(struct step){ STEP_VERDICT, .verdict = read_verdict(table, entry) });
	return rule_end(&rule);
}

static int hook_at(const struct table *table, const unsigned int *offsets, size_t at)
{
	for (int hook = 0; hook < NF_INET_NUMHOOKS; hook++)
		if (table->info->valid_hooks & 1U << hook && offsets[hook] == at)
			return hook;
	return -1;
}

static int add_hooked_chain(const struct table *table, int hook, size_t at)
{
	const char *name = table->info->name;
	struct entrance entrance = { table->id + at, table->family, hook,
				     .is_nat = strcmp(name, "nat") == 0 };
	size_t last = table->info->underflow[hook];
	struct entry policy;

	if (last != XT_ALIGN(last) || !read_entry(table, last, &policy))
		return -EBADMSG;
	entrance.drops = standard_verdict(table, &policy) != -NF_ACCEPT - 1;
	entrance.priority = strcmp(name, "raw") == 0	  ? NF_IP_PRI_RAW
			    : strcmp(name, "mangle") == 0 ? NF_IP_PRI_MANGLE
			    : !entrance.is_nat		  ? NF_IP_PRI_FILTER
			    : hook == NF_INET_PRE_ROUTING || hook == NF_INET_LOCAL_OUT
				    ? NF_IP_PRI_NAT_DST
				    : NF_IP_PRI_NAT_SRC;
	return ruleset_add_chain(table->ruleset, &(struct chain){ entrance.chain }, &entrance);
}

int ruleset_add_table(struct ruleset *ruleset, int family, const struct ipt_getinfo *info,
		      const void *entries)
{
	struct table table = { ruleset, family, info, entries,
			       name_id((uint64_t)family << 56, info->name) };
	size_t others = ruleset->n_chains;
	struct entry entry;
	int r = 0;

	for (size_t at = 0; at < info->size && r == 0; at = entry.end) {
		int hook = hook_at(&table, info->hook_entry, at);
		struct extension target;

		if (!read_entry(&table, at, &entry) ||
		    !read_extension(&table, entry.target, entry.end, &target))
			return -EBADMSG;
		if (hook >= 0 && (r = add_hooked_chain(&table, hook, at)) < 0)
			break;
		if (strcmp(target.name, XT_ERROR_TARGET) == 0)
			r = ruleset_add_chain(ruleset, &(struct chain){ table.id + entry.end },
					      NULL);
		else if (hook_at(&table, info->underflow, at) < 0)
			r = ruleset->n_chains > others ? add_rule(&table, &entry, &target)
						       : -EBADMSG;
	}
	ruleset_sort(ruleset);
	return r;
}
