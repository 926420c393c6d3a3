/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The library under the kernel's security modules: SELinux, enforcing policy.cil, and Yama.
 * tests/qemu/security runs it.  Emulation is slow, so one scenario makes several claims.
 */
#include <sys/xattr.h>

#include "harness.h"

#define CONFINED "user:role:container_t:s0:c1,c2"
#define OTHER_CONTAINER "user:role:container_t:s0:c1,c3"
#define DENIED_PORT 7001

/* Redirected: to the remote, to one of two ports there, to a denied port, to the host's loopback. */
#define SERVICE "10.200.0.1"
enum {
	TO_REMOTE = 1001,
	TO_EITHER,
	TO_DENIED,
	TO_LOOPBACK
};

static void become(const char *context)
{
	int fd = ok(open("/proc/thread-self/attr/current", O_WRONLY));

	ok(write(fd, context, strlen(context)));
	close(fd);
}

#define SUPERVISOR(type) \
	static void as_##type(void) \
	{ \
		become("user:role:" #type "_t:s0-s0:c0.c3"); \
	}
SUPERVISOR(user)
SUPERVISOR(service)
SUPERVISOR(aloof)
SUPERVISOR(humble)
SUPERVISOR(blind)

static void assert_context(int fd, const char *expected)
{
	char context[64] = "";

	ok(fgetxattr(fd, "security.selinux", context, sizeof(context) - 1));
	assert_string_equal(context, expected);
}

static void add_redirects(struct embedder *self)
{
	ok(b4ns_redirect_set(self->ctx, SERVICE ":1001", FAR4 ":7000", 0, NULL));
	ok(b4ns_redirect_set(self->ctx, SERVICE ":1002", FAR4 ":7002," FAR4 ":7000", 0, NULL));
	ok(b4ns_redirect_set(self->ctx, SERVICE ":1003", FAR4 ":7001", 0, NULL));
	ok(b4ns_redirect_set(self->ctx, SERVICE ":1004", "127.0.0.1:7000", B4NS_REDIRECT_GRAFT,
			     NULL));
}

static void assert_redirects_work(bool switched)
{
	int inner = listen_at(HOST, "127.0.0.1", FAR_PORT), fd;

	for (int port = TO_REMOTE; port <= TO_EITHER; port++) {
		fd = dial(SERVICE, port);
		assert_int_equal(is_host_socket(fd), switched);
		assert_string_equal(ip_of(peer_of(fd)), SERVICE);
		assert_reaches_remote(fd);
	}
	fd = dial(SERVICE, TO_LOOPBACK);
	assert_joined(fd, accept_unseen(inner, NULL));
}

/* Returns the program's end. */
static int serve_a_client(int listener)
{
	struct address peer = { .length = sizeof(peer.in6) };
	int client = web_client(), server = ok(accept(listener, &peer.any, &peer.length));

	assert_joined(client, server);
	assert_string_equal(ip_of(peer), NEAR4);
	return server;
}

static void assert_relays(int listener)
{
	int inside, server;

	for (int i = 0; i < 3; i++)
		assert_not_switched(serve_a_client(listener));
	assert_counted(IN_SWITCHED, NONE, 0);

	inside = dial_from(CONTAINER, "127.0.0.1", WEB_INSIDE);
	server = ok(accept(listener, NULL, NULL));
	assert_joined(inside, server);
}

static void assert_serves_udp(void)
{
	int server = udp_server("0.0.0.0", WEB_INSIDE);
	int client = udp_client(REMOTE, HOST4, WEB_OUTSIDE);
	struct address peer = { .length = sizeof(peer.in6) };

	send_text(client, "datagram");
	wait_for(server, POLLIN);
	assert_int_equal(recvfrom(server, NULL, 0, MSG_TRUNC, &peer.any, &peer.length), 8);
	assert_string_equal(ip_of(peer), NEAR4);
}

SCENARIO(confined_program_is_switched_both_ways, .prepare = as_user, .publish = WEB)
{
	become(CONFINED);
	assert_dials_fast(FAR4);
	assert_dials_fast(FAR6);
	assert_context(dial(FAR4, FAR_PORT), CONFINED);
	assert_switched(serve_a_client(web_listener()));
}

SCENARIO(port_rules_hold, .on = SLIRP | PLAIN, .prepare = as_user)
{
	int denied = listen_at(REMOTE, FAR4, DENIED_PORT);

	become(CONFINED);
	assert_errno(connect_to(tcp_socket(AF_INET), FAR4, DENIED_PORT), EACCES);
	assert_true(stays_quiet(denied));
}

SCENARIO(socket_that_is_put_back_keeps_its_context, .prepare = as_user)
{
	int listener, fd;

	become(CONFINED);
	listener = listen_on("127.0.0.1", FAR_PORT);
	fd = tcp_socket(AF_INET);
	assert_errno(connect_to(fd, FAR4, CLOSED_PORT), ECONNREFUSED);
	assert_switched(fd);
	ok(connect_to(fd, "127.0.0.1", FAR_PORT));
	assert_context(fd, CONFINED);
	assert_joined(fd, ok(accept(listener, NULL, NULL)));
}

/* In a burst, sockets are made before they are asked for. */
SCENARIO(each_socket_of_a_burst_gets_its_own_context, .prepare = as_user)
{
	static const char *const contexts[] = { CONFINED, OTHER_CONTAINER,
						"user:role:user_t:s0-s0:c0.c3" };
	int choice = ok(open("/proc/thread-self/attr/sockcreate", O_WRONLY)), fds[90];

	for (size_t i = 0; i < LENGTH(fds); i++) {
		const char *context = contexts[i / 10 % LENGTH(contexts)];

		ok(pwrite(choice, context, strlen(context), 0));
		fds[i] = nonblocking_socket(AF_INET);
	}
	for (size_t i = 0; i < LENGTH(fds); i++)
		assert_errno(connect_to(fds[i], FAR4, FAR_PORT), EINPROGRESS);
	for (size_t i = 0; i < LENGTH(fds); i++) {
		assert_switched(fds[i]);
		assert_context(fds[i], contexts[i / 10 % LENGTH(contexts)]);
	}
}

SCENARIO(redirects_are_switched, .prepare = as_user, .set_up = add_redirects)
{
	become(CONFINED);
	assert_redirects_work(true);
	assert_errno(connect_to(tcp_socket(AF_INET), SERVICE, TO_DENIED), EACCES);
}

SCENARIO(direct_mode_is_switched, DIRECT, .prepare = as_service, .publish = WEB "," WEB "/udp")
{
	int listener;

	become(CONFINED);
	listener = web_listener();
	assert_switched(listener);
	assert_switched(serve_a_client(listener));
	assert_serves_udp();
}

/* The container may not connect to its own port 80, so a doorbell must not have its context. */
SCENARIO(system_unit_switches_out_and_relays_in, .prepare = as_service, .publish = WEB)
{
	int listener;

	become(CONFINED);
	assert_dials_fast(FAR4);
	listener = web_listener();
	assert_relays(listener);
	assert_counted(IN_RELAYED, NO_ACCESS, 3);
	assert_dials_fast(FAR4);
}

SCENARIO(supervisor_whose_descriptors_are_refused_relays, .prepare = as_aloof, .publish = WEB)
{
	become(CONFINED);
	assert_dials_slowly(tcp_socket(AF_INET), FAR4, B4NS_REASON_NO_ACCESS);
	assert_relays(web_listener());
}

SCENARIO(supervisor_that_may_not_label_takes_the_slow_path, .prepare = as_humble, .publish = WEB,
	 .set_up = add_redirects)
{
	become(CONFINED);
	for (int i = 0; i < 2; i++)
		assert_dials_slowly(tcp_socket(AF_INET), FAR4, B4NS_REASON_NO_ACCESS);
	assert_switched(serve_a_client(web_listener()));
	assert_redirects_work(false);
}

SCENARIO(supervisor_that_may_not_label_relays_in_direct_mode, DIRECT, .prepare = as_humble,
	 .publish = WEB "," WEB "/udp")
{
	become(CONFINED);
	assert_relays(web_listener());
	assert_serves_udp();
	assert_counted(BIND_SLOW, NO_ACCESS, 1);
}

static void assert_all_is_slow_or_relayed(void)
{
	assert_dials_slowly(tcp_socket(AF_INET), FAR4, B4NS_REASON_NO_ACCESS);
	assert_relays(web_listener());
	assert_serves_udp();
}

SCENARIO(supervisor_that_may_not_trace_relays, .prepare = as_blind, .publish = WEB "," WEB "/udp")
{
	become(CONFINED);
	assert_all_is_slow_or_relayed();
}

#define YAMA(scope) \
	static void yama_##scope(void) \
	{ \
		shell_at(CONTAINER, "echo " #scope " >/proc/sys/kernel/yama/ptrace_scope"); \
	}
YAMA(1)
YAMA(2)
YAMA(3)

SCENARIO(yama_1_leaves_all_switched, .prepare = yama_1, .publish = WEB)
{
	assert_dials_fast(FAR4);
	assert_switched(serve_a_client(web_listener()));
}

SCENARIO(yama_2_leaves_all_switched, .on = SLIRP | PASTA, .prepare = yama_2, .publish = WEB)
{
	assert_dials_fast(FAR4);
	assert_switched(serve_a_client(web_listener()));
}

/* These come last: only a reboot lowers a scope of 3. */
SCENARIO(yama_3_leaves_ports_relayed, .prepare = yama_3, .publish = WEB "," WEB "/udp")
{
	assert_all_is_slow_or_relayed();
}

SCENARIO(yama_3_leaves_direct_ports_relayed, DIRECT, .prepare = yama_3,
	 .publish = WEB "," WEB "/udp")
{
	assert_all_is_slow_or_relayed();
}

static void share_port(struct embedder *self)
{
	ok(b4ns_publish_add(self->ctx, NULL, WEB, NULL));
}

SCENARIO(yama_3_leaves_shared_ports_relayed, .prepare = yama_3, .set_up = share_port)
{
	int listener = web_listener(), client = socket_at(REMOTE, AF_INET, SOCK_STREAM);

	eventually(connect_unseen(client, HOST4, WEB_OUTSIDE) == 0);
	assert_joined(client, ok(accept(listener, NULL, NULL)));
}
