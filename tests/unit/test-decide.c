/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The decision, on facts that are made up. */
#include "net/decide.h"
#include "unit.h"

static struct ip ip(const char *text)
{
	struct ip parsed;

	assert_true(ip_parse(text, &parsed));
	return parsed;
}

static struct facts on_slirp(void)
{
	return (struct facts){
		.destination = ip("198.51.100.1"),
		.hops = { { .has_default = true, .route = ROUTE_UNICAST, .next = NEXT_STACK } },
		.n_hops = 1,
		.stack = { STACK_SLIRP, .maps_gateway = true },
		.host = { ROUTE_UNICAST, .device = 2 },
	};
}

static struct facts on_pasta(void)
{
	struct facts facts = on_slirp();

	facts.stack.kind = STACK_PASTA;
	return facts;
}

static struct facts on_bridge(void)
{
	struct facts facts = on_slirp();

	facts.hops[facts.n_hops++] = facts.hops[0];
	facts.hops[0].next = NEXT_NAMESPACE;
	facts.hops[1].passage = PASSAGE_MASQUERADED;
	return facts;
}

/* With @change made to the facts @f of @network, the reason is @expected. */
#define assert_decides(network, change, expected) \
	do { \
		struct facts f = network(); \
		change; \
		assert_string_equal(b4ns_reason_name(decide(&f)), \
				    b4ns_reason_name(B4NS_REASON_##expected)); \
	} while (0)

static void open_way_is_switched(void **state)
{
	assert_decides(on_slirp, , NONE);
	assert_decides(on_pasta, , NONE);
	assert_decides(on_bridge, , NONE);
	assert_decides(on_slirp, f.host.route = ROUTE_LOCAL, NONE);
}

static void address_that_depends_on_its_user_is_local(void **state)
{
	static const char *const local[] = {
		"0.0.0.0",
		"127.0.0.1",
		"127.255.255.255",
		"169.254.0.1",
		"224.0.0.1",
		"::",
		"::1",
		"fe80::1",
		"febf::1",
		"ff0e::1",
		"239.1.1.1",
		"255.255.255.255",
		"::ffff:127.0.0.1",
		"::ffff:0.0.0.0",
	};
	static const char *const routable[] = { "126.255.255.255", "128.0.0.0", "169.253.255.255",
						"223.255.255.255", "fd00::1",	"2001:db8::1" };

	for (size_t i = 0; i < LENGTH(local); i++)
		assert_decides(on_slirp, f.destination = ip(local[i]), LOCAL);
	for (size_t i = 0; i < LENGTH(routable); i++)
		assert_decides(on_slirp, f.destination = ip(routable[i]), NONE);
}

static void containers_own_route_comes_first(void **state)
{
	assert_decides(on_slirp, f.hops[0].route = ROUTE_LOCAL, LOCAL);
	assert_decides(on_slirp, f.hops[0].route = ROUTE_NONE, NO_ROUTE);
	assert_decides(on_slirp, f.hops[0].next = NEXT_ELSEWHERE, OTHER_DEVICE);
	assert_decides(on_slirp, f.hops[0].next = NEXT_NOTHING, NO_UPLINK);
	assert_decides(on_bridge, f.n_hops = 1, NO_UPLINK);
}

static void only_pasta_shares_a_link_with_the_host(void **state)
{
	assert_decides(on_pasta, f.hops[0].on_link = f.host.on_link = true, NONE);
	assert_decides(on_pasta, f.hops[0].on_link = true, ON_LINK);
	assert_decides(on_slirp, f.hops[0].on_link = f.host.on_link = true, ON_LINK);
	assert_decides(on_bridge, f.hops[0].on_link = f.host.on_link = true, ON_LINK);
	assert_decides(on_bridge, f.hops[1].on_link = true, OTHER_NETWORK);
}

static void address_that_the_stack_translates_stays(void **state)
{
	assert_decides(on_pasta, f.hops[0].is_gateway = true, ON_LINK);
	assert_decides(on_pasta, f.hops[0].is_gateway = true; f.stack.maps_gateway = false, NONE);
	assert_decides(on_pasta, f.stack.special[f.stack.n_special++] = f.destination,
		       UPLINK_OPTIONS);
	assert_decides(on_slirp, f.stack.declines[0] = true, UPLINK_OPTIONS);
	assert_decides(on_slirp, f.stack.declines[1] = true, NONE);
}

static void any_restriction_keeps_every_host_socket_out(void **state)
{
	assert_decides(on_slirp, f.hops[0].firewall = true, FIREWALL);
	assert_decides(on_bridge, f.hops[0].firewall = true, FIREWALL);
	assert_decides(on_slirp, f.hops[0].restricts = true, RESTRICTED);
	assert_decides(on_slirp, f.hops[0].has_default = false, RESTRICTED);
	assert_decides(on_pasta, f.hops[0].has_default = false, RESTRICTED);
	assert_decides(on_pasta, f.hops[0].has_default = false; f.host_lacks_default = true, NONE);
}

static void namespace_in_the_middle_must_pass_the_connection_on(void **state)
{
	assert_decides(on_bridge, f.hops[1].route = ROUTE_NONE, INTERNAL_NETWORK);
	assert_decides(on_bridge, f.hops[1].route = ROUTE_LOCAL, OTHER_NETWORK);
	assert_decides(on_bridge, f.hops[1].passage = PASSAGE_OPEN, INTERNAL_NETWORK);
	assert_decides(on_bridge, f.hops[1].passage = PASSAGE_CLOSED, FIREWALL);
	assert_decides(on_bridge, f.hops[1].passage = PASSAGE_UNSURE, FIREWALL);
	assert_decides(on_bridge, f.hops[1].firewall = true, FIREWALL);
	assert_decides(on_bridge, f.hops[1].restricts = true, RESTRICTED);
}

static void hosts_route_must_name_one_device(void **state)
{
	assert_decides(on_slirp, f.host.route = ROUTE_NONE, HOST_ROUTE);
	assert_decides(on_slirp, f.host.device = 0, HOST_ROUTE);
	assert_decides(on_slirp, f.host.ambiguous = true, HOST_ROUTE);
	assert_decides(on_slirp, f.host.multipath = true, HOST_ROUTE);
	assert_decides(on_slirp, f.host.has_detour = true, HOST_TUNNEL);
	assert_decides(on_slirp, f.host.is_tunnel = true, HOST_TUNNEL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(open_way_is_switched),
		cmocka_unit_test(address_that_depends_on_its_user_is_local),
		cmocka_unit_test(containers_own_route_comes_first),
		cmocka_unit_test(only_pasta_shares_a_link_with_the_host),
		cmocka_unit_test(address_that_the_stack_translates_stays),
		cmocka_unit_test(any_restriction_keeps_every_host_socket_out),
		cmocka_unit_test(namespace_in_the_middle_must_pass_the_connection_on),
		cmocka_unit_test(hosts_route_must_name_one_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
