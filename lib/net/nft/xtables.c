/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reducing the matches and targets of iptables to steps. Each has a structure of the kernel's API. */

#include "net/nft/program.h"

#include <linux/netfilter.h>
#include <linux/netfilter/xt_addrtype.h>
#include <linux/netfilter/xt_connmark.h>
#include <linux/netfilter/xt_conntrack.h>
#include <linux/netfilter/xt_iprange.h>
#include <linux/netfilter/xt_mark.h>
#include <linux/netfilter/xt_multiport.h>
#include <linux/netfilter/xt_state.h>
#include <linux/netfilter/xt_tcpudp.h>

/* Invalid, established, related and new, which nftables numbers alike. */
#define PLAIN_STATES 0xfU

#define ANY_REVISION (-1)

union info {
	struct xt_addrtype_info_v1 type;
	struct xt_conntrack_mtinfo2 conntrack; /* the next revision only adds to it */
	struct xt_state_info state;
	struct xt_mark_mtinfo1 mark; /* and that of a connection */
	struct xt_tcp tcp;
	struct xt_udp udp;
	struct xt_multiport_v1 ports;
	struct xt_iprange_mtinfo range;
	struct xt_mark_tginfo2 new_mark;
	struct xt_connmark_tginfo1 connmark;
	struct xt_connmark_tginfo2 shifted;
};

struct kind {
	const char *name;
	int revision;
	void (*read)(struct builder *rule, const union info *info, int family);
	enum action action;
};

static void test_any_bit(struct builder *rule, size_t offset, uint32_t bits, bool inverted)
{
	static const uint32_t none;

	rule_test(rule, operand_of(offset, sizeof(bits), &bits), &none, &none, !inverted);
}

static void test_ports(struct builder *rule, bool destination, const uint16_t range[2],
		       bool inverted)
{
	rule_test(rule, operand_of(PORT_AT(destination), 2, NULL), &(uint16_t){ htons(range[0]) },
		  &(uint16_t){ htons(range[1]) }, inverted);
}

static void on_addrtype(struct builder *rule, const union info *info, int family)
{
	const struct xt_addrtype_info_v1 *type = &info->type;

	if (type->flags & (XT_ADDRTYPE_LIMIT_IFACE_IN | XT_ADDRTYPE_LIMIT_IFACE_OUT)) {
		rule_doubt(rule);
		return;
	}
	if (type->source)
		test_any_bit(rule, offsetof(struct packet, address_type_bit[0]), type->source,
			     type->flags & XT_ADDRTYPE_INVERT_SOURCE);
	if (type->dest)
		test_any_bit(rule, offsetof(struct packet, address_type_bit[1]), type->dest,
			     type->flags & XT_ADDRTYPE_INVERT_DEST);
}

/* We follow no packet past DNAT, or one that is not tracked. */
static void on_conntrack(struct builder *rule, const union info *info, int family)
{
	const struct xt_conntrack_mtinfo2 *match = &info->conntrack;
	unsigned int open = match->match_flags & ~XT_CONNTRACK_STATE_ALIAS;

	if (open & XT_CONNTRACK_STATE && !(match->state_mask & XT_CONNTRACK_STATE_SNAT)) {
		test_any_bit(rule, offsetof(struct packet, state), match->state_mask & PLAIN_STATES,
			     match->invert_flags & XT_CONNTRACK_STATE);
		open &= ~XT_CONNTRACK_STATE;
	}
	if (open)
		rule_doubt(rule);
}

static void on_state(struct builder *rule, const union info *info, int family)
{
	test_any_bit(rule, offsetof(struct packet, state), info->state.statemask & PLAIN_STATES,
		     false);
}

static void on_mark(struct builder *rule, const union info *info, int family)
{
	rule_test(rule, operand_of(FIELD(marks.packet), &info->mark.mask), &info->mark.mark,
		  &info->mark.mark, info->mark.invert);
}

static void on_connmark(struct builder *rule, const union info *info, int family)
{
	rule_test(rule, operand_of(FIELD(marks.connection), &info->mark.mask), &info->mark.mark,
		  &info->mark.mark, info->mark.invert);
}

static void on_tcp(struct builder *rule, const union info *info, int family)
{
	const struct xt_tcp *tcp = &info->tcp;

	test_ports(rule, false, tcp->spts, tcp->invflags & XT_TCP_INV_SRCPT);
	test_ports(rule, true, tcp->dpts, tcp->invflags & XT_TCP_INV_DSTPT);
	rule_test(rule, operand_of(FIELD(transport[13]), &tcp->flg_mask), &tcp->flg_cmp,
		  &tcp->flg_cmp, tcp->invflags & XT_TCP_INV_FLAGS);
	if (tcp->option)
		rule_doubt(rule);
}

static void on_udp(struct builder *rule, const union info *info, int family)
{
	test_ports(rule, false, info->udp.spts, info->udp.invflags & XT_UDP_INV_SRCPT);
	test_ports(rule, true, info->udp.dpts, info->udp.invflags & XT_UDP_INV_DSTPT);
}

/* It becomes a set of pairs of ports, so that "either port" needs nothing more. */
static void on_multiport(struct builder *rule, const union info *info, int family)
{
	const struct xt_multiport_v1 *list = &info->ports;
	struct set *set = ruleset_add_set(rule->ruleset, 0, 8);
	size_t count = MIN(list->count, XT_MULTI_PORTS);
	int r = set ? 0 : -ENOMEM;

	for (size_t i = 0; i < count && r == 0; i++) {
		uint16_t first = list->ports[i];

		i += list->pflags[i] && i + 1 < count;
		for (int side = 0; side < 2 && r == 0; side++) {
			uint16_t low[4] = { 0 }, high[4] = { UINT16_MAX, 0, UINT16_MAX };

			low[2 * side] = htons(first);
			high[2 * side] = htons(list->ports[i]);
			if (list->flags != (side ? XT_MULTIPORT_SOURCE : XT_MULTIPORT_DESTINATION))
				r = set_add(set, low, high);
		}
	}
	if (r != 0) {
		rule->error = r;
		return;
	}
	set->overlaps = true;
	set_finish(set, true);
	for (int side = 0; side < 2; side++)
		rule_add(rule,
			 &(struct step){ STEP_KEY, .operand = operand_of(PORT_AT(side), 2, NULL) });
	rule_add(rule,
		 &(struct step){ STEP_LOOKUP, list->invert, .set = rule->ruleset->n_sets - 1 });
}

static void on_iprange(struct builder *rule, const union info *info, int family)
{
	const struct xt_iprange_mtinfo *range = &info->range;
	bool v4 = family == NFPROTO_IPV4;

	if (range->flags & IPRANGE_SRC)
		rule_test(rule, operand_of(address_at(v4, false), v4 ? 4 : 16, NULL),
			  &range->src_min, &range->src_max, range->flags & IPRANGE_SRC_INV);
	if (range->flags & IPRANGE_DST)
		rule_test(rule, operand_of(address_at(v4, true), v4 ? 4 : 16, NULL),
			  &range->dst_min, &range->dst_max, range->flags & IPRANGE_DST_INV);
}

/* The mark at @at loses @cleared, and is XORed with @flipped and with @copied of the other mark. */
static void change_mark(struct builder *rule, size_t at, uint32_t cleared, uint32_t flipped,
			uint32_t copied)
{
	struct step step = { STEP_MARK, .at = at, .keep = ~cleared };

	step.operand = operand_of(sizeof(uint32_t) - at, sizeof(copied), &copied);
	memcpy(step.operand.flip, &flipped, sizeof(flipped));
	rule_add(rule, &step);
}

static void on_set_mark(struct builder *rule, const union info *info, int family)
{
	change_mark(rule, offsetof(struct marks, packet), info->new_mark.mask, info->new_mark.mark,
		    0);
}

static void on_set_connmark(struct builder *rule, const union info *info, int family)
{
	const struct xt_connmark_tginfo1 *how = &info->connmark;

	if (how->mode == XT_CONNMARK_RESTORE)
		change_mark(rule, offsetof(struct marks, packet), how->nfmask, 0, how->ctmask);
	else
		change_mark(rule, offsetof(struct marks, connection), how->ctmask,
			    how->mode == XT_CONNMARK_SET ? how->ctmark : 0,
			    how->mode == XT_CONNMARK_SET ? 0 : how->nfmask);
}

static void on_shift_connmark(struct builder *rule, const union info *info, int family)
{
	union info plain = *info;

	plain.connmark.mode = info->shifted.mode;
	if (info->shifted.shift_bits)
		rule_act(rule, ACTION_DIVERT);
	else
		on_set_connmark(rule, &plain, family);
}

static const struct kind matches[] = {
	{ "comment", ANY_REVISION },
	{ "tcp", 0, on_tcp },
	{ "udp", 0, on_udp },
	{ "conntrack", 2, on_conntrack },
	{ "conntrack", 3, on_conntrack },
	{ "state", 0, on_state },
	{ "addrtype", 1, on_addrtype },
	{ "mark", 1, on_mark },
	{ "connmark", 1, on_connmark },
	{ "multiport", 1, on_multiport },
	{ "iprange", 1, on_iprange },
};

static const struct kind targets[] = {
	{ "MASQUERADE", ANY_REVISION, .action = ACTION_MASQUERADE },
	{ "SNAT", ANY_REVISION, .action = ACTION_MASQUERADE },
	{ "REJECT", ANY_REVISION, .action = ACTION_DROP },
	{ "MARK", 2, on_set_mark },
	{ "CONNMARK", 1, on_set_connmark },
	{ "CONNMARK", 2, on_shift_connmark },
	{ "LOG", ANY_REVISION },
	{ "NFLOG", ANY_REVISION },
	{ "TRACE", ANY_REVISION },
	{ "TCPMSS", ANY_REVISION },
	{ "CHECKSUM", ANY_REVISION },
};

static bool read_known(struct builder *rule, const struct extension *extension,
		       const struct kind *kinds, size_t count)
{
	for (const struct kind *kind = kinds; kind < kinds + count; kind++) {
		union info info;

		if (strcmp(kind->name, extension->name) != 0 ||
		    (kind->revision != ANY_REVISION && kind->revision != extension->revision))
			continue;
		memset(&info, 0, sizeof(info));
		if (extension->info)
			memcpy(&info, extension->info, MIN(extension->size, sizeof(info)));
		if (kind->read)
			kind->read(rule, &info, extension->family);
		if (kind->action != ACTION_CONTINUE)
			rule_act(rule, kind->action);
		return true;
	}
	return false;
}

void rule_read_match(struct builder *rule, const struct extension *match)
{
	if (!read_known(rule, match, matches, ARRAY_SIZE(matches)))
		rule_doubt(rule);
}

void rule_read_target(struct builder *rule, const struct extension *target)
{
	if (!read_known(rule, target, targets, ARRAY_SIZE(targets)))
		rule_act(rule, ACTION_DIVERT);
}
