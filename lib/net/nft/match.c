/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tests on a packet of which only some bits are known. */

#include "net/nft/program.h"

#include <linux/netfilter.h>

struct reading operand_read(const struct operand *operand, const struct sighting *packet)
{
	const uint8_t *value = (const uint8_t *)&packet->value + operand->offset;
	const uint8_t *known = (const uint8_t *)&packet->known + operand->offset;
	struct reading reading = { operand };

	for (size_t i = 0; i < operand->size; i++) {
		uint8_t open = operand->mask[i] & ~known[i];

		reading.least[i] = ((value[i] & operand->mask[i]) ^ operand->flip[i]) & ~open;
		reading.most[i] = reading.least[i] | open;
	}
	return reading;
}

/* Engines isolate their networks from each other by address. That keeps nobody from the outside. */
static bool holds_no_stranger(const struct operand *operand, const struct sighting *packet,
			      const uint8_t *low, const uint8_t *high)
{
	int family = packet->value.family == NFPROTO_IPV4 ? AF_INET : AF_INET6;
	uint8_t lowest[VALUE_MAX] = { 0 }, highest[VALUE_MAX];
	struct ip first, last;

	if (operand->offset != packet->stranger)
		return false;
	memset(highest, 0xff, sizeof(highest));
	for (size_t i = 0; i < operand->size; i++) {
		if (operand->flip[i])
			return false;
		lowest[i] = low[i];
		highest[i] = high[i] | ~operand->mask[i];
	}
	first = ip_from_data(family, lowest);
	last = ip_from_data(family, highest);
	return routes_keep_inside(packet->routes, packet->outside->index, &first, &last);
}

enum match reading_within(const struct reading *reading, const struct sighting *packet,
			  const uint8_t *low, const uint8_t *high)
{
	size_t size = reading->operand->size;

	if (memcmp(reading->most, low, size) < 0 || memcmp(reading->least, high, size) > 0)
		return NO;
	if (memcmp(reading->least, low, size) >= 0 && memcmp(reading->most, high, size) <= 0)
		return YES;
	/* One bit that is known to differ rules out a single value. */
	if (memcmp(low, high, size) == 0)
		for (size_t i = 0; i < size; i++)
			if ((low[i] | reading->least[i]) != (low[i] & reading->most[i]))
				return NO;
	return holds_no_stranger(reading->operand, packet, low, high) ? NO : MAYBE;
}

static enum match match_element(const struct set *set, const struct element *element,
				const struct reading *parts, size_t n_parts,
				const struct sighting *packet)
{
	const uint8_t *key = element->keys;
	enum match match = YES;

	for (size_t i = 0; i < n_parts && match != NO; i++) {
		enum match one = reading_within(&parts[i], packet, key, key + set->key_size);

		match = MIN(match, one);
		key += roundup(parts[i].operand->size, 4);
	}
	return match;
}

/* The first element whose highest key is not below the lowest that @part can be. */
static size_t first_candidate(const struct set *set, const struct reading *part)
{
	size_t from = 0, to = set->overlaps ? 0 : set->n_elements;

	while (from < to) {
		size_t middle = from + (to - from) / 2;

		if (memcmp(element_at(set, middle)->keys + set->key_size, part->least,
			   part->operand->size) < 0)
			from = middle + 1;
		else
			to = middle;
	}
	return from;
}

enum match set_look_up(const struct set *set, const struct reading *parts, size_t n_parts,
		       const struct sighting *packet, element_fn fn, void *userdata)
{
	enum match found = NO;

	if (set->unknown) {
		fn(userdata, &(struct verdict){ ACTION_DIVERT });
		return MAYBE;
	}
	for (size_t i = first_candidate(set, parts); i < set->n_elements && found != YES; i++) {
		const struct element *element = element_at(set, i);
		enum match match;

		if (memcmp(element->keys, parts->most, parts->operand->size) > 0)
			break;
		match = match_element(set, element, parts, n_parts, packet);
		if (match != NO)
			fn(userdata, &element->verdict);
		found = MAX(found, match);
	}
	if (found == YES || !set->has_default)
		return found;
	fn(userdata, &set->fallback);
	return YES;
}
