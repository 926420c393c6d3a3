/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What etcd's entries become.  The linker sends the table's calls to the library here. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/* It and cmocka each have a fail(). */
#undef fail
#include "table.h"

static struct json_object *redirects;
static char peers[256];
static unsigned int warnings;
static int library_result;
static struct notes notes;
static struct table *table;

int __wrap_b4ns_redirect_set(struct b4ns_ctx *ctx, const char *from, const char *targets,
			     unsigned int flags, struct b4ns_error *err);
int __wrap_b4ns_redirect_remove(struct b4ns_ctx *ctx, const char *from, struct b4ns_error *err);
int __wrap_b4ns_publish_set_peers(struct b4ns_ctx *ctx, const char *cidrs, struct b4ns_error *err);
int __wrap_b4ns_pods_set(struct b4ns_ctx *ctx, const char *pod, const char *contact,
			 struct b4ns_error *err);

int __wrap_b4ns_pods_set(struct b4ns_ctx *ctx, const char *pod, const char *contact,
			 struct b4ns_error *err)
{
	if (contact)
		json_set(redirects, pod, json_object_new_string(contact));
	else
		json_object_object_del(redirects, pod);
	return 0;
}

int __wrap_b4ns_redirect_set(struct b4ns_ctx *ctx, const char *from, const char *targets,
			     unsigned int flags, struct b4ns_error *err)
{
	assert_int_equal(flags, 0);
	if (library_result == 0)
		json_set(redirects, from, json_object_new_string(targets));
	return library_result;
}

int __wrap_b4ns_redirect_remove(struct b4ns_ctx *ctx, const char *from, struct b4ns_error *err)
{
	json_object_object_del(redirects, from);
	return 0;
}

int __wrap_b4ns_publish_set_peers(struct b4ns_ctx *ctx, const char *cidrs, struct b4ns_error *err)
{
	snprintf(peers, sizeof(peers), "%s", cidrs);
	return 0;
}

static void count_warning(void *userdata, int priority, const char *message)
{
	warnings += priority == LOG_WARNING;
}

static int set_up(void **state)
{
	struct ip node;

	layout_parse_ip("192.0.2.1", &node, NULL);
	notes = (struct notes){ count_warning, NULL, PTHREAD_MUTEX_INITIALIZER };
	table = table_new(NULL, &node, &notes);
	redirects = json_object_new_object();
	warnings = library_result = 0;
	return 0;
}

static int tear_down(void **state)
{
	table_free(table);
	json_object_put(redirects);
	return 0;
}

static void put(const char *key, const char *value, int64_t created)
{
	assert_int_equal(table_update(table, &(struct pair){ key, value, created }), 0);
	assert_int_equal(table_flush(table), library_result);
}

#define assert_leads(from, targets) \
	assert_string_equal(json_member_string(redirects, from) ?: "", targets)

static void the_newest_registration_of_an_address_counts(void **state)
{
	put("ports/10.0.0.2:80/new", "192.0.2.3:1", 9);
	put("ports/10.0.0.2:80/old", "192.0.2.2:1", 5);
	assert_leads("10.0.0.2:80", "192.0.2.3:1");
	assert_int_equal(warnings, 1);
	put("ports/10.0.0.2:80/new", NULL, 0);
	assert_leads("10.0.0.2:80", "192.0.2.2:1");
	put("ports/10.0.0.2:80/old", NULL, 0);
	assert_leads("10.0.0.2:80", "");
}

static void a_pod_goes_by_its_nodes_newest_entry_unless_two_nodes_have_it(void **state)
{
	put("pods/10.0.0.2/new", "192.0.2.2:1/b", 9);
	put("pods/10.0.0.2/old", "192.0.2.2:1/a", 5);
	assert_leads("10.0.0.2", "192.0.2.2:1/b");
	put("pods/10.0.0.2/new", "192.0.2.2:1/c", 9);
	assert_leads("10.0.0.2", "192.0.2.2:1/c");
	put("pods/10.0.0.2/rival", "192.0.2.3:1/d", 10);
	assert_leads("10.0.0.2", "");
	put("pods/10.0.0.2/new", NULL, 0);
	put("pods/10.0.0.2/old", NULL, 0);
	assert_leads("10.0.0.2", "192.0.2.3:1/d");
	put("pods/10.0.0.2/rival", NULL, 0);
	assert_int_equal(json_object_object_length(redirects), 0);
}

static void a_container_of_ours_keeps_its_address(void **state)
{
	struct ip *local = malloc(sizeof(*local));

	put("ports/10.0.0.2:80/x", "192.0.2.2:1", 1);
	layout_parse_ip("10.0.0.2", local, NULL);
	table_set_local(table, local, 1);
	put("ports/10.0.0.2:81/x", "192.0.2.2:2", 2);
	assert_int_equal(json_object_object_length(redirects), 0);

	table_set_local(table, malloc(sizeof(*local)), 0);
	table_flush(table);
	assert_leads("10.0.0.2:80", "192.0.2.2:1");
	assert_leads("10.0.0.2:81", "192.0.2.2:2");
}

static void our_own_ports_are_redirected_only_as_backends(void **state)
{
	put("services/10.96.0.1:80/a", "10.0.0.2:80", 1);
	put("ports/10.0.0.2:80/x", "192.0.2.1:8080", 2);
	assert_leads("10.0.0.2:80", "");
	assert_leads("10.96.0.1:80", "192.0.2.1:8080");
}

static void a_backend_is_left_out_while_its_container_is_gone(void **state)
{
	put("ports/10.0.0.2:80/x", "192.0.2.2:1", 1);
	put("services/10.96.0.1:80/a", "10.0.0.2:80", 2);
	put("services/10.96.0.1:80/b", "198.51.100.1:80", 3);
	put("ports/10.0.0.2:80/x", NULL, 0);
	assert_leads("10.96.0.1:80", "198.51.100.1:80");
	put("ports/10.0.0.2:80/y", "192.0.2.3:1", 4);
	assert_leads("10.96.0.1:80", "198.51.100.1:80,192.0.2.3:1");
}

static void a_reload_drops_what_etcd_no_longer_has(void **state)
{
	put("ports/10.0.0.2:80/x", "192.0.2.2:1", 1);
	put("ports/10.0.0.3:80/x", "192.0.2.3:1", 2);
	put("nodes/x", "192.0.2.2", 3);
	assert_string_equal(peers, "192.0.2.1,192.0.2.2");
	table_mark(table);
	put("ports/10.0.0.3:80/x", "192.0.2.3:1", 2);
	assert_leads("10.0.0.2:80", "192.0.2.2:1");
	table_sweep(table);
	table_flush(table);
	assert_leads("10.0.0.2:80", "");
	assert_leads("10.0.0.3:80", "192.0.2.3:1");
	assert_string_equal(peers, "192.0.2.1");
}

static void no_spelling_of_a_private_target_reaches_the_library(void **state)
{
	static const char *const values[] = {
		"127.9.9.9:1",
		"[::1]:1",
		"[::ffff:7f00:1]:1",
		"0.0.0.0:1",
		"[::]:1",
		"169.254.7.7:1",
		"[fe80::1]:1",
		"224.0.0.1:1",
		"unix:/x",
		"2130706433:1",
		"192.0.2.2:1,127.0.0.1:1",
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		put("ports/10.0.0.2:80/x", values[i], 1);
		put("services/10.96.0.1:80/x", values[i], 1);
	}
	put("nodes/x", "0.0.0.0/0", 1);
	assert_int_equal(json_object_object_length(redirects), 0);
	assert_false(table_has(table, "nodes/x"));
	assert_int_equal(warnings, 2 * ARRAY_SIZE(values) + 1);
}

static void warnings_are_limited(void **state)
{
	for (int i = 0; i < 1000; i++)
		put("junk", "", 1);
	assert_in_range(warnings, 10, 100);
}

static void a_change_outlasts_a_lack_of_memory(void **state)
{
	library_result = -ENOMEM;
	put("ports/10.0.0.2:80/x", "192.0.2.2:1", 1);
	library_result = 0;
	assert_int_equal(table_flush(table), 0);
	assert_leads("10.0.0.2:80", "192.0.2.2:1");
}

static void a_compacted_watch_ends(void **state)
{
	scoped_json message =
		json_tokener_parse("{\"result\":{\"canceled\":true,\"compact_revision\":\"3\"}}");

	assert_int_equal(store_watch_message(&(struct watch){ 0 }, message, NULL), -ESTALE);
}

#define TEST(claim) cmocka_unit_test_setup_teardown(claim, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_newest_registration_of_an_address_counts),
		TEST(a_container_of_ours_keeps_its_address),
		TEST(a_pod_goes_by_its_nodes_newest_entry_unless_two_nodes_have_it),
		TEST(our_own_ports_are_redirected_only_as_backends),
		TEST(a_backend_is_left_out_while_its_container_is_gone),
		TEST(a_reload_drops_what_etcd_no_longer_has),
		TEST(no_spelling_of_a_private_target_reaches_the_library),
		TEST(warnings_are_limited),
		TEST(a_change_outlasts_a_lack_of_memory),
		TEST(a_compacted_watch_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
