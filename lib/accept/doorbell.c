/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "accept/doorbell.h"

#include "accept/inbound.h"
#include "socket/socket.h"

/* The doorbell rings at the container's own address, so that a server on its loopback stays private. */
static const struct device_address *choose_address(const struct service *service,
						   const struct ip *client)
{
	struct inbound *inbound = service->inbound;
	bool unknown =
		!inbound_sees_listen(inbound) && !service->listens[0] && !service->listens[1];
	const struct device_address *address = NULL;
	bool v6 = !ip_is_v4(client) && service->listens[1];

	if (v6)
		address = network_own_address(inbound->network, AF_INET6, false);
	if (!address && v6)
		address = network_own_address(inbound->network, AF_INET6, true);
	if (!address && (service->listens[0] || unknown))
		address = network_own_address(inbound->network, AF_INET, false);
	return address;
}

int doorbell_connect(struct service *service, const struct doorbell *model, bool hold_ack,
		     struct doorbell *ret)
{
	struct network *network = service->inbound->network;
	struct endpoint to = { model->from.ip, service->key.port };
	int family = ip_family(&to.ip), r;

	ret->device = model->device;
	ret->fd = network_socket(network, network->own, family, SOCK_STREAM);
	if (ret->fd < 0)
		return -ENOBUFS;
	r = hold_ack ? socket_set(ret->fd, IPPROTO_TCP, TCP_QUICKACK, 0) : 0;
	/* On the loopback device the answer has normally come by the time that connect returns. */
	r = r ?: socket_connect(ret->fd, family, &to, ret->device);
	r = r ?: -socket_get(ret->fd, SOL_SOCKET, SO_ERROR);
	r = r ?: socket_local(ret->fd, &ret->from);
	/* With no listener, a socket that is given the port as its own connects to itself. */
	if (r >= 0 && ret->from.port == to.port)
		r = -ECONNREFUSED;
	if (r < 0)
		doorbell_abort(ret);
	return r == -EADDRNOTAVAIL ? -ENOBUFS : MIN(r, 0);
}

int doorbell_ring(struct client *client)
{
	struct service *service = client->service;
	const struct device_address *address = choose_address(service, &client->peer.ip);
	struct doorbell model, *ret = &client->doorbell;
	int r = 0;

	if (!address)
		return -ECONNREFUSED;
	model = (struct doorbell){ .from.ip = address->prefix.ip, .device = address->device };
	if (!primed_doorbell_fire(service, &model, ret))
		r = doorbell_connect(service, &model, false, ret);
	ret->rung_at = time_now();
	return r ?: 1;
}

enum fate doorbell_fate(struct service *service, const struct doorbell *doorbell)
{
	struct endpoint server = { doorbell->from.ip, service->key.port };

	switch (socket_tcp_state(doorbell->fd)) {
	case TCP_SYN_SENT:
		return FATE_UNANSWERED;
	case TCP_ESTABLISHED:
		return diag_fate(inbound_diag(service->inbound), &server, &doorbell->from,
				 doorbell->device);
	case TCP_CLOSE:
		/* What came before a reset can still be read. */
		return recv(doorbell->fd, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT) == 1
			       ? FATE_ACCEPTED
			       : FATE_LOST;
	default:
		return FATE_ACCEPTED;
	}
}

struct doorbell doorbell_take(struct doorbell *doorbell)
{
	struct doorbell taken = *doorbell;

	*doorbell = (struct doorbell){ -1 };
	return taken;
}

void doorbell_abort(struct doorbell *doorbell)
{
	socket_abort(&doorbell->fd);
}

static void close_spent(struct inbound *inbound)
{
	struct doorbells *doorbells = &inbound->doorbells;

	/* A reset leaves neither end in TIME_WAIT. */
	if (doorbells->spent.fd >= 0)
		network_recycle(inbound->network, &doorbells->spent.fd,
				ip_family(&doorbells->spent.from.ip));
	fd_drop(&doorbells->far_end);
	doorbells->spent_for = NULL;
}

static void on_retire(struct chore *chore)
{
	struct inbound *inbound = container_of(chore, struct inbound, doorbells.retire);
	struct service *service = inbound->doorbells.spent_for;

	close_spent(inbound);
	if (service)
		primed_doorbell_prepare(service, &inbound->doorbells.spent);
}

void doorbell_retire(struct service *service, struct doorbell *doorbell, int *far_end)
{
	struct inbound *inbound = service->inbound;
	struct doorbells *doorbells = &inbound->doorbells;

	if (doorbell->fd < 0)
		return;
	close_spent(inbound);
	doorbells->spent_for = service;
	doorbells->spent = doorbell_take(doorbell);
	doorbells->far_end = fd_take(far_end);
	chore_add(inbound->loop, &doorbells->retire);
}

void doorbells_forget(struct service *service)
{
	if (service->inbound->doorbells.spent_for == service)
		close_spent(service->inbound);
	primed_doorbell_drop(service);
}

void doorbells_init(struct doorbells *doorbells)
{
	doorbells->retire.run = on_retire;
	doorbells->spent.fd = doorbells->far_end = -1;
}
