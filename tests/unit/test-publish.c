/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The publish map, as an embedder that keeps a copy of it sees it. */
#include <arpa/inet.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "host.h"
#include "unit.h"

static struct b4ns_ctx *ctx;
static struct b4ns_container *web;
static struct b4ns_error err;

static int set_up(void **state)
{
	return b4ns_ctx_new(&ctx, NULL) ?: b4ns_container_new(ctx, "web", 0, &web);
}

static int tear_down(void **state)
{
	b4ns_container_free(web);
	b4ns_ctx_free(ctx);
	return 0;
}

static int describe(void *text, const struct b4ns_port *port)
{
	sprintf(strchr(text, '\0'), "%c%s ",
		port->flags & B4NS_PORT_REMOVED ? '-'
		: port->owner			? '+'
						: '?',
		port->spec);
	return 0;
}

static const char *changes(void)
{
	static char text[1024];

	text[0] = '\0';
	assert_int_equal(b4ns_publish_take_changes(ctx, describe, text), 0);
	return text;
}

static void each_change_is_told_once(void **state)
{
	assert_int_equal(b4ns_publish_add(ctx, NULL, "127.0.0.1:8080-8081:80", NULL), 0);
	assert_int_equal(b4ns_publish_remove(ctx, NULL, "8081:80", NULL), 0);
	assert_string_equal(changes(), "?127.0.0.1:8080:80/tcp ");
	assert_string_equal(changes(), "");
	assert_int_equal(b4ns_publish_assign(ctx, web, "8080:80", NULL), 0);
	assert_string_equal(changes(), "+127.0.0.1:8080:80/tcp ");
	assert_int_equal(b4ns_publish_remove(ctx, web, "8080:80", NULL), 0);
	/* The port is free before its removal has been taken. */
	assert_int_equal(b4ns_publish_add(ctx, web, "127.0.0.1:8080:81", NULL), 0);
	assert_string_equal(changes(), "-127.0.0.1:8080:80/tcp +127.0.0.1:8080:81/tcp ");
}

static int save(void *userdata, const struct b4ns_port *port)
{
	*(struct b4ns_port *)userdata =
		(struct b4ns_port){ .flags = port->flags, .fd = dup(port->fd), .id = port->id };
	return 0;
}

static void restored_port_keeps_its_socket_and_id(void **state)
{
	struct b4ns_port saved, again;

	assert_int_equal(b4ns_publish_add(ctx, NULL, "127.0.0.1:8080:80/udp", NULL), 0);
	b4ns_publish_take_changes(ctx, save, &saved);
	tear_down(state);
	assert_int_equal(set_up(state), 0);
	saved.spec = "127.0.0.1:8080:80/udp";
	saved.owner = web;
	assert_int_equal(b4ns_publish_restore(ctx, &saved, NULL), 0);
	close(saved.fd);
	assert_string_equal(changes(), "");
	b4ns_publish_foreach(ctx, web, save, &again);
	close(again.fd);
	assert_int_equal(again.id, saved.id);
	assert_int_equal(again.flags, B4NS_PORT_SHARED);

	assert_int_equal(b4ns_publish_remove(ctx, NULL, saved.spec, NULL), 0);
	assert_string_equal(changes(), "-127.0.0.1:8080:80/udp ");
	saved.fd = -1;
	assert_int_equal(b4ns_publish_restore(ctx, &saved, NULL), 0);
	assert_string_equal(changes(), "+127.0.0.1:8080:80/udp ");
}

static void clearing_a_container_leaves_it_the_shared_ports(void **state)
{
	assert_int_equal(b4ns_publish_add(ctx, web, "127.0.0.1:8080:80", NULL), 0);
	assert_int_equal(b4ns_publish_add(ctx, NULL, "127.0.0.1:8081:81", NULL), 0);
	assert_int_equal(b4ns_publish_assign(ctx, web, "8081:81", NULL), 0);
	changes();
	b4ns_publish_clear(ctx, web);
	assert_string_equal(changes(), "-127.0.0.1:8080:80/tcp ");
	b4ns_publish_clear(ctx, NULL);
	assert_string_equal(changes(), "-127.0.0.1:8081:81/tcp ");
}

static void ensure_adds_only_what_is_missing(void **state)
{
	assert_int_equal(b4ns_publish_add(ctx, web, "127.0.0.1:8081:81,9", NULL), 0);
	changes();
	assert_int_equal(b4ns_publish_ensure(ctx, web, "127.0.0.1:8080-8082:80-82,9", NULL), 0);
	assert_string_equal(changes(), "+127.0.0.1:8080:80/tcp +127.0.0.1:8082:82/tcp ");
	assert_int_equal(b4ns_publish_ensure(ctx, web, "8081:81", NULL), -EADDRINUSE);
	assert_int_equal(b4ns_publish_ensure(ctx, NULL, "127.0.0.1:8081:81", NULL), -EADDRINUSE);
}

static void port_by_numbers_returns_the_one_that_was_picked(void **state)
{
	int port = b4ns_publish_add_port(ctx, web, IPPROTO_UDP, "::1", 0, 53, NULL);
	char expected[64];

	sprintf(expected, "+[::1]:%d:53/udp ", port);
	assert_string_equal(changes(), expected);
	assert_int_equal(b4ns_publish_add_port(ctx, web, IPPROTO_TCP, NULL, 8080, 80, NULL), 8080);
	assert_int_equal(b4ns_publish_add_port(ctx, web, IPPROTO_TCP, NULL, 65536, 80, NULL),
			 -EINVAL);
	assert_int_equal(b4ns_publish_add_port(ctx, web, IPPROTO_SCTP, NULL, 8081, 80, NULL),
			 -EINVAL);
}

static void port_that_we_hold_is_not_blamed_on_another_program(void **state)
{
	assert_int_equal(b4ns_publish_add(ctx, web, "8080:80,127.0.0.1:8080:81", &err),
			 -EADDRINUSE);
	assert_string_equal(err.message, "host port 8080/tcp is given twice");
	assert_int_equal(b4ns_publish_add(ctx, web, "8080:80", NULL), 0);
	assert_int_equal(b4ns_publish_add(ctx, NULL, "8080:81", &err), -EADDRINUSE);
	assert_contains(err.message, "published for a container's port 80");
}

static void group_is_no_host_address(void **state)
{
	assert_int_equal(b4ns_publish_check("224.0.0.1:8080:80/udp", &err), -EINVAL);
	assert_contains(err.message, "multicast");
	assert_int_equal(b4ns_publish_check("[ff02::1]:8080:80", NULL), -EINVAL);
	assert_int_equal(b4ns_publish_check("255.255.255.255:8080:80", NULL), -EINVAL);
}

static void *remove_first_two(void *unused)
{
	b4ns_publish_remove(ctx, web, "8080-8081:80", NULL);
	return NULL;
}

static int wait_for_another_thread(void *text, const struct b4ns_port *port)
{
	pthread_t thread;

	pthread_create(&thread, NULL, remove_first_two, NULL);
	return pthread_timedjoin_np(thread, NULL, &(struct timespec){ time(NULL) + 30 })
		       ?: describe(text, port);
}

static void callback_that_blocks_holds_up_no_other_thread(void **state)
{
	char text[256] = "";

	assert_int_equal(b4ns_publish_add(ctx, web, "127.0.0.1:8080-8082:80", NULL), 0);
	assert_int_equal(b4ns_publish_foreach(ctx, NULL, wait_for_another_thread, text), 0);
	assert_string_equal(text, "+127.0.0.1:8080:80/tcp +127.0.0.1:8082:80/tcp ");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_change_is_told_once),
		TEST(restored_port_keeps_its_socket_and_id),
		TEST(clearing_a_container_leaves_it_the_shared_ports),
		TEST(ensure_adds_only_what_is_missing),
		TEST(port_by_numbers_returns_the_one_that_was_picked),
		TEST(port_that_we_hold_is_not_blamed_on_another_program),
		TEST(group_is_no_host_address),
		TEST(callback_that_blocks_holds_up_no_other_thread),
	};

	test_host_enter();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
