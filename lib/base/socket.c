/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/socket.h"

#include <poll.h>
#include <sys/ioctl.h>

int socket_get(int fd, int level, int name)
{
	socklen_t size = sizeof(int);
	int value = 0;

	return checked(getsockopt(fd, level, name, &value, &size)) ?: value;
}

int socket_set(int fd, int level, int name, int value)
{
	return checked(setsockopt(fd, level, name, &value, sizeof(value)));
}

uint64_t socket_cookie(int fd, int name)
{
	socklen_t size = sizeof(uint64_t);
	uint64_t cookie = 0;

	getsockopt(fd, SOL_SOCKET, name, &cookie, &size);
	return cookie;
}

static int get_name(int fd, bool peer, struct endpoint *ret)
{
	union socket_address address = { 0 };
	socklen_t size = sizeof(address);

	if ((peer ? getpeername(fd, &address.any, &size) : getsockname(fd, &address.any, &size)) <
	    0)
		return checked(-1);
	return endpoint_from_socket(ret, &address, size) ? address.any.sa_family : -EAFNOSUPPORT;
}

int socket_local(int fd, struct endpoint *ret)
{
	return get_name(fd, false, ret);
}

int socket_peer(int fd, struct endpoint *ret)
{
	return get_name(fd, true, ret);
}

int socket_bind(int fd, int family, const struct endpoint *to)
{
	union socket_address address;
	socklen_t size = endpoint_to_socket(to, family, &address);

	return checked(bind(fd, &address.any, size));
}

int socket_connect(int fd, int family, const struct endpoint *to, int scope)
{
	union socket_address address;
	socklen_t size = endpoint_to_socket(to, family, &address);
	int r;

	if (family == AF_INET6)
		address.v6.sin6_scope_id = scope;
	r = checked(connect(fd, &address.any, size));
	return r == -EINPROGRESS ? 0 : r;
}

int socket_accept(int fd, bool nonblocking, struct endpoint *peer)
{
	int flags = SOCK_CLOEXEC | (nonblocking ? SOCK_NONBLOCK : 0);
	union socket_address address = { 0 };
	socklen_t size = sizeof(address);
	int accepted = checked(accept4(fd, &address.any, &size, flags));

	*peer = (struct endpoint){ 0 };
	if (accepted >= 0)
		endpoint_from_socket(peer, &address, size);
	return accepted;
}

int socket_tcp_state(int fd)
{
	uint8_t state = 0; /* the first member of struct tcp_info */
	socklen_t size = sizeof(state);

	return checked(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &state, &size)) ?: state;
}

int socket_poll(int fd, short events)
{
	struct pollfd one = { .fd = fd, .events = events };

	return poll(&one, 1, 0) > 0 ? one.revents : 0;
}

int socket_set_nonblocking(int fd, bool nonblocking)
{
	int value = nonblocking;

	return checked(ioctl(fd, FIONBIO, &value));
}

int socket_dissolve(int fd)
{
	struct sockaddr none = { .sa_family = AF_UNSPEC };

	return checked(connect(fd, &none, sizeof(none)));
}

void socket_abort(int *fd)
{
	struct linger reset = { .l_onoff = 1 };

	if (*fd >= 0)
		setsockopt(*fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	fd_drop(fd);
}
