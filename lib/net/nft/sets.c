/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets and verdict maps, as sorted ranges of keys. */

#include "net/nft/program.h"

#include <endian.h>
#include <linux/netfilter/nf_tables.h>

#define ELEMENTS_MAX 250000

struct element_reader {
	struct set *set;
	uint64_t table;
	struct ruleset *ruleset;
	int error;
};

struct set *ruleset_add_set(struct ruleset *ruleset, uint64_t id, size_t key_size)
{
	struct set *set = ARRAY_APPEND(ruleset->sets, ruleset->n_sets);

	if (set)
		*set = (struct set){ id, MIN(key_size, KEY_MAX), .unknown = key_size > KEY_MAX };
	return set;
}

int set_add(struct set *set, const void *low, const void *high)
{
	struct element *element = array_append(&set->elements, &set->n_elements, element_size(set));

	if (!element)
		return -ENOMEM;
	memcpy(element->keys, low, set->key_size);
	memcpy(element->keys + set->key_size, high, set->key_size);
	return 0;
}

static void note_expiry(struct ruleset *ruleset, const struct nlattr *attribute)
{
	const void *data = attribute_data(attribute, sizeof(uint64_t));
	uint64_t left;
	int64_t when;

	if (!data)
		return;
	memcpy(&left, data, sizeof(left));
	/* A large set of bans would otherwise be read again all the time. */
	when = time_now() + (int64_t)MIN(be64toh(left), INT32_MAX) * MSEC + SEC / 4;
	ruleset->expiry = MIN(ruleset->expiry ?: when, when);
}

/* An element may have a counter of its own, but also a quota or rate limit that vetoes its match. */
static bool may_veto(const struct attributes *a)
{
	struct attributes expression;

	attributes_of_nest(&expression, a->of[NFTA_SET_ELEM_EXPR]);
	return a->of[NFTA_SET_ELEM_EXPRESSIONS] ||
	       (a->of[NFTA_SET_ELEM_EXPR] &&
		strcmp(attribute_string(expression.of[NFTA_EXPR_NAME]), "counter") != 0);
}

static int read_element(const struct nlattr *nest, void *userdata)
{
	uint8_t low[KEY_MAX] = { 0 }, high[KEY_MAX] = { 0 };
	struct element_reader *reader = userdata;
	struct set *set = reader->set;
	struct element *element;
	struct verdict verdict;
	struct attributes a;
	uint32_t flags;
	bool has_end;

	attributes_of_nest(&a, nest);
	flags = attribute_number(a.of[NFTA_SET_ELEM_FLAGS]);
	verdict = data_read_verdict(a.of[NFTA_SET_ELEM_DATA], reader->table);
	note_expiry(reader->ruleset, a.of[NFTA_SET_ELEM_EXPIRATION]);
	set->unknown |= may_veto(&a) || reader->ruleset->n_elements++ >= ELEMENTS_MAX;
	if (flags & NFT_SET_ELEM_CATCHALL) {
		set->has_default = true;
		set->fallback = verdict;
		return MNL_CB_OK;
	}
	set->unknown |= !data_read_value(a.of[NFTA_SET_ELEM_KEY], low, sizeof(low));
	if (set->unknown)
		return MNL_CB_STOP;
	has_end = data_read_value(a.of[NFTA_SET_ELEM_KEY_END], high, sizeof(high));
	set->overlaps |= has_end;
	reader->error = set_add(set, low, has_end ? high : low);
	if (reader->error)
		return MNL_CB_STOP;
	element = element_at(set, set->n_elements - 1);
	element->verdict = verdict;
	element->ends_interval = flags & NFT_SET_ELEM_INTERVAL_END;
	return MNL_CB_OK;
}

int set_read_elements(struct set *set, uint64_t table, const struct nlattr *list,
		      struct ruleset *ruleset)
{
	struct element_reader reader = { set, table, ruleset };

	if (list)
		mnl_attr_parse_nested(list, read_element, &reader);
	return reader.error;
}

static int compare_elements(const void *left, const void *right, void *set)
{
	const struct element *a = left, *b = right;

	return memcmp(a->keys, b->keys, ((struct set *)set)->key_size)
		       ?: b->ends_interval - a->ends_interval;
}

/* An interval comes as two elements: its first key, and the key after its last, if there is one. */
static void join_intervals(struct set *set)
{
	size_t size = set->key_size, kept = 0;

	for (size_t i = 0; i < set->n_elements; i++) {
		struct element *element = element_at(set, i);
		uint8_t *high = element->keys + size;

		if (element->ends_interval)
			continue;
		memset(high, 0, size);
		if (i + 1 < set->n_elements)
			memcpy(high, element_at(set, i + 1)->keys, size);
		for (size_t at = size; at > 0 && high[at - 1]-- == 0; at--)
			continue;
		memmove(element_at(set, kept++), element, element_size(set));
	}
	set->n_elements = kept;
}

void set_finish(struct set *set, bool has_intervals)
{
	if (set->n_elements > 0)
		qsort_r(set->elements, set->n_elements, element_size(set), compare_elements, set);
	/* Intervals of keys with several parts come whole. */
	if (has_intervals && !set->overlaps)
		join_intervals(set);
}
