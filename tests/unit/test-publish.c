/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The publish map: what goes into it, and what an embedder that keeps a copy of it sees. */
#include <arpa/inet.h>
#include <pthread.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "context.h"
#include "host.h"

static int occupy(int port)
{
	struct sockaddr_in any = { AF_INET, htons(port) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(bind(fd, (struct sockaddr *)&any, sizeof(any)), 0);
	assert_int_equal(listen(fd, 1), 0);
	return fd;
}

static void each_form_of_port_is_published_as_written(void **state)
{
	static const char *const cases[][2] = {
		{ "8080:80", "0.0.0.0:8080:80/tcp [::]:8080:80/tcp" },
		{ "127.0.0.1:8080:80/UDP", "127.0.0.1:8080:80/udp" },
		{ "[::1]:8080:80/Tcp", "[::1]:8080:80/tcp" },
		{ "[2001:DB8::1]:8080:80", "[2001:db8::1]:8080:80/tcp" },
		{ "192.0.2.1:8080-8081:90-91", "192.0.2.1:8080:90/tcp 192.0.2.1:8081:91/tcp" },
		{ " 127.0.0.1:8080:80 , 127.0.0.1:8081:80\r\n",
		  "127.0.0.1:8080:80/tcp 127.0.0.1:8081:80/tcp" },
		{ "127.0.0.1:65535:65535", "127.0.0.1:65535:65535/tcp" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		if (b4ns_publish_add(ctx, container, cases[i][0], &error) < 0)
			fail_msg("%s: %s", cases[i][0], error.message);
		assert_string_equal(ports_of(container), cases[i][1]);
		assert_int_equal(b4ns_publish_remove(ctx, container, cases[i][0], NULL), 0);
		assert_string_equal(ports_of(NULL), "");
	}
}

static void host_port_may_be_left_out(void **state)
{
	static const char *const specs[] = { "80",    ":80", "127.0.0.1::80", "[::1]::80/udp",
					     "80-82", "0:80" };

	for (size_t i = 0; i < LENGTH(specs); i++)
		if (b4ns_publish_add(ctx, container, specs[i], &error) < 0)
			fail_msg("%s: %s", specs[i], error.message);
	assert_null(strstr(ports_of(container), ":0:"));
}

static void malformed_port_is_named_in_one_line(void **state)
{
	static const char *const specs[] = {
		"http",		"8080:",	   "8080:0",	      "65536:80",
		"8080:65536",	"-1:80",	   "8080:80/sctp",    "8080:80/",
		"8080:80/tcpx", "9-8:9-8",	   "1.2.3:8080:80",   "::1:8080:80",
		"[::1:8080:80", "[::1]8080:80",	   "8080-8081:80-82", "0x50",
		"80x",		"localhost:80:80", "1:2:3:4",	      "4294967376",
	};

	for (size_t i = 0; i < LENGTH(specs); i++) {
		if (b4ns_publish_check(specs[i], &error) != -EINVAL)
			fail_msg("%s was accepted", specs[i]);
		assert_contains(error.message, specs[i]);
		assert_int_equal(b4ns_publish_add(ctx, container, specs[i], NULL), -EINVAL);
	}
	assert_int_equal(b4ns_publish_check("", &error), -EINVAL);
	assert_int_equal(b4ns_publish_check("80\n\033[2Jx:", &error), -EINVAL);
	assert_null(strpbrk(error.message, "\n\033"));
}

static void port_that_cannot_be_had_is_named_and_nothing_is_published(void **state)
{
	int rival = occupy(8081);

	assert_int_equal(b4ns_publish_add(ctx, container, "8080-8082:80-82", &error), -EADDRINUSE);
	assert_contains(error.message, "8081");
	assert_int_equal(b4ns_publish_add(ctx, container, "8080:80,443:443", &error), -EACCES);
	assert_contains(error.message, "443");
	assert_contains(error.message, "ip_unprivileged_port_start");
	assert_int_equal(b4ns_publish_add(ctx, container, "192.0.2.2:8080:80", &error),
			 -EADDRNOTAVAIL);
	assert_contains(error.message, "192.0.2.2");
	assert_string_equal(ports_of(NULL), "");
	close(occupy(8080));
	close(rival);
}

static void range_beyond_the_descriptor_limit_names_that_limit(void **state)
{
	struct rlimit usual;
	int result;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 256, usual.rlim_max }), 0);
	result = b4ns_publish_add(ctx, container, "10000-19999:10000-19999", &error);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
	assert_int_equal(result, -EMFILE);
	assert_contains(error.message, "ulimit");
	assert_string_equal(ports_of(NULL), "");
}

static void port_belongs_to_one_container_at_a_time(void **state)
{
	struct b4ns_container *other;

	assert_int_equal(b4ns_container_new(ctx, "other", 0, &other), 0);
	assert_int_equal(b4ns_publish_add(ctx, other, "8080:80", NULL), 0);
	assert_int_equal(b4ns_publish_add(ctx, container, "8080:80", NULL), -EADDRINUSE);
	assert_int_equal(b4ns_publish_add(ctx, container, "127.0.0.1:8080:80", NULL), -EADDRINUSE);
	assert_int_equal(b4ns_publish_remove(ctx, container, "8080:80", NULL), -ENOENT);
	assert_int_equal(b4ns_publish_add(ctx, container, "8080:80/udp", NULL), 0);
	b4ns_container_free(other);
	assert_int_equal(b4ns_publish_add(ctx, container, "8080:80", NULL), 0);
}

static void assigned_port_is_shared_again_after_its_container(void **state)
{
	struct b4ns_container *other;

	assert_int_equal(b4ns_container_new(ctx, "other", 0, &other), 0);
	assert_int_equal(b4ns_publish_add(ctx, NULL, "0.0.0.0:8080-8081:80-81", NULL), 0);
	assert_int_equal(b4ns_publish_assign(ctx, NULL, "8080:80", NULL), -EINVAL);
	assert_int_equal(b4ns_publish_assign(ctx, other, "8080:80", NULL), 0);
	assert_string_equal(ports_of(other), "0.0.0.0:8080:80/tcp");
	assert_int_equal(b4ns_publish_assign(ctx, container, "8080:80", &error), -ENOENT);
	assert_contains(error.message, "8080:80");
	b4ns_container_free(other);
	assert_int_equal(b4ns_publish_assign(ctx, container, "8080:80", NULL), 0);
}

static void port_of_another_context_is_taken(void **state)
{
	struct b4ns_ctx *other;

	assert_int_equal(b4ns_ctx_new(&other, NULL), 0);
	assert_int_equal(b4ns_publish_add(other, NULL, "8080:80,8053:53/udp", NULL), 0);
	assert_int_equal(b4ns_publish_add(ctx, container, "8080:80", NULL), -EADDRINUSE);
	assert_int_equal(b4ns_publish_add(ctx, container, "8053:53/udp", NULL), -EADDRINUSE);
	b4ns_ctx_free(other);
}

static int stop_walk(void *calls, const struct b4ns_port *port)
{
	++*(int *)calls;
	return 7;
}

static void walk_stops_when_asked(void **state)
{
	int calls = 0;

	assert_int_equal(b4ns_publish_add(ctx, container, "8080-8083:80-83", NULL), 0);
	assert_int_equal(b4ns_publish_foreach(ctx, NULL, stop_walk, &calls), 7);
	assert_int_equal(calls, 1);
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
	assert_int_equal(b4ns_publish_assign(ctx, container, "8080:80", NULL), 0);
	assert_string_equal(changes(), "+127.0.0.1:8080:80/tcp ");
	assert_int_equal(b4ns_publish_remove(ctx, container, "8080:80", NULL), 0);
	/* The port is free before its removal has been taken. */
	assert_int_equal(b4ns_publish_add(ctx, container, "127.0.0.1:8080:81", NULL), 0);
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
	assert_int_equal(open_context(), 0);
	saved.spec = "127.0.0.1:8080:80/udp";
	saved.owner = container;
	assert_int_equal(b4ns_publish_restore(ctx, &saved, NULL), 0);
	close(saved.fd);
	assert_string_equal(changes(), "");
	b4ns_publish_foreach(ctx, container, save, &again);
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
	assert_int_equal(b4ns_publish_add(ctx, container, "127.0.0.1:8080:80", NULL), 0);
	assert_int_equal(b4ns_publish_add(ctx, NULL, "127.0.0.1:8081:81", NULL), 0);
	assert_int_equal(b4ns_publish_assign(ctx, container, "8081:81", NULL), 0);
	changes();
	b4ns_publish_clear(ctx, container);
	assert_string_equal(changes(), "-127.0.0.1:8080:80/tcp ");
	b4ns_publish_clear(ctx, NULL);
	assert_string_equal(changes(), "-127.0.0.1:8081:81/tcp ");
}

static void ensure_adds_only_what_is_missing(void **state)
{
	assert_int_equal(b4ns_publish_add(ctx, container, "127.0.0.1:8081:81,9", NULL), 0);
	changes();
	assert_int_equal(b4ns_publish_ensure(ctx, container, "127.0.0.1:8080-8082:80-82,9", NULL),
			 0);
	assert_string_equal(changes(), "+127.0.0.1:8080:80/tcp +127.0.0.1:8082:82/tcp ");
	assert_int_equal(b4ns_publish_ensure(ctx, container, "8081:81", NULL), -EADDRINUSE);
	assert_int_equal(b4ns_publish_ensure(ctx, NULL, "127.0.0.1:8081:81", NULL), -EADDRINUSE);
}

static void port_by_numbers_returns_the_one_that_was_picked(void **state)
{
	int port = b4ns_publish_add_port(ctx, container, IPPROTO_UDP, "::1", 0, 53, NULL);
	char expected[64];

	sprintf(expected, "+[::1]:%d:53/udp ", port);
	assert_string_equal(changes(), expected);
	assert_int_equal(b4ns_publish_add_port(ctx, container, IPPROTO_TCP, NULL, 8080, 80, NULL),
			 8080);
	assert_int_equal(b4ns_publish_add_port(ctx, container, IPPROTO_TCP, NULL, 65536, 80, NULL),
			 -EINVAL);
	assert_int_equal(b4ns_publish_add_port(ctx, container, IPPROTO_SCTP, NULL, 8081, 80, NULL),
			 -EINVAL);
}

static void port_that_we_hold_is_not_blamed_on_another_program(void **state)
{
	assert_int_equal(b4ns_publish_add(ctx, container, "8080:80,127.0.0.1:8080:81", &error),
			 -EADDRINUSE);
	assert_string_equal(error.message, "host port 8080/tcp is given twice");
	assert_int_equal(b4ns_publish_add(ctx, container, "8080:80", NULL), 0);
	assert_int_equal(b4ns_publish_add(ctx, NULL, "8080:81", &error), -EADDRINUSE);
	assert_contains(error.message, "published for a container's port 80");
}

static void group_is_no_host_address(void **state)
{
	assert_int_equal(b4ns_publish_check("224.0.0.1:8080:80/udp", &error), -EINVAL);
	assert_contains(error.message, "multicast");
	assert_int_equal(b4ns_publish_check("[ff02::1]:8080:80", NULL), -EINVAL);
	assert_int_equal(b4ns_publish_check("255.255.255.255:8080:80", NULL), -EINVAL);
}

static void *remove_first_two(void *unused)
{
	b4ns_publish_remove(ctx, container, "8080-8081:80", NULL);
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

	assert_int_equal(b4ns_publish_add(ctx, container, "127.0.0.1:8080-8082:80", NULL), 0);
	assert_int_equal(b4ns_publish_foreach(ctx, NULL, wait_for_another_thread, text), 0);
	assert_string_equal(text, "+127.0.0.1:8080:80/tcp +127.0.0.1:8082:80/tcp ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		api_test(each_form_of_port_is_published_as_written),
		api_test(host_port_may_be_left_out),
		api_test(malformed_port_is_named_in_one_line),
		api_test(port_that_cannot_be_had_is_named_and_nothing_is_published),
		api_test(range_beyond_the_descriptor_limit_names_that_limit),
		api_test(port_belongs_to_one_container_at_a_time),
		api_test(assigned_port_is_shared_again_after_its_container),
		api_test(port_of_another_context_is_taken),
		api_test(walk_stops_when_asked),
		api_test(each_change_is_told_once),
		api_test(restored_port_keeps_its_socket_and_id),
		api_test(clearing_a_container_leaves_it_the_shared_ports),
		api_test(ensure_adds_only_what_is_missing),
		api_test(port_by_numbers_returns_the_one_that_was_picked),
		api_test(port_that_we_hold_is_not_blamed_on_another_program),
		api_test(group_is_no_host_address),
		api_test(callback_that_blocks_holds_up_no_other_thread),
	};

	test_host_enter();
	test_host_drop_privileges();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
