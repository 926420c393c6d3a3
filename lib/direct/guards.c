/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "direct/guards.h"

#include "base/socket.h"
#include "direct/direct.h"
#include "socket/seal.h"

static void on_client(struct watch *watch, uint32_t events)
{
	struct guard *guard = container_of(watch, struct guard, watch);
	struct direct *direct = guard->inner->direct;
	struct endpoint client;
	int outer = inner_listener_accept(guard->inner, guard->fd, &client);
	scoped_fd server = outer < 0 ? -1 : inner_listener_dial(guard->inner, &client.ip, false);

	if (server >= 0 &&
	    relay_add_tcp(direct->relay, &(struct relay_order){ &outer, &server }) == 0)
		report_path(direct->reporter, B4NS_PATH_IN_RELAYED, B4NS_REASON_LOOPBACK_CLIENT,
			    &client);
	socket_abort(&outer);
}

static void close_guard(struct guard *guard)
{
	if (!guard->inner)
		return;
	loop_remove(guard->inner->direct->loop, guard->fd);
	fd_drop(&guard->fd);
	guard->inner = NULL;
}

static int open_guard(struct inner_listener *inner, struct guard *guard, struct ip ip)
{
	int family = ip_family(&ip), r;
	scoped_fd fd = checked(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));

	r = MIN(fd, 0) ?: seal_apply(fd, LOOPBACK_DEVICE);
	r = r ?: socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	r = r ?: socket_set(fd, SOL_SOCKET, SO_REUSEPORT, 1);
	r = r ?: socket_bind(fd, family, &(struct endpoint){ ip, inner->host.port });
	r = r ?: checked(listen(fd, INT_MAX));
	r = r ?: loop_add(inner->direct->loop, fd, EPOLLIN, &guard->watch);
	/* The host may have no ::1. */
	if (r < 0)
		return r == -EADDRNOTAVAIL ? 0 : r;
	close_guard(guard);
	*guard = (struct guard){ inner, { on_client }, fd_take(&fd) };
	return 0;
}

/*
 * The kernel looks for a listener on the very address first. Among those on the wildcard it prefers
 * one that is bound to the device, but stops at the first with SO_REUSEPORT, and the newest comes
 * first. So the guard for the rest of 127.0.0.0/8 is made anew after each of the program's sockets.
 */
int guards_listen(struct inner_listener *inner, int fd)
{
	bool v4 = inner->dual_stack || ip_is_v4(&inner->host.ip);
	struct guard *guards = inner->guards;
	int r;

	if (!ip_is_any(&inner->host.ip))
		return 0;
	r = socket_set(fd, SOL_SOCKET, SO_REUSEPORT, 1);
	if (r == 0 && v4 && !guards[0].inner)
		r = open_guard(inner, &guards[0], ip_loopback(AF_INET));
	if (r == 0 && !ip_is_v4(&inner->host.ip) && !guards[1].inner)
		r = open_guard(inner, &guards[1], ip_loopback(AF_INET6));
	if (r == 0 && socket_get(fd, SOL_SOCKET, SO_ACCEPTCONN) == 0)
		r = checked(listen(fd, INT_MAX));
	return r == 0 && v4 ? open_guard(inner, &guards[2], ip_any(AF_INET)) : r;
}

void guards_close(struct inner_listener *inner)
{
	for (size_t i = 0; i < GUARDS; i++)
		close_guard(&inner->guards[i]);
}
