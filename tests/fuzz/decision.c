/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whatever the facts, a connection is switched only where nothing speaks against it. */
#include "fuzz.h"
#include "net/decide.h"

struct input {
	const uint8_t *data;
	size_t size;
};

static unsigned int take(struct input *input, unsigned int count)
{
	if (input->size == 0)
		return 0;
	input->size--;
	return *input->data++ % count;
}

static struct ip take_ip(struct input *input)
{
	int family = take(input, 2) ? AF_INET6 : AF_INET;
	uint8_t bytes[16] = { 0 };

	for (int i = 0; i < (family == AF_INET ? 4 : 16); i++)
		bytes[i] = take(input, 256);
	return ip_from_data(family, bytes);
}

static void take_facts(struct input *input, struct facts *facts)
{
	facts->destination = take_ip(input);
	facts->n_hops = take(input, HOPS_MAX + 1);
	for (struct hop *hop = facts->hops; hop < facts->hops + facts->n_hops; hop++) {
		hop->firewall = take(input, 2);
		hop->restricts = take(input, 2);
		hop->has_default = take(input, 2);
		hop->route = take(input, 4);
		hop->passage = take(input, 4);
		hop->on_link = take(input, 2);
		hop->is_gateway = take(input, 2);
		hop->next = take(input, 4);
	}
	facts->host.route = take(input, 4);
	facts->host.device = (int)take(input, 3);
	facts->host.on_link = take(input, 2);
	facts->host.ambiguous = take(input, 2);
	facts->host.multipath = take(input, 2);
	facts->host.has_detour = take(input, 2);
	facts->host.is_tunnel = take(input, 2);
	facts->stack.kind = take(input, 4);
	facts->stack.maps_gateway = take(input, 2);
	for (int i = 0; i < 2; i++)
		facts->stack.declines[i] = take(input, 2);
	facts->stack.n_special = take(input, 2);
	facts->stack.special[0] = take_ip(input);
}

static void require_open_way(const struct facts *facts)
{
	for (size_t i = 0;; i++) {
		const struct hop *hop = &facts->hops[i];

		require(i < facts->n_hops && hop->route == ROUTE_UNICAST);
		require(!hop->firewall && !hop->restricts);
		require(i == 0 || hop->passage >= PASSAGE_OPEN);
		if (hop->next == NEXT_STACK) {
			require(i == 0 || hop->passage == PASSAGE_MASQUERADED);
			require(!hop->is_gateway || !facts->stack.maps_gateway);
			require(!hop->on_link || facts->host.on_link);
			return;
		}
		require(hop->next == NEXT_NAMESPACE && !hop->on_link);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct facts facts = { 0 };
	const struct ip *to = &facts.destination;
	enum b4ns_reason reason;

	take_facts(&(struct input){ data, size }, &facts);
	reason = decide(&facts);
	require(b4ns_reason_name(reason));
	if (reason)
		return 0;
	require(!ip_is_any(to) && !ip_is_loopback(to) && !ip_is_link_local(to));
	require(!ip_is_v4(to) || (ip_data(to)[0] != 127 && ip_data(to)[0] >> 4 != 0xe));
	require_open_way(&facts);
	require(!facts.stack.declines[!ip_is_v4(to)]);
	require(!facts.stack.n_special || !ip_equal(&facts.stack.special[0], to));
	require(facts.host.device > 0 && !facts.host.ambiguous && facts.host.route != ROUTE_NONE);
	require(!facts.host.multipath && !facts.host.has_detour && !facts.host.is_tunnel);
	return 0;
}
