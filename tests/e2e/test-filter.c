/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Filters that trap less, and those that an embedder makes. */
#include <seccomp.h>
#include <sys/un.h>

#include "harness.h"

#define LEAST (B4NS_FILTER_IP_ONLY | B4NS_FILTER_NO_PORTS | B4NS_FILTER_HOST_ADDRESS)

SCENARIO(least_filter_traps_only_the_connects_of_ip, .on = PASSIVE, .filter_flags = LEAST)
{
	struct address name = { .length = sizeof(name.in6) };
	struct sockaddr_storage nowhere = { AF_UNIX };
	int fd = ok(socket(AF_UNIX, SOCK_STREAM, 0));

	fail_next_call();
	ok(getsockname(fd, &name.any, &name.length));
	assert_errno(getpeername(fd, &name.any, &name.length), ENOTCONN);
	assert_errno(accept(fd, NULL, NULL), EINVAL);
	for (socklen_t length = 3; length <= sizeof(nowhere); length++) {
		bool is_ip = length == 16 || length == 28 || length == 128;

		assert_int_equal(connect(fd, (struct sockaddr *)&nowhere, length), -1);
		assert_int_equal(errno == EDOM, is_ip);
		fail_next_call();
	}
}

SCENARIO(least_filter_switches_where_the_addresses_agree, .on = PASTA, .filter_flags = LEAST)
{
	for (int v6 = 0; v6 < 2; v6++) {
		int fd = dial(v6 ? FAR6 : FAR4, FAR_PORT);

		assert_switched(fd);
		assert_string_equal(ip_of(local_of(fd)), own_ip(v6 ? AF_INET6 : AF_INET));
		assert_reaches_remote(fd);
	}
}

SCENARIO(least_filter_never_shows_the_hosts_address, .filter_flags = LEAST)
{
	int fd = tcp_socket(AF_INET);

	assert_dials_slowly(fd, FAR4, B4NS_REASON_OWN_ADDRESS);
	assert_string_equal(ip_of(local_of(fd)), own_ip(AF_INET));
}

SCENARIO(closed_host_socket_reaches_the_containers_loopback, .on = PASTA, .filter_flags = LEAST)
{
	int listener = listen_on("127.0.0.1", LOCAL_PORT), fd = tcp_socket(AF_INET);

	assert_errno(connect_to(fd, FAR4, CLOSED_PORT), ECONNREFUSED);
	assert_switched(fd);
	ok(connect_to(fd, "127.0.0.1", LOCAL_PORT));
	assert_joined(fd, ok(accept(listener, NULL, NULL)));
}

SCENARIO(port_of_a_filter_without_ports_is_relayed, .on = PASTA, .filter_flags = LEAST)
{
	int listener = web_listener(), client, fd;

	ok(publish(WEB));
	await_open_ports();
	client = web_client();
	fd = ok(accept(listener, NULL, NULL));
	assert_not_switched(fd);
	assert_joined(client, fd);
}

SCENARIO(direct_mode_keeps_the_whole_filter, DIRECT, .filter_flags = LEAST)
{
	struct address to = address(FAR4, FAR_PORT);
	int fd = tcp_socket(AF_INET);

	ok(connect(fd, &to.any, to.length + 4));
	assert_switched(fd);
	assert_string_equal(ip_of(local_of(fd)), own_ip(AF_INET));
}

/* Where libseccomp cannot load the flag, the library must never get a call that it would write to. */
SCENARIO(added_rules_are_killable_or_leave_memory_alone, .on = MERGED,
	 .filter_flags = B4NS_FILTER_KILLABLE)
{
	const struct scmp_version *version = seccomp_version();
	int fd = dial(FAR4, FAR_PORT);

	assert_switched(fd);
	assert_string_equal(ip_of(local_of(fd)),
			    version->major * 100 + version->minor >= 206 ? own_ip(AF_INET) : HOST4);
}
