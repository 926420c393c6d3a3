/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Opening the host's port when the program listens. */

#include "accept/inbound.h"

#include "api/container.h"
#include "socket/socket.h"

#define EXPORTED_MAX 1024

static struct service *export(struct b4ns_container *container, uint16_t port)
{
	if (container->inbound.n_exported >= EXPORTED_MAX) {
		report(container, LOG_WARNING, "port %u is not exported: the limit is %d ports",
		       port, EXPORTED_MAX);
		return NULL;
	}
	if (ports_export(container, port) < 0)
		return NULL;
	return service_claim(container, port, IPPROTO_TCP);
}

/*
 * We listen first, on our copy, so that no client is refused once the program's own call has
 * returned. That call still continues: it sets the backlog again and gives the result.
 */
static void on_container_listen(struct request *request, struct snapshot *socket)
{
	struct b4ns_container *container = request->container;
	bool exports = container->settings.flags & B4NS_CONTAINER_EXPORT;
	int backlog = (int)request->args[1];
	struct service *service;
	struct task *task;

	if (!inbound_reaches(container, &socket->local.ip))
		return;
	service = service_claim(container, socket->local.port, IPPROTO_TCP);
	if ((!service && !exports) || listen(socket->fd, backlog) < 0 ||
	    socket_local(socket->fd, &socket->local) < 0)
		return;
	exports &= !service;
	if (!service && !(service = export(container, socket->local.port)))
		return;

	service_note_listener(service, &(struct listener_info){ socket->local,
								socket_get(socket->fd, IPPROTO_IPV6,
									   IPV6_V6ONLY) == 0,
								backlog < 0 ? INT_MAX : backlog });
	service->plain = service->steady = 0;
	bell_unprime(service);
	service->untrapped = false;
	service->defers = socket_get(socket->fd, IPPROTO_TCP, TCP_DEFER_ACCEPT) > 0;
	service->shares_port = socket_get(socket->fd, SOL_SOCKET, SO_REUSEPORT) > 0;
	service_update_gates(service);
	if (exports)
		report_change(container);
	if (task_get(request, &task) == 0)
		task->serves = true;
}

int on_listen(struct request *request)
{
	struct b4ns_container *container = request->container;
	scoped_snapshot socket = { .fd = -1 };
	int r = snapshot_take(request, &socket);

	container->inbound.regular.cookie = 0;
	if (is_shortage(r))
		timer_start(&container->loop, &container->inbound.recheck, 100 * MSEC);
	if (r < 0 || !snapshot_is_stream(&socket) || !request_is_live(request))
		return ANSWER_CONTINUE;
	if (socket.is_ours && direct_listen(container, &socket))
		return ANSWER_CONTINUE;
	/* A host socket must not come to listen on the host. */
	if (socket.is_ours && socket_tcp_state(socket.fd) != TCP_CLOSE)
		return -EINVAL;
	if (socket.is_ours && outbound_restore(request, &socket, true) < 0)
		return -ENOBUFS;
	if (inbound_is_served(container) && socket.netns == container->network.own->cookie)
		on_container_listen(request, &socket);
	return ANSWER_CONTINUE;
}
