/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/subnets.h"

#include "base/text.h"

/* IPv4 sorts first, so that an IPv6 prefix such as ::/0 never spans it. */
static int compare_ips(const struct ip *a, const struct ip *b)
{
	return ip_is_v4(b) - ip_is_v4(a) ?: memcmp(a, b, sizeof(*a));
}

static int compare_prefixes(const void *left, const void *right)
{
	const struct prefix *a = left, *b = right;

	return compare_ips(&a->ip, &b->ip) ?: a->length - b->length;
}

static int compare_to_prefix(const void *ip, const void *prefix)
{
	if (prefix_contains(prefix, ip))
		return 0;
	return compare_ips(ip, &((const struct prefix *)prefix)->ip);
}

static void clear_host_bits(struct prefix *prefix)
{
	for (unsigned int bit = prefix->length; bit < 128; bit++)
		prefix->ip.bytes[bit / 8] &= ~(0x80U >> bit % 8);
}

static size_t drop_covered(struct prefix *prefixes, size_t count)
{
	size_t kept = 0;

	qsort(prefixes, count, sizeof(*prefixes), compare_prefixes);
	for (size_t i = 0; i < count; i++)
		if (kept == 0 || !prefix_contains(&prefixes[kept - 1], &prefixes[i].ip))
			prefixes[kept++] = prefixes[i];
	return kept;
}

int subnets_add(struct subnets *subnets, const char *text, struct b4ns_error *err)
{
	size_t count = subnets->count, room = MIN(count + strlen(text) / 2 + 1, SUBNETS_MAX);
	scoped_free struct prefix *all = calloc(room, sizeof(*all));
	scoped_free char *copy = strdup(text);
	char *rest = copy;
	const char *word;

	if (!all || !copy)
		return error_from_code(err, -ENOMEM);
	if (count > 0)
		memcpy(all, subnets->prefixes, count * sizeof(*all));
	while ((word = strsep(&rest, ", \t\r\n"))) {
		if (!*word)
			continue;
		if (count == room)
			return error_set(err, -E2BIG, "more than %d subnets", SUBNETS_MAX);
		if (!prefix_parse(word, &all[count]))
			return error_set(err, -EINVAL,
					 "'%.80s' is not a subnet, such as 10.0.0.0/8 or fd00::/64",
					 word);
		clear_host_bits(&all[count++]);
	}
	free(subnets->prefixes);
	subnets->count = drop_covered(all, count);
	subnets->prefixes = all;
	all = NULL;
	return 0;
}

bool subnets_contain(const struct subnets *subnets, const struct ip *ip)
{
	return subnets->count > 0 && bsearch(ip, subnets->prefixes, subnets->count,
					     sizeof(*subnets->prefixes), compare_to_prefix);
}

int subnets_copy(struct subnets *to, const struct subnets *from)
{
	subnets_clear(to);
	if (from->count == 0)
		return 0;
	to->prefixes = calloc(from->count, sizeof(*to->prefixes));
	if (!to->prefixes)
		return -ENOMEM;
	memcpy(to->prefixes, from->prefixes, from->count * sizeof(*to->prefixes));
	to->count = from->count;
	return 0;
}

void subnets_clear(struct subnets *subnets)
{
	free(subnets->prefixes);
	*subnets = (struct subnets){ 0 };
}
