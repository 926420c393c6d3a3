/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Exactly what is published can be reached from outside, for as long as it is served. */
#include "harness.h"

SCENARIO(port_is_open_only_while_the_container_listens, .on = LOOPS, .publish = WEB)
{
	for (int round = 0; round < 3; round++) {
		int listener;

		eventually(is_refused(REMOTE, HOST4, WEB_OUTSIDE));
		eventually(is_refused(REMOTE, HOST6, WEB_OUTSIDE));
		listener = listen_on("::", WEB_INSIDE);
		accept_client(listener, REMOTE, HOST4);
		close(listener);
	}
}

SCENARIO(port_is_claimed_before_the_container_listens, .publish = WEB)
{
	for (int v6 = 0; v6 < 2; v6++) {
		int rival = socket_at(HOST, v6 ? AF_INET6 : AF_INET, SOCK_STREAM);

		assert_errno(bind_to(rival, v6 ? HOST6 : HOST4, WEB_OUTSIDE), EADDRINUSE);
	}
}

SCENARIO(waiting_client_is_dropped_with_the_listener, .publish = WEB)
{
	int listener = web_listener(), client = web_client();

	wait_for(listener, POLLIN);
	close(listener);
	assert_read_ends(client, ECONNRESET);
}

/* Return: whether a client is refused, or else dropped without reaching @listener. */
static bool is_turned_away(int listener, enum place from, const char *ip)
{
	int fd = socket_at(from, family_of(ip), SOCK_STREAM);

	if (connect_unseen(fd, ip, WEB_OUTSIDE) == 0) {
		wait_for(fd, POLLIN);
		assert_true(read(fd, &(char){ 0 }, 1) <= 0);
	}
	return stays_quiet(listener);
}

SCENARIO(server_on_the_containers_loopback_stays_private, .on = NETWORKS | UNKILLABLE,
	 .publish = WEB)
{
	int v4 = listen_on("127.0.0.1", WEB_INSIDE), v6 = listen_on("::1", WEB_INSIDE);

	assert_true(is_refused(REMOTE, HOST4, WEB_OUTSIDE));
	assert_true(is_turned_away(v4, HOST, "127.0.0.1"));
	assert_true(is_turned_away(v6, HOST, "::1"));
}

SCENARIO(server_in_a_nested_namespace_stays_private, .publish = WEB)
{
	ok(unshare(CLONE_NEWNET));
	assert_true(is_turned_away(web_listener(), REMOTE, HOST4));
}

SCENARIO(nothing_else_is_published, .publish = HOST4 ":" WEB)
{
	int listener = listen_on("::", WEB_INSIDE), udp = socket_at(HOST, AF_INET, SOCK_DGRAM);

	listen_on("::", 8000);
	accept_client(listener, REMOTE, HOST4);
	assert_true(is_refused(REMOTE, HOST6, WEB_OUTSIDE));
	assert_true(is_refused(HOST, "127.0.0.1", WEB_OUTSIDE));
	assert_true(is_refused(REMOTE, HOST4, WEB_INSIDE));
	assert_true(is_refused(REMOTE, HOST4, 8000));
	ok(bind_to(udp, "0.0.0.0", WEB_OUTSIDE));
}

SCENARIO(port_on_the_hosts_loopback_serves_the_host_alone, .publish = "127.0.0.1:" WEB)
{
	struct pair pair = accept_client(web_listener(), HOST, "127.0.0.1");

	assert_not_switched(pair.server);
	assert_true(is_refused(REMOTE, HOST4, WEB_OUTSIDE));
	assert_counted(IN_RELAYED, LOOPBACK_CLIENT, 1);
}

/* A server that trusts 127.0.0.1 trusts its own container, not every user of the host. */
SCENARIO(hosts_loopback_is_not_shown_as_the_containers, .on = SLIRP | UNKILLABLE, .publish = WEB)
{
	int listener = listen_on("::", WEB_INSIDE);

	assert_null(
		strstr(ip_of(peer_of(accept_client(listener, HOST, "127.0.0.1").server)), "127."));
	assert_string_not_equal(ip_of(peer_of(accept_client(listener, HOST, "::1").server)), "::1");
}

SCENARIO(ipv6_address_alone_is_published, .publish = "[" HOST6 "]:" WEB)
{
	accept_client(listen_on("::", WEB_INSIDE), REMOTE, HOST6);
	assert_true(is_refused(REMOTE, HOST4, WEB_OUTSIDE));
}

/* As with podman's forwarder; a client that dials "localhost" tries ::1 first. */
SCENARIO(ipv6_client_reaches_an_ipv4_server, .publish = WEB)
{
	int listener = web_listener();

	assert_int_equal(peer_of(accept_client(listener, HOST, "::1").server).any.sa_family,
			 AF_INET);
	assert_int_equal(peer_of(accept_client(listener, REMOTE, HOST6).server).any.sa_family,
			 AF_INET);
}

SCENARIO(each_host_port_leads_to_its_container_port, .publish = "8080-8082:80-82,9090:81/TCP")
{
	static const int ports[][2] = { { 8080, 80 }, { 8081, 81 }, { 8082, 82 }, { 9090, 81 } };
	int listeners[3];

	for (int i = 0; i < 3; i++)
		listeners[i] = listen_on("0.0.0.0", 80 + i);
	for (size_t i = 0; i < LENGTH(ports); i++) {
		int client = dial_from(REMOTE, HOST4, ports[i][0]);
		int fd = ok(accept(listeners[ports[i][1] - 80], NULL, NULL));

		assert_joined(fd, client);
		assert_int_equal(port_of(local_of(fd)), ports[i][1]);
	}
}

static int note_port(void *found, const struct b4ns_port *port)
{
	int number = ntohs(((const struct sockaddr_in *)port->host)->sin_port);

	assert_true(port->flags & B4NS_PORT_PICKED);
	assert_true(*(int *)found == 0 || *(int *)found == number);
	*(int *)found = number;
	return 0;
}

static void find_port(void *data, int *fd)
{
	ok(b4ns_publish_foreach(embedder.ctx, embedder.container, note_port, data));
}

SCENARIO(picked_port_is_reported_and_served, .publish = "80")
{
	int listener = web_listener(), port = 0, client;

	call(EMBEDDER, find_port, &port, sizeof(port), -1);
	client = dial_from(REMOTE, HOST4, port);
	assert_joined(client, ok(accept(listener, NULL, NULL)));
}

SCENARIO(map_changes_while_the_container_runs, .on = LOOPS)
{
	int listener = web_listener();

	for (int round = 0; round < 3; round++) {
		struct pair switched, relayed;

		assert_true(is_refused(REMOTE, HOST4, WEB_OUTSIDE));
		ok(publish(WEB));
		await_open_ports();
		assert_int_equal(publish("8080:81"), -EADDRINUSE);
		switched = accept_client(listener, REMOTE, HOST4);
		relayed = accept_client(listener, HOST, "127.0.0.1");
		assert_switched(switched.server);
		ok(unpublish(WEB));
		assert_int_equal(unpublish(WEB), -ENOENT);
		assert_joined(switched.client, switched.server);
		assert_joined(relayed.client, relayed.server);
		close(switched.server);
	}
}

SCENARIO(container_and_siblings_keep_their_addresses, .on = BRIDGE, .publish = WEB)
{
	int listener = web_listener();

	add_sibling();
	for (int i = 0; i < 3; i++) {
		const char *from = (const char *[]){ "127.0.0.1", own_ip(AF_INET), SIBLING4 }[i];
		int client = i < 2 ? dial(from, WEB_INSIDE)
				   : dial_from(SIBLING, own_ip(AF_INET), WEB_INSIDE);
		struct address peer = { .length = sizeof(peer.in) };
		int fd = ok(accept(listener, &peer.any, &peer.length));

		assert_not_switched(fd);
		assert_string_equal(ip_of(peer), from);
		assert_string_equal(ip_of(peer_of(fd)), from);
		assert_joined(fd, client);
	}
}

SCENARIO(container_reaches_its_own_published_port, .on = SLIRP | BRIDGE, .publish = WEB)
{
	int listener = web_listener(), client = dial(HOST4, WEB_OUTSIDE);

	assert_joined(client, ok(accept(listener, NULL, NULL)));
}

SCENARIO(nothing_is_held_for_a_connection_that_was_handed_over, .on = LOOPS, .publish = WEB)
{
	int listener = web_listener(), before;
	struct pair pair = accept_client(listener, REMOTE, HOST4);

	before = embedder_usage().descriptors;
	for (int i = 0; i < 100; i++)
		pair = accept_client(listener, REMOTE, HOST4);
	eventually(embedder_usage().descriptors <= before);
	close(pair.server);
	assert_read_ends(pair.client, 0);
}

static void offer(void *data, int *fd)
{
	ok(b4ns_publish_offer_socket(embedder.ctx, *fd, B4NS_PORT_ACTIVATED));
}

SCENARIO(activated_socket_serves_a_privileged_port)
{
	int listener = listen_on("::", WEB_INSIDE), client, fd;

	assert_int_equal(publish("443:80"), -EACCES);
	/* systemd's ListenStream=443 is dual-stack. */
	call(EMBEDDER, offer, NULL, 0, listen_at(HOST, "::", 443));
	ok(publish("443:80"));
	client = dial_from(REMOTE, HOST4, 443);
	fd = ok(accept(listener, NULL, NULL));
	assert_joined(fd, client);
	assert_string_equal(ip_of(peer_of(fd)), MAPPED NEAR4);
	assert_false(is_host_socket(fd) && get_option(fd, SOL_SOCKET, SO_DOMAIN) == AF_INET6);
}

SCENARIO(range_of_10000_ports_is_served, .publish = "0.0.0.0:10000-19999:20000-29999")
{
	for (int offset = 0; offset < 10000; offset += 3333) {
		int listener = listen_on("0.0.0.0", 20000 + offset);
		int client = dial_from(REMOTE, HOST4, 10000 + offset);

		assert_joined(client, ok(accept(listener, NULL, NULL)));
	}
	assert_true(is_refused(REMOTE, HOST4, 10001));
}

static void hold(void *data, int *netns)
{
	ok(b4ns_container_hold(embedder.container, *netns));
}

SCENARIO(hold_after_a_listener_opens_the_ports_to_an_unfiltered_server, .publish = WEB)
{
	int listener, client;

	assert_dials_fast(FAR4);
	listener = listen_at(CONTAINER, "0.0.0.0", WEB_INSIDE);
	call(EMBEDDER, hold, NULL, 0, ok(open("/proc/self/ns/net", O_RDONLY)));
	await_open_ports();
	client = web_client();
	assert_joined(client, accept_unseen(listener, NULL));
	call(EMBEDDER, hold, NULL, 0, -1);
}
