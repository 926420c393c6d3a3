/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "accept/doorbell.h"

#include "accept/inbound.h"
#include "base/socket.h"

/* As far as our end can tell. FATE_QUEUED stands for all that can follow a handshake. */
static enum fate fate_of_end(int fd)
{
	switch (socket_tcp_state(fd)) {
	case TCP_SYN_SENT:
		return FATE_UNANSWERED;
	case TCP_ESTABLISHED:
		return FATE_QUEUED;
	case TCP_CLOSE:
		/* What came before a reset can still be read. */
		return recv(fd, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT) == 1 ? FATE_ACCEPTED
									       : FATE_LOST;
	default:
		return FATE_ACCEPTED;
	}
}

enum fate doorbell_fate(struct service *service, const struct doorbell *doorbell)
{
	const struct inlet_connection *end = &doorbell->end;
	enum fate fate = fate_of_end(end->fd);

	return fate == FATE_QUEUED ? diag_fate(inbound_diag(service->inbound), &end->in.to,
					       &end->in.from, end->in.uplink)
				   : fate;
}

/* No wire is in the way, so the answer has normally come by the time that connect returns. */
static int ring(struct service *service, struct inlet_order order, struct doorbell *ret)
{
	struct inbound *inbound = service->inbound;
	enum fate fate;
	int r;

	order.protocol = IPPROTO_TCP;
	order.port = service->key.port;
	*ret = (struct doorbell){ .nameless = !order.client,
				  .guarded = order.guarded,
				  .rung_at = time_now() };
	r = inlet_connect(inbound->relay->inlet, &order, &ret->end);
	if (r < 0)
		return is_shortage(r) || r == -EADDRNOTAVAIL ? -ENOBUFS : r;
	fate = fate_of_end(ret->end.fd);
	if (fate == FATE_UNANSWERED)
		inlet_follow_translation(inbound->relay->inlet, &ret->end);
	if (fate != FATE_LOST)
		return fate != FATE_UNANSWERED;
	doorbell_abort(inbound, ret);
	return -ECONNREFUSED;
}

int doorbell_ring_nameless(struct service *service, bool hold_ack, struct doorbell *ret)
{
	return ring(service, (struct inlet_order){ .family = AF_INET, .hold_ack = hold_ack }, ret);
}

static bool goes_by_ipv6(struct service *service, const struct ip *client)
{
	struct inbound *inbound = service->inbound;

	if (ip_is_v4(client))
		return false;
	if (!service->listens[1] && !inbound_sees_listen(inbound))
		service_rediscover(service);
	/* A client on the host's loopback has no address to keep. */
	if (ip_is_loopback(client) && service->listens[0] &&
	    !network_own_address(inbound->network, AF_INET6, false))
		return false;
	return service->listens[1];
}

int doorbell_ring(struct client *client)
{
	struct service *service = client->service;
	struct inbound *inbound = service->inbound;
	struct endpoint inside = { ip_loopback(AF_INET) }, dialled;
	struct doorbell *ret = &client->doorbell;
	struct inlet_order order = { .family = AF_INET6,
				     .client = client->from_inside ? &inside : &client->peer,
				     .exact = !client->reason };
	int r = -EAFNOSUPPORT;

	if (!client->reason && !client->from_inside && service->accepts == ACCEPTS_TRAPPED)
		return primed_doorbell_fire(service, ret)
			       ? 1
			       : doorbell_ring_nameless(service, false, ret);
	order.guarded = network_has_rules(inbound->network);
	if (socket_local(client->fd, &dialled) >= 0)
		order.dialled = dialled.ip;
	if (goes_by_ipv6(service, &client->peer.ip))
		r = ring(service, order, ret);
	if (r != -EAFNOSUPPORT && r != -EOPNOTSUPP)
		return r;
	order.family = AF_INET;
	return ring(service, order, ret);
}

struct doorbell doorbell_take(struct doorbell *doorbell)
{
	struct doorbell taken = *doorbell;

	*doorbell = (struct doorbell){ .end.fd = -1 };
	return taken;
}

void doorbell_abort(struct inbound *inbound, struct doorbell *doorbell)
{
	inlet_close(inbound->relay->inlet, &doorbell->end);
}

static void close_spent(struct inbound *inbound)
{
	struct doorbells *doorbells = &inbound->doorbells;

	doorbell_abort(inbound, &doorbells->spent);
	fd_drop(&doorbells->far_end);
	doorbells->spent_for = NULL;
}

static void on_retire(struct chore *chore)
{
	struct inbound *inbound = container_of(chore, struct inbound, doorbells.retire);
	struct service *service = inbound->doorbells.spent_for;

	close_spent(inbound);
	if (service)
		primed_doorbell_prepare(service);
}

void doorbell_retire(struct service *service, struct doorbell *doorbell, int *far_end)
{
	struct inbound *inbound = service->inbound;
	struct doorbells *doorbells = &inbound->doorbells;

	if (doorbell->end.fd < 0)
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
	doorbells->spent.end.fd = doorbells->far_end = -1;
}
