/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/scout.h"

#include "base/proc.h"
#include "socket/seal.h"
#include "socket/socket.h"

/* A @hops of -1 is the default. */
static int send_within(const struct errand *errand, bool sealed, int hops)
{
	int family = ip_family(&errand->to.ip), r;
	scoped_fd fd = checked(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));

	if (fd < 0)
		return fd;
	/* A client with this option delays the handshake's last ACK, to send it with its data. */
	r = socket_set(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, 1);
	r = r
		    ?: family == AF_INET ? socket_set(fd, IPPROTO_IP, IP_TTL, hops)
					 : socket_set(fd, IPPROTO_IPV6, IPV6_UNICAST_HOPS, hops);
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
	return send_within(errand, sealed, -1);
}

bool scout_is_answered(int fd)
{
	return socket_tcp_state(fd) != TCP_SYN_SENT;
}

/*
 * The kernel delivers a packet for this machine, and the reply, before connect(2) returns. Any
 * other SYN dies at the first router. Returns the socket's state.
 */
static int try_nearby(const struct errand *errand, bool sealed)
{
	int fd = send_within(errand, sealed, 1), state = fd < 0 ? fd : socket_tcp_state(fd);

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
	tracking->stale_at[index] = now + SEC;
	return tracking->tracks[index] = r != 0 && r != -ENOENT;
}
