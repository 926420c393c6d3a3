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
static enum b4ns_reason choose_ports(struct stand_in *stand_in, struct service *service,
				     bool v6only, struct host_listener *ret[2])
{
	const struct ip *ip = &stand_in->local.ip;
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
	return first && direct_target(stand_in->direct, &first->host, ip_family(&first->host.ip),
				      &target)
		       ? B4NS_REASON_NONE
		       : B4NS_REASON_HOST_ROUTE;
}

static void borrow_ports(struct stand_in *stand_in, struct service *service,
			 struct host_listener *const outers[2])
{
	for (size_t i = 0; i < ARRAY_SIZE(stand_in->outers); i++) {
		stand_in->outers[i] = outers[i];
		if (outers[i]) {
			outers[i]->loans++;
			stand_in->host = outers[i]->port->host;
		}
	}
	stand_in->dual_stack = outers[0] && outers[1];
	service_update_ports(service);
}

/* Two sockets can be bound to one port, and one of them listen, if both have SO_REUSEADDR. */
static void allow_neighbour(const struct stand_in *stand_in)
{
	for (size_t i = 0; i < ARRAY_SIZE(stand_in->outers); i++)
		if (stand_in->outers[i])
			socket_set(stand_in->outers[i]->port->fd, SOL_SOCKET, SO_REUSEADDR, 1);
}

static int open_host_socket(struct stand_in *stand_in, const struct options *options)
{
	scoped_fd fd = selinux_socket(&options->context, stand_in->family, SOCK_STREAM);
	int r;

	if (fd < 0)
		return fd;
	if (options->foreign || options_apply(options, fd, stand_in->family) < 0)
		return -ENOPROTOOPT;
	socket_set(fd, IPPROTO_IPV6, IPV6_V6ONLY,
		   !stand_in->dual_stack && !ip_is_v4(&stand_in->host.ip));
	socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	allow_neighbour(stand_in);
	r = socket_bind(fd, stand_in->family, &stand_in->host);
	return r < 0 ? r : fd_take(&fd);
}

static enum b4ns_reason switch_socket(struct direct *direct, const struct request *request,
				      struct snapshot *socket, struct stand_in *stand_in)
{
	struct label label = { LABEL_LOCAL, socket->family, stand_in->local };
	struct options options;
	scoped_fd host = -1;
	int r = caller_options(direct->callers, request, socket->fd, socket->family, USE_TCP,
			       &options);

	if (r == 0)
		r = host = open_host_socket(stand_in, &options);
	if (r >= 0)
		r = name_socket(direct->callers, host, socket->family, &label, NULL)
			    ?: checked(epoll_ctl(stand_in->witness, EPOLL_CTL_ADD, host,
						 &(struct epoll_event){ 0 }));
	if (r < 0)
		return reason_of_setup(r);
	return swap_socket(direct->callers, request, socket, host, false, SWAP_IF_UNSEEN);
}

/* Frees the stand-ins for sockets that have gone. Returns one for the same address, or NULL. */
static struct stand_in *clear_port(struct direct *direct, const struct endpoint *local)
{
	struct stand_in *same = NULL;

	list_for_each(struct stand_in, stand_in, &direct->stand_ins, link) {
		if (stand_in->local.port != local->port)
			continue;
		if (!stand_in_is_needed(stand_in))
			stand_in_free(stand_in);
		else if (ip_equal(&stand_in->local.ip, &local->ip))
			same = stand_in;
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
				   struct service *service, struct stand_in *group)
{
	enum b4ns_reason reason = network_restriction(direct->network, direct->network->own);
	bool v6only = socket_get(socket->fd, IPPROTO_IPV6, IPV6_V6ONLY) > 0;
	struct host_listener *outers[2] = { 0 };
	struct stand_in *stand_in = group;
	int r;

	if (reason)
		return reason;
	if (seal_device(socket->fd) || !caller_may_bind(request, local))
		return B4NS_REASON_BOUND;
	if (group)
		return switch_socket(direct, request, socket, group);
	r = stand_in_new(direct, socket, local, &stand_in);
	if (r < 0)
		return is_shortage(r) ? B4NS_REASON_RESOURCES : B4NS_REASON_BOUND;
	reason = choose_ports(stand_in, service, v6only, outers);
	if (!reason) {
		borrow_ports(stand_in, service, outers);
		reason = switch_socket(direct, request, socket, stand_in);
	}
	if (reason) {
		stand_in_free(stand_in);
		service_update_ports(service);
	}
	return reason;
}

int on_bind(struct direct *direct, struct request *request)
{
	scoped_snapshot socket = { .fd = -1 };
	struct stand_in *group;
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

static struct stand_in *stand_in_again(struct direct *direct, const struct snapshot *socket)
{
	const struct endpoint *local = &socket->label.endpoint;
	struct service *service = service_claim(direct->inbound, local->port, IPPROTO_TCP);
	bool dual_stack = !ip_is_v4(&socket->local.ip) && ip_is_any(&socket->local.ip) &&
			  socket_get(socket->fd, IPPROTO_IPV6, IPV6_V6ONLY) == 0;
	struct host_listener *outers[2] = { 0 };
	struct stand_in *stand_in;

	if (!service || stand_in_new(direct, socket, local, &stand_in) < 0)
		return NULL;
	list_for_each(struct host_listener, outer, &service->host_listeners, link) {
		const struct endpoint *host = &outer->port->host;

		if (endpoint_equal(host, &socket->local) ||
		    (dual_stack && host->port == socket->local.port && ip_is_any(&host->ip)))
			outers[!ip_is_v4(&host->ip)] = outer;
	}
	if (!outers[0] && !outers[1]) {
		stand_in_free(stand_in);
		return NULL;
	}
	borrow_ports(stand_in, service, outers);
	return stand_in;
}

static void resume_socket(void *userdata, int fd)
{
	struct direct *direct = userdata;
	struct snapshot socket = { .fd = fd };
	struct stand_in *stand_in;

	/* Of the sockets that we name, only those of bind have a port and no peer. */
	if (socket_label(direct->callers, fd).kind != LABEL_LOCAL ||
	    snapshot_fill(direct->callers, &socket) < 0 || !socket.is_ours ||
	    socket.label.endpoint.port == 0 || !snapshot_is_stream(&socket) || seal_device(fd))
		return;
	stand_in = clear_port(direct, &socket.label.endpoint) ?: stand_in_again(direct, &socket);
	if (!stand_in)
		return;
	epoll_ctl(stand_in->witness, EPOLL_CTL_ADD, fd, &(struct epoll_event){ 0 });
	if (socket_get(fd, SOL_SOCKET, SO_ACCEPTCONN) > 0)
		direct_listen(direct, &socket);
}

void direct_resume(struct direct *direct)
{
	if (direct->callers->journal->inherited && direct->callers->is_direct)
		holders_for_each_socket(direct->network->own->inode, resume_socket, direct);
}
