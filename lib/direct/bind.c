/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The switch at bind. */

#include "direct/direct.h"

#include <linux/capability.h>

#include "base/proc.h"
#include "base/socket.h"
#include "caller/holders.h"
#include "caller/setsockopt.h"
#include "socket/seal.h"

#define PRIVILEGED_PORTS 1024

/*
 * One socket can stand for one host port, in both families. Clients of a further one could reach it
 * only from the host's address, and those of a port on the loopback would all need a guard.
 */
static enum b4ns_reason choose_ports(struct inner_listener *inner, struct service *service,
				     bool v6only, struct host_listener *ret[2])
{
	const struct ip *ip = &inner->local.ip;
	const bool serves[] = { ip_is_v4(ip) || (ip_is_any(ip) && !v6only), !ip_is_v4(ip) };
	const struct port *first = NULL;
	struct endpoint target;

	list_for_each(struct host_listener, outer, &service->host_listeners, link) {
		const struct port *port = outer->port;
		int index = family_index(ip_family(&port->host.ip));

		if (!serves[index])
			continue;
		if (ip_is_loopback(&port->host.ip))
			return B4NS_REASON_LOOPBACK_CLIENT;
		if (ret[index] || port->flags & (B4NS_PORT_EXPORTED | B4NS_PORT_ACTIVATED) ||
		    (first && (first->host.port != port->host.port || !ip_is_any(&first->host.ip) ||
			       !ip_is_any(&port->host.ip))))
			return B4NS_REASON_BOUND;
		ret[index] = outer;
		first = port;
	}
	first = ret[0] ? ret[0]->port : first;
	return first && direct_target(inner->direct, &first->host, ip_family(&first->host.ip),
				      &target)
		       ? B4NS_REASON_NONE
		       : B4NS_REASON_HOST_ROUTE;
}

static void borrow_ports(struct inner_listener *inner, struct service *service,
			 struct host_listener *const outers[2])
{
	for (size_t i = 0; i < ARRAY_SIZE(inner->outers); i++) {
		inner->outers[i] = outers[i];
		if (outers[i]) {
			outers[i]->loans++;
			inner->host = outers[i]->port->host;
		}
	}
	inner->dual_stack = outers[0] && outers[1];
	service_update_ports(service);
}

/* Two sockets can be bound to one port, and one of them listen, if both have SO_REUSEADDR. */
static void allow_neighbour(const struct inner_listener *inner)
{
	for (size_t i = 0; i < ARRAY_SIZE(inner->outers); i++)
		if (inner->outers[i])
			socket_set(inner->outers[i]->port->fd, SOL_SOCKET, SO_REUSEADDR, 1);
}

static int open_host_socket(struct inner_listener *inner, const struct options *options)
{
	scoped_fd fd = selinux_socket(&options->context, inner->family, SOCK_STREAM);
	int r;

	if (fd < 0)
		return fd;
	if (options->foreign || options_apply(options, fd, inner->family) < 0)
		return -ENOPROTOOPT;
	socket_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, !inner->dual_stack && !ip_is_v4(&inner->host.ip));
	socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	allow_neighbour(inner);
	r = socket_bind(fd, inner->family, &inner->host);
	return r < 0 ? r : fd_take(&fd);
}

static enum b4ns_reason switch_socket(struct direct *direct, const struct request *request,
				      struct snapshot *socket, struct inner_listener *inner)
{
	struct label label = { LABEL_LOCAL, socket->family, inner->local };
	struct options options;
	scoped_fd host = -1;
	int r = caller_options(direct->callers, request, socket->fd, socket->family, USE_TCP,
			       &options);

	if (r == 0)
		r = host = open_host_socket(inner, &options);
	if (r >= 0)
		r = name_socket(direct->callers, host, socket->family, &label, NULL)
			    ?: checked(epoll_ctl(inner->witness, EPOLL_CTL_ADD, host,
						 &(struct epoll_event){ 0 }));
	if (r < 0)
		return reason_of_setup(r);
	return swap_socket(direct->callers, request, socket, host, false, SWAP_IF_UNSEEN);
}

/* Frees the inner listeners for sockets that have gone. Returns one for the same address, or NULL. */
static struct inner_listener *clear_port(struct direct *direct, const struct endpoint *local)
{
	struct inner_listener *same = NULL;

	list_for_each(struct inner_listener, inner, &direct->inner_listeners, link) {
		if (inner->local.port != local->port)
			continue;
		if (!inner_listener_is_needed(inner))
			inner_listener_free(inner);
		else if (ip_equal(&inner->local.ip, &local->ip))
			same = inner;
	}
	return same;
}

/* We may bind any port in the container. Whether the caller may, its own attempt shows. */
static bool caller_may_bind(const struct request *request, const struct endpoint *local)
{
	unsigned long long capabilities;

	return local->port >= PRIVILEGED_PORTS ||
	       (proc_status(request->tid, "CapEff:", 16, &capabilities) &&
		capabilities & 1 << CAP_NET_BIND_SERVICE);
}

static enum b4ns_reason try_switch(struct direct *direct, const struct request *request,
				   struct snapshot *socket, const struct endpoint *local,
				   struct service *service, struct inner_listener *group)
{
	enum b4ns_reason reason = network_restriction(direct->network, direct->network->own);
	bool v6only = socket_get(socket->fd, IPPROTO_IPV6, IPV6_V6ONLY) > 0;
	struct host_listener *outers[2] = { 0 };
	struct inner_listener *inner = group;
	int r;

	if (reason)
		return reason;
	if (seal_device(socket->fd) || !caller_may_bind(request, local))
		return B4NS_REASON_BOUND;
	if (group)
		return switch_socket(direct, request, socket, group);
	r = inner_listener_new(direct, socket, local, &inner);
	if (r < 0)
		return is_shortage(r) ? B4NS_REASON_RESOURCES : B4NS_REASON_BOUND;
	reason = choose_ports(inner, service, v6only, outers);
	if (!reason) {
		borrow_ports(inner, service, outers);
		reason = switch_socket(direct, request, socket, inner);
	}
	if (reason) {
		inner_listener_free(inner);
		service_update_ports(service);
	}
	return reason;
}

int on_bind(struct direct *direct, struct request *request)
{
	scoped_snapshot socket = { .fd = -1 };
	struct inner_listener *group;
	struct service *service;
	enum b4ns_reason reason;
	struct endpoint local;
	int family;

	if (!direct->callers->is_direct || !direct->network->own ||
	    (family = request_read_address(request, &local)) < 0 || local.port == 0 ||
	    snapshot_take(direct->callers, request, &socket) < 0 || socket.family != family ||
	    !request_is_live(request))
		return ANSWER_CONTINUE;
	/* A signal can restart a call that we have carried out. */
	if (socket.is_ours && !request_may_write(request) &&
	    endpoint_equal(&socket.label.endpoint, &local))
		return 0;
	if (!snapshot_is_stream(&socket) || socket.netns != direct->network->own->cookie ||
	    !snapshot_is_fresh(&socket))
		return ANSWER_CONTINUE;

	group = clear_port(direct, &local);
	if (group && !(group->shares_port && socket_get(socket.fd, SOL_SOCKET, SO_REUSEPORT) > 0))
		return ANSWER_CONTINUE;
	service = inbound_reaches(direct->inbound, &local.ip)
			  ? service_claim(direct->inbound, local.port, IPPROTO_TCP)
			  : NULL;
	if (!service)
		return ANSWER_CONTINUE;
	reason = try_switch(direct, request, &socket, &local, service, group);
	report_path(direct->reporter, reason ? B4NS_PATH_BIND_SLOW : B4NS_PATH_BIND_SWITCHED,
		    reason, &local);
	return reason ? ANSWER_CONTINUE : 0;
}

static struct inner_listener *inner_listener_again(struct direct *direct,
						   const struct snapshot *socket)
{
	const struct endpoint *local = &socket->label.endpoint;
	struct service *service = service_claim(direct->inbound, local->port, IPPROTO_TCP);
	bool dual_stack = !ip_is_v4(&socket->local.ip) && ip_is_any(&socket->local.ip) &&
			  socket_get(socket->fd, IPPROTO_IPV6, IPV6_V6ONLY) == 0;
	struct host_listener *outers[2] = { 0 };
	struct inner_listener *inner;

	if (!service || inner_listener_new(direct, socket, local, &inner) < 0)
		return NULL;
	list_for_each(struct host_listener, outer, &service->host_listeners, link) {
		const struct endpoint *host = &outer->port->host;

		if (endpoint_equal(host, &socket->local) ||
		    (dual_stack && host->port == socket->local.port && ip_is_any(&host->ip)))
			outers[!ip_is_v4(&host->ip)] = outer;
	}
	if (!outers[0] && !outers[1]) {
		inner_listener_free(inner);
		return NULL;
	}
	borrow_ports(inner, service, outers);
	return inner;
}

static void resume_socket(void *userdata, int fd)
{
	struct direct *direct = userdata;
	struct snapshot socket = { .fd = fd };
	struct inner_listener *inner;

	/* Of the sockets that we name, only those of bind have a port and no peer. */
	if (socket_label(direct->callers, fd).kind != LABEL_LOCAL ||
	    snapshot_fill(direct->callers, &socket) < 0 || !socket.is_ours ||
	    socket.label.endpoint.port == 0 || !snapshot_is_stream(&socket) || seal_device(fd))
		return;
	inner = clear_port(direct, &socket.label.endpoint) ?: inner_listener_again(direct, &socket);
	if (!inner)
		return;
	epoll_ctl(inner->witness, EPOLL_CTL_ADD, fd, &(struct epoll_event){ 0 });
	if (socket_get(fd, SOL_SOCKET, SO_ACCEPTCONN) > 0)
		direct_listen(direct, &socket);
}

void direct_resume(struct direct *direct)
{
	if (direct->callers->journal->inherited && direct->callers->is_direct)
		holders_for_each_socket(direct->network->own->inode, resume_socket, direct);
}
