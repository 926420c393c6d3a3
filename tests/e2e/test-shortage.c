/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Each request of the library for memory or for a descriptor fails in turn, alone and with all that
 * follow it.  The program notices nothing but the slow path, and afterwards not even that.
 */
#include "harness.h"
#include "shortage.h"

struct plan {
	enum resource resource;
	int granted;
	bool lasting, struck;
};

static struct plan plan;
static int listener, datagram_server;

static void begin(void *data, int *fd)
{
	const struct plan *given = data;

	shortage_begin(given->resource, given->granted, given->lasting);
}

static void end(void *data, int *fd)
{
	((struct plan *)data)->struck |= shortage_end();
}

static void begin_shortage(void)
{
	call(EMBEDDER, begin, &plan, sizeof(plan), -1);
}

static void end_shortage(void)
{
	call(EMBEDDER, end, &plan, sizeof(plan), -1);
}

static void for_each_plan(void (*attempt)(void))
{
	int strikes = 0;

	for (int kind = 0; kind < 4; kind++) {
		for (int granted = 0; granted == 0 || plan.struck; granted++) {
			plan = (struct plan){ kind / 2, granted, kind % 2 };
			fprintf(stderr, "resource %d, %d granted, lasting %d\n", plan.resource,
				granted, plan.lasting);
			attempt();
			strikes += plan.struck;
		}
	}
	assert_true(strikes > 0);
}

static void use_set_up_calls(void)
{
	struct b4ns_container *container = NULL;
	struct b4ns_ctx *ctx = NULL;
	int result;

	shortage_begin(plan.resource, plan.granted, plan.lasting);
	result = b4ns_ctx_new(&ctx, NULL) ?:
		 b4ns_container_new(ctx, "short", 0, &container) ?:
		 b4ns_container_ignore(container, "10.0.0.0/8,fd00::/8", NULL) ?:
		 b4ns_container_set_outbound_address(container, HOST4, NULL) ?:
		 b4ns_publish_add(ctx, container, "9080-9081:80-81,9053:53/udp,82", NULL) ?:
		 b4ns_publish_remove(ctx, container, "9080:80", NULL) ?:
		 b4ns_publish_set_peers(ctx, NEAR4, NULL) ?:
		 b4ns_redirect_set(ctx, "10.1.1.1:80", NEAR4 ":80," FAR4 ":80", 0, NULL) ?:
		 MIN(b4ns_container_get_fd(container), 0);
	b4ns_container_free(container);
	b4ns_ctx_free(ctx);
	plan.struck = shortage_end() || (result == -EMFILE && plan.lasting);
	if (result && (!plan.struck || (result != -ENOMEM && result != -EMFILE)))
		fail_with("set-up failed with %s", strerrorname_np(-result));
}

static void check_set_up_calls(void *data, int *fd)
{
	for_each_plan(use_set_up_calls);
}

SCENARIO(set_up_fails_cleanly)
{
	assert_dials_fast(FAR4);
	call(EMBEDDER, check_set_up_calls, NULL, 0, -1);
}

static void connect_with_state(const char *ip)
{
	int fd = tcp_socket(family_of(ip)), epoll = ok(epoll_create1(0)), far;

	set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 4);
	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN }));
	ok(connect_to(fd, ip, FAR_PORT));
	assert_int_equal(get_option(fd, IPPROTO_TCP, TCP_KEEPCNT), 4);
	far = far_end();
	send_text(far, "data");
	wait_for(epoll, POLLIN);
	assert_receives(fd, "data");
	close(far);
	close(epoll);
	close(fd);
}

static void connect_in_shortage(int unused)
{
	int fd = tcp_socket(AF_INET), copy = ok(dup(fd));

	connect_with_state(FAR4);
	connect_with_state(FAR6);
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_reaches_remote(copy);
}

/* A new process leaves the library least to go by. */
static void try_outbound(void)
{
	begin_shortage();
	join(spawn(connect_in_shortage, -1));
	end_shortage();
	assert_dials_fast(FAR4);
}

SCENARIO(connect_takes_the_slow_path, .on = SLIRP | BRIDGE | PASSIVE)
{
	for_each_plan(try_outbound);
}

static void try_behind_firewall(void)
{
	int fd = tcp_socket(AF_INET);

	shell_at(CONTAINER,
		 "iptables-nft -A OUTPUT -p tcp -j REJECT --reject-with tcp-reset -d " FAR4);
	begin_shortage();
	assert_errno(connect_to(fd, FAR4, FAR_PORT), ECONNREFUSED);
	end_shortage();
	assert_errno(connect_to(fd, FAR4, FAR_PORT), ECONNREFUSED);
	close(fd);
}

SCENARIO(firewall_is_never_overlooked)
{
	assert_dials_fast(FAR4);
	for_each_plan(try_behind_firewall);
}

/* A client may be turned away, or kept waiting until the shortage is over; never forgotten. */
static void try_client(const char *ip)
{
	int client = socket_at(REMOTE, family_of(ip), SOCK_STREAM), fd = -1;
	struct pollfd ends[] = { { listener, POLLIN }, { client, POLLIN } };
	int64_t start = now_ms();

	begin_shortage();
	connect_unseen(client, ip, WEB_OUTSIDE);
	while (fd < 0 && !ends[1].revents) {
		ok(poll(ends, 2, 5));
		fd = accept(listener, NULL, NULL);
		if (now_ms() - start > 20)
			end_shortage();
		assert_true(now_ms() - start < patience_ms());
	}
	end_shortage();
	if (fd >= 0) {
		send(fd, "hello", 5, 0);
		wait_for(client, POLLIN);
	}
	close_pair((struct pair){ client, fd });
	while ((fd = accept(listener, NULL, NULL)) >= 0)
		close(fd);
	close_pair(accept_client(listener, REMOTE, ip));
}

static void try_inbound(void)
{
	try_client(HOST4);
	try_client(HOST6);
}

SCENARIO(published_port_recovers, .publish = WEB)
{
	listener = listen_on("::", WEB_INSIDE);
	set_nonblocking(listener);
	for_each_plan(try_inbound);
	assert_switched(accept_client(listener, REMOTE, HOST4).server);
}

static void try_listen(void)
{
	begin_shortage();
	listener = web_listener();
	end_shortage();
	eventually(!is_refused(REMOTE, HOST4, WEB_OUTSIDE));
	wait_for(listener, POLLIN);
	close(listener);
	eventually(is_refused(REMOTE, HOST4, WEB_OUTSIDE));
}

SCENARIO(server_that_starts_in_a_shortage_is_published_after_it, .publish = WEB)
{
	for_each_plan(try_listen);
}

static bool delivers(int client)
{
	send(client, "query", 5, 0);
	return !stays_quiet(datagram_server);
}

static void try_datagram(void)
{
	int client = udp_client(REMOTE, HOST4, 8053);

	begin_shortage();
	delivers(client);
	end_shortage();
	eventually(delivers(client));
	while (recv(datagram_server, NULL, 0, MSG_DONTWAIT) >= 0)
		continue;
}

SCENARIO(udp_port_recovers, .publish = "8053:53/udp")
{
	datagram_server = udp_server("0.0.0.0", 53);
	for_each_plan(try_datagram);
}
