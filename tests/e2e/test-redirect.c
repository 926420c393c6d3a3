/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Redirects that wait for their target. */
#include <sys/stat.h>

#include "harness.h"

#define SERVICE "198.51.100.77"

static void set_silent_targets(struct embedder *self)
{
	ok(b4ns_redirect_set(self->ctx, SERVICE ":80", FAR4 ":81," FAR4 ":82", 0, NULL));
}

static void *connect_to_service(void *fd)
{
	connect_to(*(int *)fd, SERVICE, 80);
	return NULL;
}

SCENARIO(parked_redirect_leaves_a_reused_descriptor_alone, .set_up = set_silent_targets,
	 .changes_host = true)
{
	int fd = tcp_socket(AF_INET), ends[2];
	pthread_t caller;
	struct stat info;

	shell_at(REMOTE, "iptables-nft -A INPUT -p tcp --dport 81:82 -j DROP");
	ok(pipe(ends));
	set_timeout(fd, SO_SNDTIMEO, 1000);
	caller = start_thread(connect_to_service, &fd);
	shell_at(HOST, "until ss -Htn state syn-sent | grep -q :81; do :; done");
	ok(dup2(ends[0], fd));
	pthread_join(caller, NULL);
	ok(fstat(fd, &info));
	assert_true(S_ISFIFO(info.st_mode));
}

static void set_slow_targets(struct embedder *self)
{
	ok(b4ns_redirect_set(self->ctx, SERVICE ":80", FAR4 ":7000," NEAR4 ":7000", 0, NULL));
}

SCENARIO(rule_that_comes_while_a_redirect_is_parked_holds, .set_up = set_slow_targets,
	 .changes_host = true)
{
	int fd = tcp_socket(AF_INET);
	pthread_t caller;

	shell_at(REMOTE, "iptables-nft -A INPUT -p tcp --dport 7000 -j DROP");
	caller = start_thread(connect_to_service, &fd);
	shell_at(HOST, "until ss -Htn state syn-sent | grep -q :7000; do :; done");
	shell_at(CONTAINER, "ip route add prohibit " SERVICE);
	shell_at(REMOTE, "iptables-nft -F INPUT");
	pthread_join(caller, NULL);
	eventually(send(fd, "x", 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno != EAGAIN);
}
