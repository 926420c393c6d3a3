/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "socket/seal.h"

#include "base/proc.h"
#include "socket/socket.h"

#define PORT_TRIES 16

int seal_apply(int fd, int device)
{
	return device > 0 ? socket_set(fd, SOL_SOCKET, SO_BINDTOIFINDEX, device) : -ENODEV;
}

/*
 * bind(2) starts with the ports at odd distances from the bottom of the range, and connect(2) with
 * the others. connect(2) cannot share a port that was bound, so we leave its half to the host.
 */
static bool is_for_connect(int port, struct ephemeral *ephemeral)
{
	int64_t now = time_now();
	char range[32];

	if (now >= ephemeral->stale_at &&
	    proc_read(range, sizeof(range), "sys/net/ipv4/ip_local_port_range") > 0)
		*ephemeral = (struct ephemeral){ atoi(range), now + SEC };
	return (port - ephemeral->lowest) % 2 == 0;
}

static int find_free_port(struct ephemeral *ephemeral)
{
	scoped_fd scout = checked(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
	struct endpoint any = { 0 };
	int r;

	if (scout < 0)
		return scout;
	r = socket_bind(scout, AF_INET6, &any) ?: socket_local(scout, &any);
	if (r < 0)
		return r;
	return is_for_connect(any.port, ephemeral) ? -EADDRINUSE : any.port;
}

/*
 * bind(2) to a link-local address moves an AF_INET6 socket to that address's device, unless the
 * socket has a port already. Only a port that was asked for by number outlasts a disconnect.
 */
static int pin_port(int fd, struct endpoint *local, struct ephemeral *ephemeral)
{
	int r = -EADDRINUSE;

	for (int i = 0; i < PORT_TRIES && r == -EADDRINUSE; i++) {
		r = find_free_port(ephemeral);
		if (r < 0)
			return r;
		local->port = r;
		r = socket_bind(fd, AF_INET6, local);
	}
	return r;
}

int seal_fresh(int fd, int family, int device, const struct ip *source, struct ephemeral *ephemeral)
{
	struct endpoint local = { .ip = source ? *source : ip_any(family) };
	int r = seal_apply(fd, device);

	if (r < 0)
		return r;
	if (family == AF_INET6)
		return pin_port(fd, &local, ephemeral);
	if (!source)
		return 0;
	return socket_set(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1)
		       ?: socket_bind(fd, family, &local);
}

int seal_device(int fd)
{
	int device = socket_get(fd, SOL_SOCKET, SO_BINDTOIFINDEX);

	return MAX(device, 0);
}
