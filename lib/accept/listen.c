/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Opening the host's port when the program listens. */

#include "accept/inbound.h"

#include "base/socket.h"
#include "publish/publish.h"

#define EXPORTED_MAX 1024

static struct service *export(struct inbound *inbound, uint16_t port)
{
	struct b4ns_error err;

	if (inbound->n_exported >= EXPORTED_MAX) {
		report(inbound->reporter, LOG_WARNING,
		       "port %u is not exported: the limit is %d ports", port, EXPORTED_MAX);
		return NULL;
	}
	if (publish_export(&inbound->owner, port, &err) < 0) {
		report(inbound->reporter, LOG_WARNING, "port %u is not exported: %s", port,
		       err.message);
		return NULL;
	}
	return service_claim(inbound, port, IPPROTO_TCP);
}

/*
 * We listen first, on our copy, so that no client is refused once the program's own call has
 * returned. That call still continues: it sets the backlog again and gives the result.
 */
void inbound_listen(struct inbound *inbound, struct request *request, struct snapshot *socket)
{
	bool exports = inbound->exports;
	int backlog = (int)request->args[1];
	struct service *service;
	struct task *task;

	if (!inbound_is_served(inbound) || socket->netns != inbound->network->own->cookie ||
	    !inbound_reaches(inbound, &socket->local.ip))
		return;
	service = service_claim(inbound, socket->local.port, IPPROTO_TCP);
	if ((!service && !exports && !inbound->is_pod) || listen(socket->fd, backlog) < 0 ||
	    socket_local(socket->fd, &socket->local) < 0)
		return;
	exports &= !service;
	if (!service)
		service = (exports ? export : service_of_pod)(inbound, socket->local.port);
	if (!service)
		return;

	service_note_listener(service, &(struct listener_info){ socket->local,
								socket_get(socket->fd, IPPROTO_IPV6,
									   IPV6_V6ONLY) == 0,
								backlog < 0 ? INT_MAX : backlog });
	pace_note_listen(service);
	service->accepts = ACCEPTS_UNKNOWN;
	service->defers = socket_get(socket->fd, IPPROTO_TCP, TCP_DEFER_ACCEPT) > 0;
	service->shares_port = socket_get(socket->fd, SOL_SOCKET, SO_REUSEPORT) > 0;
	service_update_ports(service);
	if (exports)
		report_change(inbound->reporter);
	if (task_get(inbound->callers, request, &task) == 0)
		task->serves = true;
}

/* Under Yama 3 or SELinux's deny_ptrace no socket can be fetched. Any port may then be meant. */
void inbound_expect_listener(struct inbound *inbound, int error)
{
	bool denied = error == -EPERM || error == -EACCES;

	last_listener_forget(inbound);
	if (denied && !inbound->cannot_fetch) {
		inbound->cannot_fetch = true;
		list_for_each(struct service, service, &inbound->services, link)
			service_update_ports(service);
	}
	if (denied || is_shortage(error))
		timer_start(inbound->loop, &inbound->recheck, 100 * MSEC);
}
