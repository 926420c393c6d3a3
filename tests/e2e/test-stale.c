/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A caller can be killed or interrupted while its call is handled, and its thread id and memory can
 * then be another's. See seccomp_unotify(2).
 */
#include "harness.h"

/* Calls are handled in turn, so the second shows that the library is done with the first. */
#define abandon(trapped_call) \
	do { \
		fail_next_call(); \
		assert_errno(trapped_call, EDOM); \
		close(ok(epoll_create1(0))); \
	} while (0)

SCENARIO(nothing_is_written_for_a_call_that_has_ended, .on = PASSIVE)
{
	struct address name = { .length = sizeof(name.in6) };
	int fd = dial(FAR4, FAR_PORT);

	assert_switched(fd);
	abandon(getsockname(fd, &name.any, &name.length));
	assert_int_equal(name.any.sa_family, 0);
	assert_int_equal(name.length, sizeof(name.in6));
}

SCENARIO(accept_that_has_ended_writes_nothing_and_loses_no_client, .on = PASSIVE, .publish = WEB)
{
	struct address peer = { .length = sizeof(peer.in6) };
	int listener = web_listener(), client = web_client();

	wait_for(listener, POLLIN);
	abandon(accept(listener, &peer.any, &peer.length));
	assert_int_equal(peer.any.sa_family, 0);
	assert_joined(client, ok(accept(listener, NULL, NULL)));
}

SCENARIO(listen_that_has_ended_is_not_carried_out, .on = PASSIVE, .publish = WEB)
{
	int fd = tcp_socket(AF_INET);

	assert_dials_fast(FAR4);
	ok(bind_to(fd, "0.0.0.0", WEB_INSIDE));
	abandon(listen(fd, 1));
	assert_false(get_option(fd, SOL_SOCKET, SO_ACCEPTCONN));
}

static enum b4ns_verdict expect_far_port(void *userdata, pid_t tid, const struct sockaddr *to,
					 socklen_t length)
{
	assert_int_equal(ntohs(((const struct sockaddr_in *)to)->sin_port), FAR_PORT);
	return B4NS_VERDICT_SWITCH;
}

static void set_policy(struct embedder *self)
{
	b4ns_container_set_policy(self->container, expect_far_port, NULL);
}

SCENARIO(address_of_a_connect_that_has_ended_is_not_used, .on = PASSIVE, .set_up = set_policy)
{
	struct address to = address(FAR4, FAR_PORT + 1);
	int fd = tcp_socket(AF_INET);

	assert_dials_fast(FAR4);
	abandon(connect(fd, &to.any, to.length));
	assert_not_switched(fd);
}
