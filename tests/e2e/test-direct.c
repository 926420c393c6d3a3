/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Direct mode: the published socket is the host's, and the container cannot tell. */
#include "harness.h"

#define WEB_UDP WEB "/udp"

SCENARIO(listener_is_the_hosts, DIRECT, .on = NETWORKS | LOOPS | UNKILLABLE, .publish = WEB)
{
	int listener = web_listener(), client = web_client();
	struct address peer = { .length = sizeof(peer.in6) };
	int server = ok(accept(listener, &peer.any, &peer.length));

	assert_switched(listener);
	assert_joined(client, server);
	assert_string_equal(ip_of(peer), NEAR4);
	assert_counted(BIND_SWITCHED, NONE, 1);
	assert_counted(IN_SWITCHED, NONE, 0);
}

SCENARIO(names_are_the_containers, DIRECT, .publish = WEB)
{
	int listener = web_listener();
	struct pair pair = accept_client(listener, REMOTE, HOST4);

	assert_string_equal(ip_of(local_of(listener)), "0.0.0.0");
	assert_int_equal(port_of(local_of(listener)), WEB_INSIDE);
	assert_string_equal(ip_of(local_of(pair.server)), own_ip(AF_INET));
	assert_int_equal(port_of(local_of(pair.server)), WEB_INSIDE);
}

SCENARIO(dual_stack_listener_serves_both_families, DIRECT, .publish = WEB)
{
	int listener = listen_on("::", WEB_INSIDE);
	struct pair v4 = accept_client(listener, REMOTE, HOST4);
	struct pair v6 = accept_client(listener, REMOTE, HOST6);

	assert_switched(v6.server);
	assert_string_equal(ip_of(peer_of(v4.server)), MAPPED NEAR4);
	assert_string_equal(ip_of(peer_of(v6.server)), NEAR6);
	assert_string_equal(ip_of(local_of(v6.server)), own_ip(AF_INET6));
}

SCENARIO(each_family_can_have_a_listener, DIRECT, .publish = WEB)
{
	int v4 = web_listener(), v6 = web_listener_with("::", IPPROTO_IPV6, IPV6_V6ONLY, 1);

	assert_switched(accept_client(v4, REMOTE, HOST4).server);
	assert_switched(accept_client(v6, REMOTE, HOST6).server);
}

SCENARIO(only_the_published_address_is_bound, DIRECT, .publish = HOST4 ":" WEB)
{
	int listener = listen_on("::", WEB_INSIDE);

	assert_switched(accept_client(listener, REMOTE, HOST4).server);
	assert_true(is_refused(HOST, "127.0.0.1", WEB_OUTSIDE));
	assert_true(is_refused(REMOTE, HOST6, WEB_OUTSIDE));
	assert_true(is_refused(HOST, "::1", WEB_OUTSIDE));
}

static void assert_host_is_no_neighbour(int listener, const char *dialled)
{
	int fd = accept_client(listener, HOST, dialled).server;

	assert_null(strstr(ip_of(peer_of(fd)), "127."));
	assert_string_not_equal(ip_of(peer_of(fd)), "::1");
	assert_non_null(strstr(ip_of(local_of(fd)), own_ip(family_of(dialled))));
}

SCENARIO(hosts_loopback_is_not_shown_as_the_containers, DIRECT, .publish = WEB)
{
	for (int round = 0; round < 4; round++) {
		int listener = web_listener_with(round % 2 ? "::" : "0.0.0.0", SOL_SOCKET,
						 SO_REUSEPORT, round / 2);

		assert_switched(listener);
		assert_host_is_no_neighbour(listener, "127.0.0.1");
		assert_host_is_no_neighbour(listener, "127.0.1.1");
		if (round % 2)
			assert_host_is_no_neighbour(listener, "::1");
		else
			assert_true(is_refused(REMOTE, HOST6, WEB_OUTSIDE));
		assert_string_equal(
			strrchr(ip_of(peer_of(accept_client(listener, REMOTE, HOST4).server)), '.'),
			strrchr(NEAR4, '.'));
		close(listener);
	}
}

SCENARIO(port_on_the_hosts_loopback_is_relayed, DIRECT, .publish = "127.0.0.1:" WEB)
{
	assert_host_is_no_neighbour(web_listener(), "127.0.0.1");
	assert_counted(BIND_SLOW, LOOPBACK_CLIENT, 1);
}

SCENARIO(other_sockets_stay_in_the_container, DIRECT, .publish = WEB)
{
	assert_not_switched(listen_on("127.0.0.1", WEB_INSIDE));
	assert_not_switched(listen_on("0.0.0.0", WEB_INSIDE + 1));
	assert_not_switched(udp_server("0.0.0.0", WEB_INSIDE));
	assert_true(is_refused(REMOTE, HOST4, WEB_OUTSIDE));
}

SCENARIO(port_is_taken_exactly_while_its_socket_lives, DIRECT, .publish = WEB)
{
	for (int round = 0; round < 3; round++) {
		int listener = web_listener();

		assert_errno(bind_to(tcp_socket(AF_INET), "0.0.0.0", WEB_INSIDE), EADDRINUSE);
		assert_switched(accept_client(listener, REMOTE, HOST4).server);
		close(listener);
		assert_true(is_refused(REMOTE, HOST4, WEB_OUTSIDE));
	}
	assert_not_switched(listen_on("127.0.0.1", WEB_INSIDE));
}

SCENARIO(reuseport_workers_share_the_clients, DIRECT, .publish = WEB)
{
	int workers[2];

	for (size_t i = 0; i < LENGTH(workers); i++) {
		workers[i] = web_listener_with("0.0.0.0", SOL_SOCKET, SO_REUSEPORT, 1);
		assert_switched(workers[i]);
	}
	for (int i = 0; i < 40; i++)
		web_client();
	wait_for(workers[0], POLLIN);
	wait_for(workers[1], POLLIN);
}

SCENARIO(options_flags_and_epoll_entries_are_kept, DIRECT, .publish = WEB)
{
	int fd = ok(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
	struct epoll_event event = { .events = EPOLLIN, .data.u64 = 42 };
	int epoll = ok(epoll_create1(0));

	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 77);
	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	ok(bind_to(fd, "0.0.0.0", WEB_INSIDE));
	ok(listen(fd, 8));
	assert_switched(fd);
	assert_int_equal(get_option(fd, IPPROTO_TCP, TCP_KEEPIDLE), 77);
	assert_true(fcntl(fd, F_GETFL) & O_NONBLOCK);
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	web_client();
	assert_int_equal(epoll_wait(epoll, &event, 1, patience_ms()), 1);
	assert_int_equal(event.data.u64, 42);
}

SCENARIO(socket_that_cannot_be_switched_is_relayed, DIRECT, .publish = WEB)
{
	int fd = tcp_socket(AF_INET), copy = ok(dup(fd));

	ok(bind_to(fd, "0.0.0.0", WEB_INSIDE));
	ok(listen(copy, 8));
	assert_counted(BIND_SLOW, DUPLICATE, 1);
	assert_not_switched(accept_client(fd, REMOTE, HOST4).server);
}

SCENARIO(container_with_a_firewall_is_relayed, DIRECT, .publish = WEB)
{
	shell_at(CONTAINER, NFT_CHAIN("output", "ip daddr " FAR4 " drop"));
	assert_not_switched(accept_client(web_listener(), REMOTE, HOST4).server);
	assert_counted(BIND_SLOW, FIREWALL, 1);
}

SCENARIO(second_host_port_leads_there_too, DIRECT, .publish = WEB ",8081:80")
{
	int listener = web_listener(), client = dial_from(REMOTE, HOST4, 8081);
	int server = ok(accept(listener, NULL, NULL));

	assert_joined(client, server);
	assert_string_equal(ip_of(peer_of(server)), NEAR4);
}

SCENARIO(host_port_that_comes_later_opens_when_the_server_restarts, DIRECT, .publish = WEB)
{
	int listener = web_listener();

	ok(publish("8081:80"));
	assert_switched(accept_client(listener, REMOTE, HOST4).server);
	assert_true(stays_quiet(listener));
	assert_true(is_refused(REMOTE, HOST4, 8081));
	close(listener);
	listener = web_listener();
	dial_from(REMOTE, HOST4, 8081);
	assert_string_equal(ip_of(peer_of(ok(accept(listener, NULL, NULL)))), NEAR4);
}

/* Return: the server's end. Whether it is relayed or redirected, the client sees what it asked for. */
static int visit(int listener, const char *ip, bool *redirected)
{
	int client = dial(ip, WEB_INSIDE), server = ok(accept(listener, NULL, NULL));

	assert_joined(client, server);
	assert_string_equal(ip_of(peer_of(client)), ip);
	assert_int_equal(port_of(peer_of(client)), WEB_INSIDE);
	assert_string_equal(ip_of(local_of(client)), ip);
	*redirected = is_host_socket(client);
	close(client);
	return server;
}

static bool is_redirected(int listener, const char *ip, const char *seen_as)
{
	bool redirected;
	int server = visit(listener, ip, &redirected);

	assert_string_equal(ip_of(peer_of(server)), seen_as);
	close(server);
	return redirected;
}

SCENARIO(container_reaches_its_own_port, DIRECT, .on = SLIRP | BRIDGE, .publish = WEB)
{
	int listener = web_listener();

	assert_false(is_redirected(listener, "127.0.0.1", "127.0.0.1"));
	eventually(is_redirected(listener, own_ip(AF_INET), HOST4));
	/* No probe has come through to the program. */
	assert_true(stays_quiet(listener));
}

static void ignore_own_subnet(struct embedder *self)
{
	ok(b4ns_container_ignore(self->container, "10.0.2.0/24", NULL));
}

SCENARIO(ignored_address_is_never_redirected, DIRECT, .publish = WEB, .set_up = ignore_own_subnet)
{
	int listener = web_listener();

	/* A probe would have come back after the first few. */
	for (int i = 0; i < 50; i++)
		assert_false(is_redirected(listener, own_ip(AF_INET), HOST4));
}

SCENARIO(sibling_is_never_shown_as_the_loopback, DIRECT, .on = BRIDGE, .publish = WEB)
{
	int listener = web_listener(), client, server;

	add_sibling();
	client = dial_from(SIBLING, own_ip(AF_INET), WEB_INSIDE);
	server = ok(accept(listener, NULL, NULL));
	assert_joined(client, server);
	assert_string_equal(ip_of(peer_of(server)), HOST4);
	assert_string_equal(ip_of(local_of(server)), own_ip(AF_INET));
}

static void assert_misses_canary(int fd, int canary)
{
	connect_to(fd, "127.0.0.1", CANARY_PORT);
	assert_true(stays_quiet(canary));
	assert_not_switched(fd);
}

SCENARIO(ordinary_connects_do_not_reach_the_hosts_loopback, DIRECT, .publish = WEB)
{
	int canary = listen_at(HOST, "127.0.0.1", CANARY_PORT), bound = tcp_socket(AF_INET),
	    accepted;

	ok(bind_to(bound, "0.0.0.0", WEB_INSIDE));
	assert_switched(bound);
	assert_misses_canary(bound, canary);
	close(bound);

	bound = web_listener();
	accepted = accept_client(bound, REMOTE, HOST4).server;
	close(bound);
	listen_on("127.0.0.1", WEB_INSIDE);
	ok(dissolve(accepted));
	assert_misses_canary(accepted, canary);
}

SCENARIO(udp_server_sees_its_clients, DIRECT, .on = NETWORKS, .publish = WEB_UDP)
{
	int server = udp_server("::", WEB_INSIDE);

	assert_int_equal(port_of(local_of(server)), WEB_INSIDE);
	assert_string_equal(ip_of(exchange(server, udp_client(REMOTE, HOST4, WEB_OUTSIDE))),
			    MAPPED NEAR4);
	assert_string_equal(ip_of(exchange(server, udp_client(REMOTE, HOST6, WEB_OUTSIDE))), NEAR6);
	assert_not_switched(server);
}

SCENARIO(udp_server_is_reached_from_inside_and_from_the_host, DIRECT, .publish = WEB_UDP)
{
	int server = udp_server("0.0.0.0", WEB_INSIDE);

	assert_string_equal(ip_of(exchange(server, udp_client(CONTAINER, "127.0.0.1", WEB_INSIDE))),
			    "127.0.0.1");
	exchange(server, udp_client(CONTAINER, own_ip(AF_INET), WEB_INSIDE));
	assert_string_equal(ip_of(exchange(server, udp_client(HOST, "127.0.0.1", WEB_OUTSIDE))),
			    own_ip(AF_INET));
	exchange(server, udp_client(HOST, HOST4, WEB_OUTSIDE));
}
