/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Prefixes, and sets of them. */
#include "base/subnets.h"
#include "unit.h"

static void set_of_subnets_agrees_with_a_plain_search(void **state)
{
	unsigned int seed = 1;

	for (int round = 0; round < 200; round++) {
		struct subnets set = { 0 };
		struct prefix list[12];
		char text[32];

		for (size_t i = 0; i < LENGTH(list); i++) {
			snprintf(text, sizeof(text), "10.0.0.%d/%d", rand_r(&seed) % 256,
				 26 + rand_r(&seed) % 7);
			assert_true(prefix_parse(text, &list[i]));
			assert_int_equal(subnets_add(&set, text, NULL), 0);
		}
		for (int last = 0; last < 256; last++) {
			struct ip probe = ip_from_data(AF_INET, (uint8_t[]){ 10, 0, 0, last });
			bool listed = false;

			for (size_t i = 0; i < LENGTH(list); i++)
				listed |= prefix_contains(&list[i], &probe);
			assert_int_equal(subnets_contain(&set, &probe), listed);
		}
		subnets_clear(&set);
	}
}

static void prefix_ends_at_its_length(void **state)
{
	static const char *const cases[][3] = {
		{ "10.0.0.0/9", "10.127.255.255", "10.128.0.0" },
		{ "0.0.0.0/0", "255.255.255.255", "2001:db8::1" },
		{ "2001:db8::/33", "2001:db8:7fff::", "2001:db8:8000::" },
		{ "192.0.2.1", "::ffff:192.0.2.1", "192.0.2.0" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct ip inside, outside;
		struct prefix prefix;

		assert_true(ip_parse(cases[i][1], &inside) && ip_parse(cases[i][2], &outside));
		assert_true(prefix_parse(cases[i][0], &prefix));
		assert_true(prefix_contains(&prefix, &inside));
		assert_false(prefix_contains(&prefix, &outside));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(set_of_subnets_agrees_with_a_plain_search),
		cmocka_unit_test(prefix_ends_at_its_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
