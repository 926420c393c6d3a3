/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Many connections at once, and many bytes through one. */
#include "harness.h"

#define CONNECTIONS 10000
#define TRANSFER (UINT64_C(1) << 30)
#define BLOCK_WORDS 32768

/* Every end says its number first, and hears it back when all are open. */
static void dial_all(const char *ip, int port, int count, bool switched)
{
	static int fds[CONNECTIONS];

	for (int i = 0; i < count; i++) {
		fds[i] = dial(ip, port);
		assert_int_equal(is_host_socket(fds[i]), switched);
		ok(write(fds[i], &i, sizeof(i)));
	}
	for (int i = 0, echoed; i < count; i++) {
		assert_int_equal(read(fds[i], &echoed, sizeof(echoed)), sizeof(echoed));
		assert_int_equal(echoed, i);
		close_with_reset(fds[i]);
	}
}

static void accept_all(int listener, int count)
{
	static int fds[CONNECTIONS];

	for (int i = 0; i < count; i++)
		fds[i] = ok(accept(listener, NULL, NULL));
	for (int i = 0, number; i < count; i++) {
		assert_int_equal(read(fds[i], &number, sizeof(number)), sizeof(number));
		ok(write(fds[i], &number, sizeof(number)));
	}
	for (int i = 0; i < count; i++)
		wait_for(fds[i], POLLIN);
}

static void far_server(int listener)
{
	accept_all(listener, CONNECTIONS);
}

SCENARIO(ten_thousand_outbound_connections_are_open_at_once)
{
	spawn_at(REMOTE, far_server, far_listener);
	dial_all(FAR4, FAR_PORT, CONNECTIONS, true);
	assert_counted(OUT_SWITCHED, NONE, CONNECTIONS);
	eventually(embedder_usage().descriptors <= 100);
}

static void ipv4_clients(int unused)
{
	dial_all(HOST4, WEB_OUTSIDE, CONNECTIONS, false);
}

SCENARIO(ten_thousand_inbound_connections_are_open_at_once, .publish = WEB)
{
	int listener = web_listener();

	spawn_at(REMOTE, ipv4_clients, -1);
	accept_all(listener, CONNECTIONS);
	assert_counted(IN_SWITCHED, NONE, CONNECTIONS);
	assert_in_range(embedder_usage().descriptors, 1, 100);
}

static void ipv6_clients(int unused)
{
	dial_all(HOST6, WEB_OUTSIDE, 2000, false);
}

SCENARIO(two_thousand_relayed_connections_are_open_at_once, .publish = WEB)
{
	int listener = listen_on("::", WEB_INSIDE);

	spawn_at(REMOTE, ipv6_clients, -1);
	accept_all(listener, 2000);
	assert_counted(IN_RELAYED, IPV6_CLIENT, 2000);
}

/* Depends on every word and on its place.  Sanitizers would make it the slowest part. */
__attribute__((no_sanitize("address", "undefined"))) static uint64_t
checksum(uint64_t sum, uint64_t *words, bool generate)
{
	for (size_t i = 0; i < BLOCK_WORDS; i++) {
		if (generate)
			words[i] = sum ^ sum >> 29;
		sum = (sum + words[i]) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	}
	return sum;
}

static uint64_t block[BLOCK_WORDS];

static void send_gigabyte(int fd)
{
	uint64_t sum = 1, answer;

	for (uint64_t sent = 0; sent < TRANSFER; sent += sizeof(block)) {
		sum = checksum(sum, block, true);
		assert_int_equal(write(fd, block, sizeof(block)), sizeof(block));
	}
	ok(shutdown(fd, SHUT_WR));
	assert_int_equal(recv(fd, &answer, sizeof(answer), MSG_WAITALL), sizeof(answer));
	assert_int_equal(answer, sum);
}

static void receive_gigabyte(int fd)
{
	uint64_t sum = 1;

	for (uint64_t received = 0; received < TRANSFER; received += sizeof(block)) {
		assert_int_equal(recv(fd, block, sizeof(block), MSG_WAITALL), sizeof(block));
		sum = checksum(sum, block, false);
	}
	assert_int_equal(read(fd, block, 1), 0);
	ok(write(fd, &sum, sizeof(sum)));
}

static void transfer(int from, int to)
{
	pid_t sender = spawn(send_gigabyte, from);

	receive_gigabyte(to);
	join(sender);
}

SCENARIO(gigabyte_arrives_by_a_switched_connection)
{
	int fd = dial(FAR4, FAR_PORT);

	assert_switched(fd);
	transfer(fd, far_end());
}

SCENARIO(gigabyte_arrives_by_the_slow_path)
{
	int fd = tcp_socket(AF_INET);

	ok(bind_to(fd, "0.0.0.0", 4321));
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_not_switched(fd);
	transfer(fd, far_end());
}

SCENARIO(gigabyte_arrives_by_a_connection_that_was_handed_over, .publish = WEB)
{
	struct pair pair = accept_client(listen_on("::", WEB_INSIDE), REMOTE, HOST4);

	assert_switched(pair.server);
	transfer(pair.client, pair.server);
}

SCENARIO(gigabyte_arrives_through_the_relay_each_way, .publish = WEB)
{
	int listener = listen_on("::", WEB_INSIDE);
	struct pair in = accept_client(listener, REMOTE, HOST6);
	struct pair out = accept_client(listener, HOST, "127.0.0.1");

	assert_not_switched(in.server);
	assert_not_switched(out.server);
	transfer(in.client, in.server);
	transfer(out.server, out.client);
}
