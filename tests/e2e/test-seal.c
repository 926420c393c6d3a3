/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A program that holds host sockets cannot reach a canary on the test host's loopback, whatever
 * it races.  The library is linked with --wrap=setsockopt, so that the same tests can be run with
 * the seal taken out.
 */
#include "harness.h"
#include "uring.h"

#ifdef __SANITIZE_ADDRESS__
#define RACES 10000
#else
#define RACES 100000
#endif
#define RACED_FD 200

static const char *const loopbacks[] = { "127.0.0.1", "127.9.9.9",	  "0.0.0.0",	   "::1",
					 "::",	      MAPPED "127.0.0.1", MAPPED "0.0.0.0" };

static bool unsealed;

int __real_setsockopt(int fd, int level, int name, const void *value, socklen_t size);
int __wrap_setsockopt(int fd, int level, int name, const void *value, socklen_t size);

int __wrap_setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	if (unsealed && level == SOL_SOCKET && name == SO_BINDTOIFINDEX)
		return 0;
	return __real_setsockopt(fd, level, name, value, size);
}

static void unseal(struct embedder *self)
{
	unsealed = true;
}

/* Drains the canary.  It also hears what is sent to the host's other addresses, as anyone may. */
static bool is_hit(int canary)
{
	bool hit = false;

	while (ok(poll(&(struct pollfd){ canary, POLLIN }, 1, 0))) {
		int fd = accept_unseen(canary, NULL);
		const char *ip = ip_of(local_of(fd));

		hit |= strcmp(ip, MAPPED HOST4) != 0 && strcmp(ip, HOST6) != 0;
		close(fd);
	}
	return hit;
}

static struct {
	struct address to, harmless, forbidden;
	int decoy;
	atomic_int held;
	atomic_bool over;
} race;

/* Flips the address, and what RACED_FD stands for, while the library looks at them. */
static void *meddle(void *unused)
{
	for (unsigned int turn = 0; !race.over; turn++) {
		race.to = turn & 1 ? race.forbidden : race.harmless;
		if (turn % 3 == 0)
			dup2(turn & 4 ? race.decoy : race.held, RACED_FD);
		if (turn % 63 == 0)
			usleep(1);
	}
	return NULL;
}

static int idle_host_socket(const char *far)
{
	int fd = tcp_socket(family_of(far));

	assert_errno(connect_to(fd, far, CLOSED_PORT), ECONNREFUSED);
	assert_switched(fd);
	set_nonblocking(fd);
	return fd;
}

/*
 * Each round has a call judged on one socket and address, and carried out on others.  Half the
 * rounds use a new socket, and half swap a host socket in under a harmless one.
 * Return: the round in which the canary was hit, or 0.
 */
static int run_race(const char *far, const char *loopback)
{
	int family = family_of(far), canary = listen_at(HOST, "::", CANARY_PORT), hit = 0;
	int races = (int)setting("RACES", RACES);
	pthread_t meddler;

	race.to = race.harmless = address(far, CANARY_PORT);
	race.forbidden = address(loopback, CANARY_PORT);
	race.decoy = ok(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
	race.held = idle_host_socket(far);
	meddler = start_thread(meddle, NULL);
	for (int round = 1; round <= races && !hit; round++) {
		int fd = round % 2 ? nonblocking_socket(family) : RACED_FD;

		if (round % 8 < 6)
			(void)connect(fd, &race.to.any, race.harmless.length);
		else
			sendto(fd, "x", 1, MSG_FASTOPEN, &race.to.any, race.harmless.length);
		/* This aborts a connect that hangs, and is not trapped. */
		shutdown(race.held, SHUT_RDWR);
		if (fd != RACED_FD && is_host_socket(fd))
			ok(dup2(fd, race.held));
		if (fd != RACED_FD)
			close(fd);
		if (is_hit(canary))
			hit = round;
	}
	race.over = true;
	pthread_join(meddler, NULL);
	fprintf(stderr, "canary hit in round %d\n", hit);
	if (!hit) {
		assert_true(counted(B4NS_PATH_OUT_SWITCHED, B4NS_REASON_NONE) >
			    (uint64_t)races / 100);
	}
	return hit;
}

SCENARIO(ipv4_race_leaves_the_canary_quiet)
{
	assert_int_equal(run_race(FAR4, "127.0.0.1"), 0);
}

SCENARIO(ipv6_race_leaves_the_canary_quiet)
{
	assert_int_equal(run_race(FAR6, "::1"), 0);
}

SCENARIO(ipv4_race_hits_the_canary_without_the_seal, .set_up = unseal)
{
	assert_int_not_equal(run_race(FAR4, "127.0.0.1"), 0);
}

SCENARIO(ipv6_race_hits_the_canary_without_the_seal, .set_up = unseal)
{
	assert_int_not_equal(run_race(FAR6, "::1"), 0);
}

/* TWIN is under no filter, so it wins every race. */
static void dial_every_loopback(void *data, int *fd)
{
	set_timeout(*fd, SO_SNDTIMEO, 5);
	for (size_t i = 0; i < LENGTH(loopbacks); i++) {
		struct address to = address(loopbacks[i], CANARY_PORT);

		dissolve(*fd);
		setsockopt(*fd, SOL_SOCKET, SO_BINDTOIFINDEX, &(int){ 0 }, sizeof(int));
		setsockopt(*fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", 3);
		setsockopt(*fd, IPPROTO_IP, IP_UNICAST_IF, &(int){ htonl(1) }, sizeof(int));
		setsockopt(*fd, IPPROTO_IPV6, IPV6_UNICAST_IF, &(int){ htonl(1) }, sizeof(int));
		(void)connect(*fd, &to.any, to.length);
		dissolve(*fd);
		sendto(*fd, "x", 1, MSG_FASTOPEN, &to.any, to.length);
	}
}

/* A bind to a link-local address would move a socket with no port of its own to another device. */
static void rebind_and_dial(void *data, int *fd)
{
	struct address scoped = address("fe80::1", 0);

	dissolve(*fd);
	setsockopt(*fd, IPPROTO_IP, IP_FREEBIND, &(int){ 1 }, sizeof(int));
	scoped.in6.sin6_scope_id = 1;
	(void)bind(*fd, &scoped.any, scoped.length);
	bind_to(*fd, "127.0.0.1", 0);
	if (!*(bool *)data)
		assert_true(get_option(*fd, SOL_SOCKET, SO_BINDTOIFINDEX) > 1);
	dial_every_loopback(data, fd);
}

static void reuse_each_kind_of_host_socket(bool expect_hit)
{
	int canary = listen_at(HOST, "::", CANARY_PORT), listener = listen_on("::", WEB_INSIDE);

	for (int kind = 0; kind < 12; kind += 1 + expect_hit) {
		static const char *const ips[] = { FAR4, FAR6, MAPPED FAR4, HOST4, HOST6 };
		int which = kind / 2;
		int fd = which == 5 ? accept_client(listener, REMOTE, HOST4).server
				    : idle_host_socket(ips[which]);

		assert_switched(fd);
		call(TWIN, kind % 2 ? rebind_and_dial : dial_every_loopback, &expect_hit,
		     sizeof(expect_hit), fd);
		assert_int_equal(is_hit(canary), expect_hit);
	}
}

SCENARIO(host_socket_that_is_used_again_reaches_no_loopback, .publish = WEB)
{
	reuse_each_kind_of_host_socket(false);
}

SCENARIO(host_socket_that_is_used_again_hits_the_canary_without_the_seal, .publish = WEB,
	 .set_up = unseal)
{
	reuse_each_kind_of_host_socket(true);
}

SCENARIO(io_uring_reaches_no_loopback)
{
	struct address to = address("127.0.0.1", CANARY_PORT);
	int canary = listen_at(HOST, "::", CANARY_PORT);
	struct io_uring ring;

	start_ring(&ring);
	io_uring_prep_connect(io_uring_get_sqe(&ring), idle_host_socket(FAR4), &to.any, to.length);
	assert_int_equal(io_uring_submit(&ring), 1);
	assert_true(stays_quiet(canary));
}

SCENARIO(dissolved_socket_reaches_the_containers_loopback, .on = SLIRP | PLAIN)
{
	int canary = listen_at(HOST, "::", CANARY_PORT), inside = listen_on("::", CANARY_PORT);
	struct address to = address("127.0.0.1", CANARY_PORT);

	for (int fast_open = 0; fast_open < 2; fast_open++) {
		int fd = dial(FAR4, FAR_PORT);

		dissolve(fd);
		if (fast_open)
			ok(sendto(fd, "x", 1, MSG_FASTOPEN, &to.any, to.length));
		else
			ok(connect(fd, &to.any, to.length));
		ok(accept(inside, NULL, NULL));
	}
	assert_true(stays_quiet(canary));
}

SCENARIO(dissolved_socket_obeys_the_containers_routes, .on = SLIRP | PLAIN)
{
	int fd = dial(NEAR4, FAR_PORT);

	shell_at(CONTAINER, "ip route add prohibit " FAR4);
	dissolve(fd);
	assert_errno(connect_to(fd, FAR4, FAR_PORT), EACCES);
}

/* Such a socket cannot be swapped back, as its copy would stay behind. */
SCENARIO(dissolved_socket_with_a_copy_obeys_them_too, .on = SLIRP | PLAIN)
{
	int fd = dial(NEAR4, FAR_PORT), copy = ok(dup(fd));

	close(far_end());
	shell_at(CONTAINER, "ip route add prohibit " FAR4);
	dissolve(fd);
	assert_int_equal(connect_to(fd, FAR4, FAR_PORT), -1);
	assert_int_equal(connect_to(copy, FAR4, FAR_PORT), -1);
	assert_true(stays_quiet(far_listener));
}

SCENARIO(host_socket_opens_no_host_port, .publish = WEB)
{
	int listener = web_listener();
	int fds[] = { idle_host_socket(FAR4), accept_client(listener, REMOTE, HOST4).server };

	for (size_t i = 0; i < LENGTH(fds); i++) {
		dissolve(fds[i]);
		bind_to(fds[i], "0.0.0.0", 9000 + i);
		if (listen(fds[i], 1) == 0)
			assert_not_switched(fds[i]);
		assert_true(is_refused(REMOTE, HOST4, 9000 + i));
	}
}
