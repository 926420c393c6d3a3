/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The public header's promises that need no container. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <seccomp.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "context.h"
#include "host.h"

static void assert_succeeds(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void every_path_and_reason_has_a_name_of_its_own(void **state)
{
	for (int path = 0; path <= B4NS_PATH_BIND_SLOW; path++)
		for (int other = 0; other < path; other++)
			assert_string_not_equal(b4ns_path_name(path), b4ns_path_name(other));
	for (int reason = 1; reason <= B4NS_REASON_UDP; reason++) {
		assert_true(strlen(b4ns_reason_description(reason)) > 0);
		for (int other = 0; other < reason; other++)
			assert_string_not_equal(b4ns_reason_name(reason), b4ns_reason_name(other));
	}
	for (int wrong = -1; wrong < 2000; wrong += 1000) {
		assert_null(b4ns_path_name(wrong));
		assert_null(b4ns_reason_name(wrong));
		assert_null(b4ns_reason_description(wrong));
		assert_int_equal(b4ns_container_get_count(container, wrong, 0), 0);
		assert_int_equal(b4ns_container_get_count(container, 0, wrong), 0);
	}
}

static void null_can_be_freed(void **state)
{
	b4ns_container_free(NULL);
	b4ns_ctx_free(NULL);
	assert_string_equal(ports_of(NULL), "");
}

static void unknown_flags_are_refused(void **state)
{
	struct b4ns_container *untouched = container;
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	assert_int_equal(b4ns_container_new(ctx, "x", 1 << 20, &untouched), -EINVAL);
	assert_ptr_equal(untouched, container);
	assert_int_equal(b4ns_filter_install(1 << 20), -EINVAL);
	assert_int_equal(b4ns_filter_add_rules(filter, 1 << 20), -EINVAL);
	assert_int_equal(b4ns_redirect_set(ctx, "10.1.1.1:80", "192.0.2.2:80", 1 << 20, NULL),
			 -EINVAL);
	seccomp_release(filter);
}

static void each_address_length_has_exactly_one_form(void **state)
{
	const struct b4ns_filter_rule *rule = b4ns_filter_get_rule(B4NS_FILTER_IP_ONLY, 0);

	assert_string_equal(rule->syscall, "connect");
	for (uint64_t length = 0; length < 256; length++) {
		int matches = 0;

		for (unsigned int i = 0; i < rule->n_forms; i++)
			matches += (length & rule->forms[i].mask[2]) == rule->forms[i].value[2];
		assert_int_equal(matches, 1);
	}
}

static void calls_that_make_no_connection_are_not_trapped(void **state)
{
	static const char *const hot[] = {
		"close", "fcntl",    "epoll_ctl", "epoll_wait", "read",
		"write", "recvfrom", "recvmsg",	  "dup",	"openat"
	};
	const struct b4ns_filter_rule *rule;
	bool has_connect = false;

	for (unsigned int i = 0; (rule = b4ns_filter_get_rule(B4NS_FILTER_KILLABLE, i)); i++) {
		assert_int_not_equal(seccomp_syscall_resolve_name(rule->syscall), __NR_SCMP_ERROR);
		for (size_t j = 0; j < LENGTH(hot); j++)
			assert_string_not_equal(rule->syscall, hot[j]);
		if (strncmp(rule->syscall, "send", 4) == 0)
			assert_int_equal(rule->forms[0].value[2] | rule->forms[0].value[3],
					 MSG_FASTOPEN);
		has_connect |= strcmp(rule->syscall, "connect") == 0;
	}
	assert_true(has_connect);
}

static bool covers(uint32_t arch, const char *name, uint64_t first, uint64_t fourth)
{
	struct seccomp_notif notification = {
		.data = { seccomp_syscall_resolve_name_arch(arch, name), arch,
			  .args = { first, [3] = fourth } },
	};

	return b4ns_filter_covers(&notification);
}

static void our_calls_are_told_from_those_of_other_handlers(void **state)
{
	assert_true(covers(SCMP_ARCH_X86_64, "accept4", 3, 0));
	assert_true(covers(SCMP_ARCH_AARCH64, "bind", 3, 0));
	assert_true(covers(SCMP_ARCH_X86_64, "sendto", 3, MSG_FASTOPEN));
	assert_true(covers(SCMP_ARCH_X86, "socketcall", SYS_GETSOCKNAME, 0));
	assert_true(covers(SCMP_ARCH_X86, "socketcall", SYS_SETSOCKOPT, 0));
	assert_false(covers(SCMP_ARCH_X86_64, "sendto", 3, 0));
	assert_false(covers(SCMP_ARCH_X86_64, "mkdir", 3, 0));
	assert_false(covers(SCMP_ARCH_X86, "socketcall", SYS_SOCKET, 0));
}

static void *pass_one_call(void *listener)
{
	while (*(atomic_int *)listener < 0)
		usleep(1000);
	return b4ns_listener_pass(*(atomic_int *)listener) == 0 ? listener : NULL;
}

static void call_is_passed_with_no_container(void **state)
{
	pid_t child = fork();

	if (child == 0) {
		atomic_int listener = -1;
		pthread_t thread;
		void *passed;

		pthread_create(&thread, NULL, pass_one_call, &listener);
		listener = b4ns_filter_install(0);
		_exit(b4ns_listener_check(listener) != 0 || listen(-1, 0) != -1 || errno != EBADF ||
		      pthread_join(thread, &passed) != 0 || !passed);
	}
	assert_succeeds(child);
}

static void waiting_calls_are_passed_only_from_a_listener_and_a_journal(void **state)
{
	pid_t child = fork();

	if (child == 0) {
		int other = memfd_create("other", 0);

		_exit(b4ns_listener_pass_waiting(other, other) != -EBADF ||
		      b4ns_listener_pass_waiting(b4ns_filter_install(0), other) != -EPROTO);
	}
	assert_succeeds(child);
}

/* What Linux 5.14 answers, what 5.5 does, and what a kernel without CONFIG_KCMP does. */
static void old_kernel_is_refused_by_version(void **state)
{
	static const int missing[][2] = { { SCMP_SYS(getsockopt), ENOPROTOOPT },
					  { SCMP_SYS(pidfd_getfd), ENOSYS },
					  { SCMP_SYS(kcmp), ENOSYS } };

	for (size_t i = 0; i < LENGTH(missing); i++) {
		pid_t child = fork();

		if (child == 0) {
			scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
			struct b4ns_ctx *refused;

			_exit(seccomp_rule_add(filter, SCMP_ACT_ERRNO(missing[i][1]), missing[i][0],
					       0) ||
			      seccomp_load(filter) || b4ns_ctx_new(&refused, &error) != -ENOSYS ||
			      !strstr(error.message, "Linux 5.15 or later"));
		}
		assert_succeeds(child);
	}
}

static void second_listener_is_refused(void **state)
{
	pid_t child = fork();

	if (child == 0) {
		scmp_filter_ctx first = seccomp_init(SCMP_ACT_ALLOW);

		_exit(seccomp_rule_add(first, SCMP_ACT_NOTIFY, SCMP_SYS(acct), 0) ||
		      seccomp_load(first) || b4ns_filter_install(0) != -EBUSY);
	}
	assert_succeeds(child);
}

static void descriptor_that_is_no_listener_is_refused(void **state)
{
	int fds[] = { -1, open("/dev/null", O_RDWR), socket(AF_UNIX, SOCK_STREAM, 0),
		      memfd_create("x", 0) };

	for (size_t i = 0; i < LENGTH(fds); i++) {
		assert_int_equal(b4ns_container_add_listener(container, fds[i], 0, 0), -EBADF);
		assert_int_equal(b4ns_listener_check(fds[i]), -EBADF);
		assert_true(b4ns_container_resume(container, fds[i]) < 0);
		assert_true(b4ns_publish_offer_socket(ctx, fds[i], 0) < 0);
		close(fds[i]);
	}
}

static void container_without_a_listener_has_not_ended(void **state)
{
	struct sockaddr_storage address;

	assert_true(b4ns_container_get_fd(container) >= 0);
	assert_int_equal(b4ns_container_dispatch(container), 0);
	assert_int_equal(b4ns_container_get_address(container, AF_INET, &address), -EADDRNOTAVAIL);
}

static void *stop_soon(void *unused)
{
	usleep(10000);
	b4ns_container_stop(container);
	return NULL;
}

static void stop_ends_the_next_run_or_the_current_one(void **state)
{
	pthread_t thread;

	b4ns_container_stop(container);
	assert_int_equal(b4ns_container_run(container), 0);
	assert_int_equal(pthread_create(&thread, NULL, stop_soon, NULL), 0);
	assert_int_equal(b4ns_container_run(container), 0);
	pthread_join(thread, NULL);
}

static void every_descriptor_is_close_on_exec(void **state)
{
	bool inherited[64];

	assert_int_equal(tear_down(state), 0);
	for (size_t fd = 0; fd < LENGTH(inherited); fd++)
		inherited[fd] = fcntl(fd, F_GETFD) >= 0;
	assert_int_equal(set_up(state), 0);
	assert_int_equal(b4ns_publish_add(ctx, container, "8080:80,8053:53/udp", NULL), 0);
	assert_true(b4ns_container_get_fd(container) >= 0);
	for (size_t fd = 0; fd < LENGTH(inherited); fd++)
		assert_true(inherited[fd] || fcntl(fd, F_GETFD) != 0);
}

static void subnets_are_taken_as_people_write_them(void **state)
{
	static const char *const good[] = { "10.0.0.0/8",
					    "10.1.2.3",
					    "10.1.2.3/8",
					    "0.0.0.0/0,::/0",
					    "FD00::/8",
					    "::1/128",
					    " 10.0.0.0/8 ,\t::1\r\n" };
	static const char *const bad[] = { "10.0.0.0/33", "::/129",	 "10.0.0/8",	"10.0.0.0/",
					   "10.0.0.0/-1", "10.0.0.0/8x", "example.org", "/8" };

	for (size_t i = 0; i < LENGTH(good); i++)
		if (b4ns_container_ignore(container, good[i], &error) < 0)
			fail_msg("%s: %s", good[i], error.message);
	for (size_t i = 0; i < LENGTH(bad); i++) {
		assert_int_equal(b4ns_container_ignore(container, bad[i], &error), -EINVAL);
		assert_contains(error.message, bad[i]);
		assert_int_equal(b4ns_publish_set_peers(ctx, bad[i], NULL), -EINVAL);
	}
}

static void subnets_are_limited_and_a_failure_adds_none(void **state)
{
	static char subnets[4096 * sizeof("10.255.255.0/24")];
	char *end = subnets;

	assert_int_equal(b4ns_container_ignore(container, "172.16.0.0/12,wrong", NULL), -EINVAL);
	for (int i = 0; i < 4096; i++)
		end += sprintf(end, "10.%d.%d.0/24 ", i / 256, i % 256);
	assert_int_equal(b4ns_container_ignore(container, subnets, NULL), 0);
	assert_int_equal(b4ns_container_ignore(container, "192.168.0.0/16", &error), -E2BIG);
	assert_contains(error.message, "4096");
}

static void outbound_address_must_be_the_hosts(void **state)
{
	assert_int_equal(b4ns_container_set_outbound_address(container, "192.0.2.1", NULL), 0);
	assert_int_equal(b4ns_container_set_outbound_address(container, "2001:db8::1", NULL), 0);
	assert_int_equal(b4ns_container_set_outbound_address(container, "192.0.2.2", &error),
			 -EADDRNOTAVAIL);
	assert_contains(error.message, "192.0.2.2");
	assert_int_equal(b4ns_container_set_outbound_address(container, "eth0", NULL), -EINVAL);
}

static void redirect_to_the_host_itself_needs_a_graft(void **state)
{
	static const char *const targets[] = { "127.0.0.1:80", "[::1]:80", "[::ffff:127.0.0.1]:80",
					       "unix:/run/db.sock" };

	for (size_t i = 0; i < LENGTH(targets); i++) {
		assert_int_equal(b4ns_redirect_set(ctx, "10.1.1.1:80", targets[i], 0, NULL),
				 -EPERM);
		assert_int_equal(b4ns_redirect_remove(ctx, "10.1.1.1:80", NULL), -ENOENT);
		assert_int_equal(b4ns_redirect_set(ctx, "10.1.1.1:80", targets[i],
						   B4NS_REDIRECT_GRAFT, NULL),
				 0);
		assert_int_equal(b4ns_redirect_remove(ctx, "10.1.1.1:80", NULL), 0);
	}
}

static void redirect_can_be_checked_without_a_context(void **state)
{
	assert_int_equal(b4ns_redirect_remove(NULL, "10.1.1.1:80", NULL), 0);
	assert_int_equal(b4ns_redirect_remove(NULL, "nowhere", NULL), -EINVAL);
}

static void malformed_redirect_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "127.0.0.1:80", "192.0.2.2:80" },
		{ "0.0.0.0:80", "192.0.2.2:80" },
		{ "224.0.0.1:80", "192.0.2.2:80" },
		{ "10.1.1.1", "192.0.2.2:80" },
		{ "10.1.1.1:80", "" },
		{ "10.1.1.1:80", "192.0.2.2" },
		{ "10.1.1.1:80", "192.0.2.2:0" },
		{ "10.1.1.1:80", "0.0.0.0:80" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
		if (b4ns_redirect_set(NULL, cases[i][0], cases[i][1], 0, NULL) == 0)
			fail_msg("%s=%s was accepted", cases[i][0], cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		api_test(every_path_and_reason_has_a_name_of_its_own),
		api_test(null_can_be_freed),
		api_test(unknown_flags_are_refused),
		api_test(calls_that_make_no_connection_are_not_trapped),
		api_test(each_address_length_has_exactly_one_form),
		api_test(our_calls_are_told_from_those_of_other_handlers),
		api_test(call_is_passed_with_no_container),
		api_test(waiting_calls_are_passed_only_from_a_listener_and_a_journal),
		api_test(old_kernel_is_refused_by_version),
		api_test(second_listener_is_refused),
		api_test(descriptor_that_is_no_listener_is_refused),
		api_test(container_without_a_listener_has_not_ended),
		api_test(stop_ends_the_next_run_or_the_current_one),
		api_test(every_descriptor_is_close_on_exec),
		api_test(subnets_are_taken_as_people_write_them),
		api_test(subnets_are_limited_and_a_failure_adds_none),
		api_test(outbound_address_must_be_the_hosts),
		api_test(redirect_to_the_host_itself_needs_a_graft),
		api_test(redirect_can_be_checked_without_a_context),
		api_test(malformed_redirect_is_refused),
	};

	test_host_enter();
	test_host_drop_privileges();
	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
