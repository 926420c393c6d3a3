/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What cannot be handed over is relayed, and neither end can tell. */
#include "harness.h"

#define DNS "8053:53/udp"
#define DNS_OUTSIDE 8053
#define DNS_INSIDE 53

static struct pair relayed_pair(void)
{
	int listener = listen_on("::", WEB_INSIDE);
	struct pair pair = accept_client(listener, REMOTE, HOST6);

	assert_not_switched(pair.server);
	return pair;
}

static void check_half_close(int first, int second)
{
	send_text(first, "last words");
	ok(shutdown(first, SHUT_WR));
	assert_receives(second, "last words");
	assert_read_ends(second, 0);
	send_text(second, "reply");
	close(second);
	assert_receives(first, "reply");
	assert_read_ends(first, 0);
}

SCENARIO(clients_half_close_is_passed_on, .on = LOOPS | UNKILLABLE | FOREIGN, .publish = WEB)
{
	struct pair pair = relayed_pair();

	check_half_close(pair.client, pair.server);
}

SCENARIO(servers_half_close_is_passed_on, .publish = WEB)
{
	struct pair pair = relayed_pair();

	check_half_close(pair.server, pair.client);
}

SCENARIO(urgent_data_is_passed_on_and_so_is_what_follows, .publish = WEB)
{
	struct pair pair = relayed_pair();
	char byte;

	send_text(pair.client, "before");
	ok(send(pair.client, "!", 1, MSG_OOB));
	send_text(pair.client, "after");
	ok(shutdown(pair.client, SHUT_WR));
	wait_for(pair.server, POLLPRI);
	assert_receives(pair.server, "before");
	assert_int_equal(recv(pair.server, &byte, 1, MSG_OOB), 1);
	assert_int_equal(byte, '!');
	assert_receives(pair.server, "after");
	assert_read_ends(pair.server, 0);
}

SCENARIO(clients_reset_is_passed_on, .publish = WEB)
{
	struct pair pair = relayed_pair();

	close_with_reset(pair.client);
	assert_read_ends(pair.server, ECONNRESET);
}

SCENARIO(servers_reset_is_passed_on_after_its_bytes, .publish = WEB)
{
	struct pair pair = relayed_pair();

	send_text(pair.server, "413 Too Large");
	close_with_reset(pair.server);
	assert_receives(pair.client, "413 Too Large");
	assert_read_ends(pair.client, ECONNRESET);
}

SCENARIO(writer_learns_that_the_reader_has_gone, .publish = WEB)
{
	struct pair pair = relayed_pair();

	close(pair.client);
	eventually(write(pair.server, "x", 1) < 0);
}

/* Return: how much @fd took before it stayed full. */
static size_t fill(int fd)
{
	static const char block[65536];
	size_t total = 0;

	set_nonblocking(fd);
	while (ok(poll(&(struct pollfd){ fd, POLLOUT }, 1, 200))) {
		total += ok(write(fd, block, sizeof(block)));
		assert_in_range(total, 0, 256 << 20);
	}
	return total;
}

static size_t drain(int fd)
{
	static char block[65536];
	size_t total = 0;

	for (ssize_t count; (count = ok(read(fd, block, sizeof(block))));)
		total += count;
	return total;
}

SCENARIO(stalled_reader_stalls_its_writer_and_nobody_else, .on = LOOPS, .publish = WEB)
{
	int listener = listen_on("::", WEB_INSIDE);
	struct pair pair = accept_client(listener, REMOTE, HOST6);
	size_t sent = fill(pair.client);

	accept_client(listener, REMOTE, HOST6);
	assert_dials_fast(FAR4);
	send_text(pair.server, "the other way");
	assert_receives(pair.client, "the other way");
	ok(shutdown(pair.client, SHUT_WR));
	assert_int_equal(drain(pair.server), sent);
}

static void read_after_the_program_has_gone(int client)
{
	size_t expected;

	assert_int_equal(read(client, &expected, sizeof(expected)), sizeof(expected));
	usleep(300000);
	assert_int_equal(drain(client), expected);
}

SCENARIO(bytes_under_way_outlive_the_container, .publish = WEB)
{
	static const char block[1 << 20];
	struct pair pair = relayed_pair();

	spawn_at(REMOTE, read_after_the_program_has_gone, pair.client);
	ok(write(pair.server, &(size_t){ sizeof(block) }, sizeof(size_t)));
	assert_int_equal(write(pair.server, block, sizeof(block)), sizeof(block));
}

static void close_gently(int fd)
{
	close(fd);
}

SCENARIO(ended_connections_leave_nothing_behind, .publish = WEB)
{
	int listener = listen_on("::", WEB_INSIDE), before;

	accept_client(listener, REMOTE, HOST6);
	before = embedder_usage().descriptors;
	for (int i = 0; i < 100; i++) {
		struct pair pair = accept_client(listener, REMOTE, HOST6);

		(i % 4 == 1 ? close_with_reset : close_gently)(pair.client);
		(i % 4 == 3 ? close_with_reset : close_gently)(pair.server);
	}
	eventually(embedder_usage().descriptors <= before + 4);
}

SCENARIO(filter_that_is_not_killable_gets_relayed_clients, .on = UNKILLABLE | MERGED,
	 .publish = WEB)
{
	assert_not_switched(accept_client(web_listener(), REMOTE, HOST4).server);
	assert_counted(IN_SWITCHED, NONE, 0);
}

SCENARIO(container_with_a_firewall_gets_no_host_socket, .publish = WEB)
{
	int listener = web_listener(), fd;

	assert_switched(accept_client(listener, REMOTE, HOST4).server);
	shell_at(CONTAINER, "iptables-nft -A OUTPUT -d " FAR4 " -j DROP");
	fd = accept_client(listener, REMOTE, HOST4).server;
	assert_not_switched(fd);
	assert_string_equal(ip_of(peer_of(fd)), NEAR4);
	assert_counted(IN_RELAYED, FIREWALL, 1);
}

SCENARIO(containers_firewall_guards_its_published_port, .publish = WEB)
{
	int listener = web_listener(), client;

	shell_at(CONTAINER,
		 "iptables-nft -A INPUT -p tcp --dport 80 -j REJECT --reject-with tcp-reset");
	client = socket_at(REMOTE, AF_INET, SOCK_STREAM);
	if (connect_unseen(client, HOST4, WEB_OUTSIDE) == 0)
		assert_read_ends(client, ECONNRESET);
	assert_true(stays_quiet(listener));
}

SCENARIO(container_with_restricted_routes_gets_no_host_socket, .publish = WEB)
{
	static const char *const changes[][2] = {
		{ "ip route delete default", "ip route add default via 10.0.2.2" },
		{ "ip route add prohibit " FAR4, "ip route delete " FAR4 },
	};
	int listener = web_listener();

	for (size_t i = 0; i < LENGTH(changes); i++) {
		assert_switched(accept_client(listener, REMOTE, HOST4).server);
		shell_at(CONTAINER, "%s", changes[i][0]);
		assert_not_switched(accept_client(listener, REMOTE, HOST4).server);
		shell_at(CONTAINER, "%s", changes[i][1]);
	}
}

SCENARIO(internal_network_gets_no_host_socket, .on = BRIDGE, .publish = WEB)
{
	int listener = web_listener();

	shell_at(MIDDLE, "sysctl -qw net.ipv4.conf.br0.forwarding=0");
	assert_not_switched(accept_client(listener, REMOTE, HOST4).server);
}

SCENARIO(client_whose_way_back_differs_is_relayed, .publish = WEB, .changes_host = true)
{
	int listener = web_listener(), client, fd;

	add_second_link("eth1");
	shell_at(HOST, "ip route add " FAR4 " via 203.0.113.2");
	client = web_client_at(FAR4, 0, SOCK_STREAM);
	fd = ok(accept(listener, NULL, NULL));
	assert_joined(client, fd);
	assert_string_equal(ip_of(peer_of(fd)), FAR4);
	assert_counted(IN_RELAYED, ASYMMETRIC_ROUTE, 1);
}

/* ---- UDP ---- */

static void echo_one(int server)
{
	static char datagram[65536];
	struct address from = { .length = sizeof(from.in6) };
	ssize_t size;

	wait_for(server, POLLIN);
	size = ok(recvfrom(server, datagram, sizeof(datagram), 0, &from.any, &from.length));
	assert_int_equal(sendto(server, datagram, size, 0, &from.any, from.length), size);
}

SCENARIO(datagrams_pass_in_every_family, .on = NETWORKS | DISPATCH | FOREIGN, .publish = DNS)
{
	int server = udp_server("::", DNS_INSIDE);

	exchange(server, udp_client(REMOTE, HOST4, DNS_OUTSIDE));
	exchange(server, udp_client(REMOTE, HOST6, DNS_OUTSIDE));
	exchange(server, udp_client(HOST, "127.0.0.1", DNS_OUTSIDE));
	assert_true(is_refused(REMOTE, HOST4, DNS_OUTSIDE));
	assert_counted(UDP_RELAYED, UDP, 3);
}

SCENARIO(datagrams_keep_their_size_and_order, .publish = DNS)
{
	static const size_t sizes[] = { 0, 1, 1472, 1473, 0, 9000, 65507, 2 };
	static char sent[65536], received[65536];
	int server = udp_server("0.0.0.0", DNS_INSIDE),
	    client = udp_client(REMOTE, HOST4, DNS_OUTSIDE);

	for (size_t i = 0; i < sizeof(sent); i++)
		sent[i] = (char)(i % 251);
	for (size_t i = 0; i < LENGTH(sizes); i++)
		assert_int_equal(send(client, sent, sizes[i], 0), sizes[i]);
	for (size_t i = 0; i < LENGTH(sizes); i++) {
		echo_one(server);
		wait_for(client, POLLIN);
		assert_int_equal(recv(client, received, sizeof(received), 0), sizes[i]);
		assert_memory_equal(received, sent, sizes[i]);
	}
}

SCENARIO(each_client_is_a_flow_of_its_own, .publish = DNS)
{
	int server = udp_server("0.0.0.0", DNS_INSIDE), clients[50], ports[50];

	for (size_t i = 0; i < LENGTH(clients); i++) {
		clients[i] = udp_client(REMOTE, HOST4, DNS_OUTSIDE);
		ports[i] = port_of(exchange(server, clients[i]));
	}
	for (size_t i = 0; i < LENGTH(clients); i++)
		assert_int_equal(port_of(exchange(server, clients[i])), ports[i]);
}

/* A connected client drops an answer from any other address. */
SCENARIO(answer_comes_from_the_address_that_was_asked, .publish = DNS, .changes_host = true)
{
	int server = udp_server("::", DNS_INSIDE);

	shell_at(HOST, "ip address add 192.0.2.9/24 dev eth0\n"
		       "ip address add 2001:db8::9/64 dev eth0 nodad");
	for (size_t i = 0; i < 4; i++)
		exchange(server,
			 udp_client(REMOTE,
				    (const char *[]){ HOST4, "192.0.2.9", HOST6, "2001:db8::9" }[i],
				    DNS_OUTSIDE));
}

SCENARIO(udp_server_on_the_containers_loopback_stays_private, .publish = DNS)
{
	int server = udp_server("127.0.0.1", DNS_INSIDE);

	send_text(udp_client(REMOTE, HOST4, DNS_OUTSIDE), "query");
	send_text(udp_client(HOST, "127.0.0.1", DNS_OUTSIDE), "query");
	assert_true(stays_quiet(server));
}

SCENARIO(flow_survives_its_servers_restart, .publish = DNS)
{
	int server = udp_server("0.0.0.0", DNS_INSIDE),
	    client = udp_client(REMOTE, HOST4, DNS_OUTSIDE);

	exchange(server, client);
	close(server);
	/* If it is late, it reaches the next server and passes for the exchange's own. */
	send_text(client, "ping");
	assert_true(stays_quiet(client));
	server = udp_server("0.0.0.0", DNS_INSIDE);
	exchange(server, client);
}

static void flood_from_many_ports(int done)
{
	struct address to = address(HOST4, DNS_OUTSIDE);

	for (int port = 10000; port < 35000; port++) {
		int fd = ok(socket(AF_INET, SOCK_DGRAM, 0));

		ok(bind_to(fd, NEAR4, port));
		ok(sendto(fd, "", 0, 0, &to.any, to.length));
		close(fd);
		if (port % 100 == 0)
			usleep(1000);
	}
	send_text(done, "done");
}

SCENARIO(flows_are_capped_and_new_ones_still_served, .publish = DNS)
{
	int server = udp_server("0.0.0.0", DNS_INSIDE), client, done[2];

	ok(pipe(done));
	spawn_at(REMOTE, flood_from_many_ports, done[1]);
	assert_dials_fast(FAR4);
	assert_receives(done[0], "done");
	while (!stays_quiet(server))
		ok(recv(server, NULL, 0, 0));
	assert_in_range(embedder_usage().descriptors, 1, 5000);
	client = udp_client(REMOTE, HOST4, DNS_OUTSIDE);
	exchange(server, client);
}
