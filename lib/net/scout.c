/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/scout.h"

#include <linux/sock_diag.h>
#include <poll.h>

#include "base/proc.h"
#include "base/socket.h"
#include "socket/seal.h"

#define PATIENCE_MS 10

/* An option about the hop limit, for each family. */
struct limit {
	int names[2], value;
};

/* The SYN dies at the first router. */
static const struct limit nearby = { { IP_TTL, IPV6_UNICAST_HOPS }, 1 };

/* The kernel drops the answer, and counts that, so the scout can wait for as long as it likes. */
static const struct limit deaf = { { IP_MINTTL, IPV6_MINHOPCOUNT }, 255 };

static int set_out(const struct errand *errand, bool sealed, const struct limit *limit)
{
	int family = ip_family(&errand->to.ip), r;
	scoped_fd fd = checked(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));

	if (fd < 0)
		return fd;
	/* A client with this option holds back the handshake's last ACK, for a fifth of a second. */
	r = socket_set(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, 1);
	r = r
		    ?: socket_set(fd, family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6,
				  limit->names[family_index(family)], limit->value);
	if (sealed)
		r = r ?: seal_apply(fd, errand->device);
	if (!ip_is_any(&errand->source))
		r = r ?: socket_bind(fd, family, &(struct endpoint){ errand->source });
	if (r < 0)
		return r;
	/* A call that fails leaves the socket closed, as a refusal does. */
	socket_connect(fd, family, &errand->to, 0);
	return fd_take(&fd);
}

int scout_send(const struct errand *errand, bool sealed)
{
	return set_out(errand, sealed, &deaf);
}

bool scout_is_answered(int fd)
{
	uint32_t memory[SK_MEMINFO_VARS] = { 0 };

	getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){ sizeof(memory) });
	return memory[SK_MEMINFO_DROPS] > 0 || socket_tcp_state(fd) != TCP_SYN_SENT;
}

/*
 * A packet for this machine, and its reply, are delivered before connect(2) returns. Before Linux
 * 6.5 a busy kernel leaves that to a thread, so we wait a little where an answer is to be expected.
 */
static int try_nearby(const struct errand *errand, bool sealed)
{
	int fd = set_out(errand, sealed, &nearby), state;

	if (fd < 0)
		return fd;
	if (sealed)
		poll(&(struct pollfd){ fd, POLLOUT }, 1, PATIENCE_MS);
	state = socket_tcp_state(fd);
	socket_abort(&fd);
	return state;
}

int scout_finds_diversion(const struct errand *errand)
{
	int plain = try_nearby(errand, false), sealed;

	if (plain < 0 || plain == TCP_SYN_SENT)
		return MIN(plain, 0);
	sealed = try_nearby(errand, true);
	return sealed < 0 ? sealed : sealed != plain;
}

/* Returns 1 or 0, or a negative errno. */
static int has_tracked_connections(void)
{
	char count[16];
	int r = proc_read(count, sizeof(count), "sys/net/netfilter/nf_conntrack_count");

	return r < 0 ? r : count[0] != '0';
}

/* On a quiet host the count is 0 even with rules, until there has been a packet. */
static void send_to_self(int family)
{
	scoped_fd fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct endpoint self = { ip_loopback(family) };

	if (socket_bind(fd, family, &self) == 0 && socket_local(fd, &self) >= 0 &&
	    socket_connect(fd, family, &self, 0) == 0)
		send(fd, NULL, 0, 0);
}

bool host_tracks_connections(struct tracking *tracking, int family)
{
	int index = family_index(family), r;
	int64_t now = time_now();

	if (now < tracking->stale_at[index])
		return tracking->tracks[index];
	r = has_tracked_connections();
	if (r == 0) {
		send_to_self(family);
		r = has_tracked_connections();
	}
	tracking->stale_at[index] = now + SCOUT_LIFE;
	return tracking->tracks[index] = r != 0 && r != -ENOENT;
}
