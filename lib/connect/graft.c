/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "connect/graft.h"

#include <fcntl.h>
#include <poll.h>

#include "base/socket.h"
#include "relay/relay.h"

int graft_connect(const struct pick *pick)
{
	int family = pick->path.sun_family ?: ip_family(&pick->to.ip), r;
	scoped_fd fd = checked(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));

	if (fd < 0)
		return -ENOBUFS;
	if (family == AF_UNIX)
		r = connect(fd, (const struct sockaddr *)&pick->path, sizeof(pick->path));
	else
		r = socket_connect(fd, family, &pick->to, 0);
	return r < 0 ? -ECONNREFUSED : fd_take(&fd);
}

/* A listener on the container's loopback that lasts for one connection. */
static int open_meeting_point(struct view *view, struct endpoint *at)
{
	scoped_fd fd = netns_socket(view->netns, ip_family(&at->ip), SOCK_STREAM);
	int r = fd < 0 ? fd : socket_bind(fd, ip_family(&at->ip), at);

	r = r ?: checked(listen(fd, 1));
	r = r ?: socket_local(fd, at);
	return r < 0 ? r : fd_take(&fd);
}

/* The program's own socket may be a blocking one, and the container can drop the handshake. */
static int connect_at_once(int fd, int family, const struct endpoint *to)
{
	bool nonblocking = fcntl(fd, F_GETFL) & O_NONBLOCK;
	int r;

	socket_set_nonblocking(fd, true);
	r = socket_connect(fd, family, to, 0);
	socket_set_nonblocking(fd, nonblocking);
	return r;
}

int graft_attach(struct outbound *outbound, const struct snapshot *socket,
		 const struct options *options, int *upstream)
{
	bool v6only = socket_get(socket->fd, IPPROTO_IPV6, IPV6_V6ONLY) > 0;
	struct endpoint at = { ip_loopback(v6only ? AF_INET6 : AF_INET) }, ours = { 0 }, seen;
	scoped_fd listener = -1;
	scoped_fd theirs = -1;
	scoped_fd inner = -1;
	struct view *view;
	int r;

	if (network_view_of_socket(outbound->network, socket->fd, socket->netns, &view))
		return -ENOBUFS;
	listener = open_meeting_point(view, &at);
	theirs = options ? outbound_inner_socket(outbound, view, socket->family, options)
			 : fd_copy(socket->fd);
	if (listener < 0 || theirs < 0)
		return -ENOBUFS;
	r = connect_at_once(theirs, socket->family, &at) ?: socket_local(theirs, &ours);
	if (r < 0)
		return r;
	/* The handshake is over by now, unless the kernel has put off its packet processing. */
	poll(&(struct pollfd){ listener, POLLIN }, 1, 100);
	inner = socket_accept(listener, true, &seen);
	if (inner < 0 || !endpoint_equal(&seen, &ours))
		return -ECONNABORTED;
	return relay_add_tcp(outbound->relay, &(struct relay_order){ upstream, &inner })
		       ?: fd_take(&theirs);
}
