/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every way of accepting gets outside clients, under their own addresses. */
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>

#include "harness.h"
#include "options.h"
#include "uring.h"

#define WORKERS 4

static int assert_accepts(int listener, int client)
{
	struct address peer = { .length = sizeof(peer.in6) };
	int fd = ok(accept(listener, &peer.any, &peer.length));

	assert_string_equal(ip_of(peer), NEAR4);
	assert_int_equal(port_of(peer), port_of(local_of(client)));
	assert_switched(fd);
	assert_joined(fd, client);
	return fd;
}

SCENARIO(client_is_handed_over, .on = NETWORKS | LOOPS, .publish = WEB)
{
	int listener = web_listener(), client = web_client(), fd = assert_accepts(listener, client);

	assert_string_equal(ip_of(peer_of(fd)), NEAR4);
	assert_int_equal(port_of(peer_of(fd)), port_of(local_of(client)));
	assert_string_equal(ip_of(local_of(fd)), own_ip(AF_INET));
	assert_int_equal(port_of(local_of(fd)), WEB_INSIDE);
	assert_not_switched(listener);
	assert_int_equal(port_of(local_of(listener)), WEB_INSIDE);
	assert_counted(IN_SWITCHED, NONE, 1);
}

SCENARIO(dual_stack_server_sees_both_families, .on = NETWORKS, .publish = WEB)
{
	int listener = listen_on("::", WEB_INSIDE), client = web_client(), fd;
	struct address peer = { .length = sizeof(peer.in6) };

	fd = ok(accept(listener, &peer.any, &peer.length));
	assert_switched(fd);
	assert_joined(fd, client);
	assert_string_equal(ip_of(peer), MAPPED NEAR4);
	assert_string_equal(ip_of(peer_of(fd)), MAPPED NEAR4);
	assert_string_equal(ip_of(local_of(fd)) + strlen(MAPPED), own_ip(AF_INET));
	assert_int_equal(port_of(local_of(fd)), WEB_INSIDE);

	client = dial_from(REMOTE, HOST6, WEB_OUTSIDE);
	fd = ok(accept(listener, &peer.any, &peer.length));
	assert_not_switched(fd);
	assert_joined(fd, client);
	assert_string_equal(ip_of(peer), NEAR6);
	assert_int_equal(port_of(peer), port_of(local_of(client)));
	assert_string_equal(ip_of(peer_of(fd)), NEAR6);
	assert_string_equal(ip_of(local_of(fd)), own_ip(AF_INET6));
	assert_counted(IN_RELAYED, IPV6_CLIENT, 1);
}

static int outcome(int result)
{
	return result < 0 ? errno : 0;
}

static void assert_same_answer(int fd, int model, int level, int name, socklen_t room)
{
	int values[2][2] = { { -7, -7 }, { -7, -7 } };
	socklen_t sizes[2] = { room, room };

	assert_int_equal(outcome(getsockopt(fd, level, name, values[0], &sizes[0])),
			 outcome(getsockopt(model, level, name, values[1], &sizes[1])));
	assert_int_equal(sizes[0], sizes[1]);
	assert_memory_equal(values[0], values[1], sizeof(values[0]));
}

/* Erlang copies them from the listener, and Java sets the traffic class. */
SCENARIO(dual_stack_servers_ipv4_client_has_ipv6_options, .on = LOOPS, .publish = WEB)
{
	static const int names[] = { IPV6_TCLASS,      IPV6_UNICAST_HOPS, IPV6_MTU_DISCOVER,
				     IPV6_RECVTCLASS,  IPV6_RECVHOPLIMIT, IPV6_RECVERR,
				     IPV6_RECVPKTINFO, IPV6_DONTFRAG,	  IPV6_V6ONLY };
	static const int values[] = { 1, 0, 2, 0xb8, 255, 256, -2 };
	int listener = listen_on("::", WEB_INSIDE), model;
	struct pair pair = accept_client(listener, REMOTE, HOST4);

	dial("127.0.0.1", WEB_INSIDE);
	model = ok(accept(listener, NULL, NULL));
	assert_switched(pair.server);
	for (socklen_t room = 0; room <= 8; room += 2)
		assert_same_answer(pair.server, model, SOL_SOCKET, SO_DOMAIN, room);
	for (size_t i = 0; i < LENGTH(values) * LENGTH(names); i++) {
		int name = names[i % LENGTH(names)], value = values[i / LENGTH(names)];

		assert_same_answer(pair.server, model, IPPROTO_IPV6, name, sizeof(int));
		assert_int_equal(
			outcome(setsockopt(pair.server, IPPROTO_IPV6, name, &value, sizeof(value))),
			outcome(setsockopt(model, IPPROTO_IPV6, name, &value, sizeof(value))));
	}
	assert_int_equal(get_option(ok(dup(pair.server)), IPPROTO_IPV6, IPV6_TCLASS), 255 & ~3);
	assert_string_equal(ip_of(peer_of(pair.server)), MAPPED NEAR4);
	assert_joined(pair.client, pair.server);
}

SCENARIO(ipv4_servers_client_has_no_ipv6_options, .publish = WEB ",8081:81")
{
	int other = listen_on("::", 81), fd = accept_client(web_listener(), REMOTE, HOST4).server;

	dial_from(REMOTE, HOST4, 8081);
	assert_switched(ok(accept(other, NULL, NULL)));
	assert_int_equal(get_option(fd, SOL_SOCKET, SO_DOMAIN), AF_INET);
	assert_errno(setsockopt(fd, IPPROTO_IPV6, IPV6_TCLASS, &(int){ 8 }, 4), ENOPROTOOPT);
}

/* nginx: "listen 80; listen [::]:80;" */
SCENARIO(listener_for_each_family_gets_its_own, .publish = WEB)
{
	int v4 = web_listener(), v6 = web_listener_with("::", IPPROTO_IPV6, IPV6_V6ONLY, 1);

	assert_string_equal(ip_of(peer_of(accept_client(v6, REMOTE, HOST6).server)), NEAR6);
	assert_string_equal(ip_of(peer_of(accept_client(v4, REMOTE, HOST4).server)), NEAR4);
}

SCENARIO(server_on_the_containers_own_address_is_published, .on = NETWORKS, .publish = WEB)
{
	int listener = listen_on(own_ip(AF_INET), WEB_INSIDE);

	assert_accepts(listener, web_client());
}

SCENARIO(server_of_another_user_is_served, .publish = "8080:8000")
{
	int listener;

	become_user(1000);
	listener = listen_on("0.0.0.0", 8000);
	assert_accepts(listener, web_client());
}

SCENARIO(accept4_flags_hold, .publish = WEB)
{
	int listener = web_listener();

	for (int i = 0; i < 4; i++) {
		int flags = (i & 1 ? SOCK_CLOEXEC : 0) | (i & 2 ? SOCK_NONBLOCK : 0), fd, lowest;

		web_client();
		assert_errno(accept4(listener, NULL, NULL, flags | 1), EINVAL);
		lowest = ok(dup(0));
		close(lowest);
		wait_for(listener, POLLIN);
		fd = ok(accept4(listener, NULL, NULL, flags));
		assert_int_equal(fd, lowest);
		assert_switched(fd);
		assert_int_equal(fcntl(fd, F_GETFD), i & 1 ? FD_CLOEXEC : 0);
		assert_int_equal(fcntl(fd, F_GETFL), O_RDWR | (i & 2 ? O_NONBLOCK : 0));
		set_nonblocking(listener);
	}
}

SCENARIO(short_address_buffer_is_not_overrun, .publish = WEB)
{
	int listener = listen_on("::", WEB_INSIDE);

	for (socklen_t room = 0; room < 40; room += 7) {
		unsigned char buffer[48];
		socklen_t length = room;
		struct address whole;

		web_client();
		memset(buffer, 0xaa, sizeof(buffer));
		whole = peer_of(ok(accept(listener, (struct sockaddr *)buffer, &length)));
		assert_int_equal(length, sizeof(whole.in6));
		assert_memory_equal(buffer, &whole.any, MIN(room, length));
		assert_int_equal(buffer[MIN(room, length)], 0xaa);
	}
}

SCENARIO(bad_address_buffer_costs_no_descriptor, .publish = WEB)
{
	int listener = web_listener(), before;
	struct address peer;

	web_client();
	web_client();
	before = own_usage().descriptors;
	assert_errno(syscall(SYS_accept4, listener, 1, &(int){ 16 }, 0), EFAULT);
	assert_errno(syscall(SYS_accept4, listener, &peer, &(int){ -1 }, 0), EINVAL);
	assert_int_equal(own_usage().descriptors, before);
}

SCENARIO(listeners_options_are_inherited_as_by_a_local_client, .publish = WEB)
{
	for (const struct option *option = options; option < options + option_count; option++) {
		int listener = tcp_socket(AF_INET), inside, model, client, fd;

		set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
		if (!option->common || !option_apply(option, listener)) {
			close(listener);
			continue;
		}
		ok(bind_to(listener, "0.0.0.0", WEB_INSIDE));
		ok(listen(listener, 8));
		inside = dial("127.0.0.1", WEB_INSIDE);
		model = ok(accept(listener, NULL, NULL));
		client = web_client();
		fd = ok(accept(listener, NULL, NULL));
		assert_switched(fd);
		/* These mean nothing once there is a connection. */
		if (!strstr("SO_REUSEPORT SO_BROADCAST TCP_SYNCNT IP_BIND_ADDRESS_NO_PORT",
			    option->label))
			assert_same_option(option, fd, model);
		for (size_t i = 0; i < 5; i++)
			close((int[]){ inside, client, model, fd, listener }[i]);
	}
}

SCENARIO(option_set_on_a_listener_in_use_is_inherited, .publish = WEB)
{
	int listener = web_listener();

	assert_false(get_option(assert_accepts(listener, web_client()), IPPROTO_TCP, TCP_NODELAY));
	set_option(listener, IPPROTO_TCP, TCP_NODELAY, 1);
	assert_true(get_option(assert_accepts(listener, web_client()), IPPROTO_TCP, TCP_NODELAY));
}

SCENARIO(no_client_is_lost_to_emfile, .on = LOOPS, .publish = WEB)
{
	int listener = web_listener(), outside = web_client(), inside;
	struct rlimit usual;

	wait_for(listener, POLLIN);
	inside = dial("127.0.0.1", WEB_INSIDE);
	ok(getrlimit(RLIMIT_NOFILE, &usual));
	ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, usual.rlim_max }));
	for (int i = 0; i < 3; i++) {
		assert_errno(accept(listener, NULL, NULL), EMFILE);
		wait_for(listener, POLLIN);
	}
	ok(setrlimit(RLIMIT_NOFILE, &usual));
	for (int i = 0; i < 2; i++) {
		wait_for(listener, POLLIN);
		send_text(ok(accept(listener, NULL, NULL)), "hello");
	}
	assert_receives(outside, "hello");
	assert_receives(inside, "hello");
	assert_true(stays_quiet(listener));
}

/* ---- Readiness ---- */

SCENARIO(select_and_poll_report_each_client_once, .publish = WEB)
{
	int listener = web_listener(), clients[5];

	set_nonblocking(listener);
	assert_errno(accept(listener, NULL, NULL), EAGAIN);
	for (size_t i = 0; i < LENGTH(clients); i++)
		clients[i] = web_client();
	for (size_t i = 0; i < LENGTH(clients); i++) {
		fd_set readable;

		FD_ZERO(&readable);
		FD_SET(listener, &readable);
		assert_int_equal(select(listener + 1, &readable, NULL, NULL,
					&(struct timeval){ patience_ms() / 1000 }),
				 1);
		assert_accepts(listener, clients[i]);
	}
	assert_true(stays_quiet(listener));
	assert_errno(accept(listener, NULL, NULL), EAGAIN);
}

static void visit_in_bursts(int unused)
{
	for (int burst = 0; burst < 10; burst++) {
		int clients[30];

		for (size_t i = 0; i < LENGTH(clients); i++)
			clients[i] = dial(HOST4, WEB_OUTSIDE);
		for (size_t i = 0; i < LENGTH(clients); i++) {
			assert_receives(clients[i], "hello");
			close(clients[i]);
		}
	}
}

static atomic_int *served;
static uint32_t trigger;

static void serve_by_epoll(int listener)
{
	int epoll = ok(epoll_create1(0)), fd;

	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){ EPOLLIN | trigger }));
	while (*served < 300) {
		if (ok(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, 20)) == 0)
			continue;
		while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0) {
			assert_switched(fd);
			send_text(fd, "hello");
			close(fd);
			++*served;
			if (trigger != EPOLLET)
				break;
		}
		assert_true(fd >= 0 || errno == EAGAIN);
	}
}

static void serve_bursts(uint32_t how, int worker_count)
{
	int listener = web_listener();
	pid_t workers[WORKERS];

	served = shared_memory(sizeof(*served));
	trigger = how;
	set_nonblocking(listener);
	for (int i = 0; i < worker_count; i++)
		workers[i] = spawn(serve_by_epoll, listener);
	spawn_at(REMOTE, visit_in_bursts, -1);
	for (int i = 0; i < worker_count; i++)
		join(workers[i]);
	assert_counted(IN_SWITCHED, NONE, 300);
}

SCENARIO(level_triggered_epoll_misses_no_client, .on = LOOPS, .publish = WEB)
{
	serve_bursts(0, 1);
}

SCENARIO(edge_triggered_epoll_misses_no_client, .on = LOOPS, .publish = WEB)
{
	serve_bursts(EPOLLET, 1);
}

SCENARIO(exclusive_epolls_miss_no_client, .publish = WEB)
{
	serve_bursts(EPOLLEXCLUSIVE, WORKERS);
}

/* Sloppy, but natively each new client is a new edge. */
SCENARIO(each_client_is_an_edge, .publish = WEB)
{
	int listener = web_listener(), epoll = ok(epoll_create1(0));

	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){ EPOLLIN | EPOLLET }));
	for (int i = 0; i < 5; i++) {
		int client = web_client();

		assert_int_equal(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, patience_ms()),
				 1);
		assert_accepts(listener, client);
	}
}

SCENARIO(reuseport_listeners_share_the_clients, .publish = WEB)
{
	struct pollfd listeners[2];
	int taken[2] = { 0 };

	for (int i = 0; i < 2; i++)
		listeners[i] =
			(struct pollfd){ web_listener_with("0.0.0.0", SOL_SOCKET, SO_REUSEPORT, 1),
					 POLLIN };
	for (int i = 0; i < 64; i++) {
		int client = web_client(), which;

		assert_int_equal(poll(listeners, 2, patience_ms()), 1);
		which = listeners[1].revents != 0;
		assert_accepts(listeners[which].fd, client);
		taken[which]++;
	}
	assert_true(taken[0] && taken[1]);

	close(listeners[0].fd);
	for (int i = 0; i < 8; i++)
		assert_accepts(listeners[1].fd, web_client());
}

/* haproxy -sf */
SCENARIO(clients_outlive_the_listener_that_they_were_waiting_for, .on = LOOPS, .publish = WEB)
{
	int old = web_listener_with("0.0.0.0", SOL_SOCKET, SO_REUSEPORT, 1), successor, clients[8];

	for (size_t i = 0; i < LENGTH(clients); i++) {
		clients[i] = web_client();
		send_text(clients[i], "request");
	}
	wait_for(old, POLLIN);
	successor = web_listener_with("0.0.0.0", SOL_SOCKET, SO_REUSEPORT, 1);
	close(old);
	for (size_t i = 0; i < LENGTH(clients); i++) {
		int fd;

		wait_for(successor, POLLIN);
		fd = ok(accept(successor, NULL, NULL));
		assert_receives(fd, "request");
		send_text(fd, "answer");
	}
	for (size_t i = 0; i < LENGTH(clients); i++)
		assert_receives(clients[i], "answer");
}

SCENARIO(deferred_accept_yields_the_clients_bytes_alone, .on = SLIRP | UNKILLABLE, .publish = WEB)
{
	int listener = web_listener_with("0.0.0.0", IPPROTO_TCP, TCP_DEFER_ACCEPT, 600);

	for (int local = 0; local < 2; local++) {
		int client = local ? dial_from(HOST, "127.0.0.1", WEB_OUTSIDE) : web_client(), fd;

		send_text(client, "request");
		wait_for(listener, POLLIN);
		fd = ok(accept(listener, NULL, NULL));
		assert_receives(fd, "request");
		assert_joined(fd, client);
	}
}

SCENARIO(bytes_and_end_of_file_sent_before_accept_arrive, .on = SLIRP | UNKILLABLE, .publish = WEB)
{
	int listener = web_listener(), client = web_client(), fd;

	send_text(client, "early");
	ok(shutdown(client, SHUT_WR));
	wait_for(listener, POLLIN);
	fd = ok(accept(listener, NULL, NULL));
	assert_receives(fd, "early");
	assert_int_equal(read(fd, &(char){ 0 }, 1), 0);
	send_text(fd, "answer");
	assert_receives(client, "answer");
}

SCENARIO(slow_server_still_gets_a_host_socket, .publish = WEB)
{
	int listener = web_listener(), client = web_client();

	send_text(client, "early");
	usleep(500000);
	assert_int_equal(read(ok(accept(listener, NULL, NULL)), (char[8]){ 0 }, 8), 5);
	assert_counted(IN_SWITCHED, NONE, 1);
}

SCENARIO(client_that_gave_up_blocks_no_other, .publish = WEB)
{
	int listener = web_listener(), client;

	close_with_reset(web_client());
	client = web_client();
	do {
		wait_for(listener, POLLIN);
		send(ok(accept(listener, NULL, NULL)), "hello", 5, 0);
	} while (!stays_quiet(listener) || stays_quiet(client));
	assert_receives(client, "hello");
}

SCENARIO(burst_beyond_the_backlog_is_served, .publish = WEB)
{
	int listener = web_listener(), clients[20];

	ok(listen(listener, 2));
	for (size_t i = 0; i < LENGTH(clients); i++) {
		clients[i] = socket_at(REMOTE, AF_INET, SOCK_STREAM | SOCK_NONBLOCK);
		assert_errno(connect_unseen(clients[i], HOST4, WEB_OUTSIDE), EINPROGRESS);
	}
	for (size_t i = 0; i < LENGTH(clients); i++) {
		wait_for(listener, POLLIN);
		send_text(ok(accept(listener, NULL, NULL)), "hello");
	}
	for (size_t i = 0; i < LENGTH(clients); i++)
		assert_receives(clients[i], "hello");
}

SCENARIO(outside_clients_do_not_starve_an_inside_one, .publish = WEB)
{
	int listener = web_listener(), turns = 0;
	struct tcp_info info;
	socklen_t size = sizeof(info);

	for (int i = 0; i < 20; i++)
		web_client();
	/* For a listener, this is the length of its queue. */
	eventually(getsockopt(listener, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
		   info.tcpi_unacked == 20);
	dial("127.0.0.1", WEB_INSIDE);
	while (is_host_socket(ok(accept(listener, NULL, NULL)))) {
		assert_in_range(++turns, 1, 100);
		web_client();
	}
}

SCENARIO(io_uring_accept_gets_a_relayed_client, .publish = WEB)
{
	int listener = web_listener();
	struct io_uring ring;

	start_ring(&ring);
	for (int server_first = 0; server_first < 2; server_first++) {
		struct io_uring_cqe *done;
		int client;

		io_uring_prep_accept(io_uring_get_sqe(&ring), listener, NULL, NULL, 0);
		assert_int_equal(io_uring_submit(&ring), 1);
		client = web_client();
		ok(io_uring_wait_cqe(&ring, &done));
		assert_joined(server_first ? ok(done->res) : client,
			      server_first ? client : ok(done->res));
		assert_string_equal(ip_of(peer_of(done->res)), NEAR4);
		io_uring_cqe_seen(&ring, done);
	}
	assert_counted(IN_RELAYED, ACCEPT_UNTRAPPED, 2);
}

static void expect_farewell(int unused)
{
	assert_receives(dial(HOST4, WEB_OUTSIDE), "bye");
}

SCENARIO(io_uring_servers_answer_outlives_it, .on = LOOPS, .publish = WEB)
{
	int listener = web_listener();
	struct io_uring_cqe *done;
	struct io_uring ring;

	start_ring(&ring);
	io_uring_prep_accept(io_uring_get_sqe(&ring), listener, NULL, NULL, 0);
	assert_int_equal(io_uring_submit(&ring), 1);
	spawn_at(REMOTE, expect_farewell, -1);
	ok(io_uring_wait_cqe(&ring, &done));
	send_text(ok(done->res), "bye");
}

/* Long enough a run that doorbells are made ahead of their clients. */
static void serve_a_steady_stream(int listener)
{
	for (int i = 0; i < 300; i++) {
		struct pair pair = accept_client(listener, REMOTE, HOST4);

		assert_switched(pair.server);
		close_with_reset(pair.client);
		close(pair.server);
	}
}

SCENARIO(steady_stream_leaves_no_phantom_client, .on = LOOPS, .publish = WEB)
{
	for (int round = 0; round < 2; round++) {
		int listener = web_listener();

		serve_a_steady_stream(listener);
		if (round == 1)
			assert_int_equal(poll(&(struct pollfd){ listener, POLLIN }, 1, 400), 0);
		close(listener);
	}
	assert_counted(IN_SWITCHED, NONE, 600);
}
