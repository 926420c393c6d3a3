/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "socket/seal.h"

#include "base/proc.h"
#include "base/socket.h"

#define PORT_TRIES 16

/* A search that finds no port has looked at thousands. */
#define EXHAUSTED_PAUSE (100 * MSEC)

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
	    proc_read(range, sizeof(range), "sys/net/ipv4/ip_local_port_range") > 0) {
		ephemeral->lowest = atoi(range);
		ephemeral->stale_at = now + SEC;
	}
	return (port - ephemeral->lowest) % 2 == 0;
}

static int find_free_port(int family, struct ephemeral *ephemeral)
{
	struct endpoint any = { ip_any(family) };
	scoped_fd scout = -1;
	int r;

	if (time_now() < ephemeral->exhausted_until)
		return -EADDRINUSE;
	scout = checked(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
	if (scout < 0)
		return scout;
	r = socket_bind(scout, family, &any) ?: socket_local(scout, &any);
	if (r >= 0)
		r = is_for_connect(any.port, ephemeral) ? -EADDRINUSE : any.port;
	if (r == -EADDRINUSE)
		ephemeral->exhausted_until = time_now() + EXHAUSTED_PAUSE;
	return r;
}

/* Only a port that was asked for by number outlasts a disconnect. */
static int pin_port(int fd, int family, struct endpoint *local, struct ephemeral *ephemeral)
{
	int r = -EADDRINUSE;

	for (int i = 0; i < PORT_TRIES && r == -EADDRINUSE; i++) {
		r = find_free_port(family, ephemeral);
		if (r < 0)
			return r;
		local->port = r;
		r = socket_bind(fd, family, local);
	}
	return r;
}

int seal_fresh(int fd, int family, int device, const struct ip *source, struct ephemeral *ephemeral)
{
	struct endpoint local = { .ip = source ? *source : ip_any(family) };
	int r = seal_apply(fd, device);

	if (r < 0)
		return r;
	/* bind(2) to a link-local address moves an AF_INET6 socket that has no port to that device. */
	if (family == AF_INET6 || ephemeral->overlooks_seals)
		return pin_port(fd, family, &local, ephemeral);
	if (!source)
		return 0;
	return socket_set(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1)
		       ?: socket_bind(fd, family, &local);
}

/* Connects a new socket from *@at to that same address, where a port of 0 is filled in. */
static int connect_to_self(int *fd, int device, struct endpoint *at)
{
	int r = *fd = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));

	if (r < 0)
		return r;
	r = socket_set(*fd, SOL_SOCKET, SO_REUSEADDR, 1);
	r = r ?: socket_set(*fd, SOL_SOCKET, SO_BINDTOIFINDEX, device);
	r = r ?: socket_bind(*fd, AF_INET, at);
	r = r ?: socket_local(*fd, at);
	return r < 0 ? -EIO : socket_connect(*fd, AF_INET, at, 0);
}

bool seal_is_overlooked(void)
{
	struct endpoint at = { ip_loopback(AF_INET) };
	int sealed = -1, plain = -1;
	bool seen = connect_to_self(&sealed, LOOPBACK_DEVICE, &at) == 0 &&
		    connect_to_self(&plain, 0, &at) == -EADDRNOTAVAIL;

	socket_abort(&plain);
	socket_abort(&sealed);
	return !seen;
}

int seal_device(int fd)
{
	int device = socket_get(fd, SOL_SOCKET, SO_BINDTOIFINDEX);

	return MAX(device, 0);
}
