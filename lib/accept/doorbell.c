/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A client is announced by a real connection to the container's listener. Wake-ups, edge
 * triggering, SO_REUSEPORT and the order among inside and outside clients thus stay the kernel's.
 */

#include "accept/inbound.h"

#include "socket/socket.h"

#define BELLS_MAX 64

/* How soon we look after a doorbell that our accept has not met, and how rarely at the least. */
#define PATROL_MIN (2 * MSEC)
#define PATROL_MAX (100 * MSEC)
#define PATROL_CHECKS 128

void doorbells_patrol_soon(struct service *service)
{
	struct inbound *inbound = service->inbound;

	if (!list_linked(&service->busy_link))
		list_append(&inbound->busy, &service->busy_link);
	if (inbound->patrol_period == PATROL_MIN && timer_running(&inbound->patrol))
		return;
	inbound->patrol_period = PATROL_MIN;
	timer_start(inbound->loop, &inbound->patrol, PATROL_MIN);
}

/* Returns false if the client is still waiting. */
static bool ring(struct client *client)
{
	struct service *service = client->service;
	struct inbound *inbound = service->inbound;
	int r = bell_ring(service, &client->peer.ip, &client->bell);

	if (r < 0 && r != -ENOBUFS && r != -EADDRNOTAVAIL) {
		service_rediscover(service);
		if (service->listens[0] || service->listens[1])
			r = bell_ring(service, &client->peer.ip, &client->bell);
	}
	if (r == -ENOBUFS || r == -EADDRNOTAVAIL)
		return false;
	if (r < 0) {
		client_refuse(client, B4NS_REASON_NO_LISTENER);
		return true;
	}
	list_move_to_end(&service->rung, &client->link);
	service->n_rung++;
	if (inbound->callers->listeners->unhelpful || service->untrapped)
		client_relay(client, client->reason ?: B4NS_REASON_ACCEPT_UNTRAPPED);
	else if (service->defers)
		client_pass_first_byte(client);
	return true;
}

/* Doorbells leave half of the backlog to clients from inside. */
static bool has_room(const struct service *service)
{
	/* Each listener of a group has its own, and a stuck one must not hold up the rest. */
	if (service->shares_port || service->untrapped ||
	    service->inbound->callers->listeners->unhelpful)
		return true;
	return (int)(service->n_rung - service->n_silent) <
	       MIN(service->backlog / 2 + 1, BELLS_MAX);
}

static void ring_all(struct service *service, bool may_share)
{
	struct client *client;

	while ((client = list_first(&service->waiting, struct client, link)) && has_room(service)) {
		if (may_share && service->plain && service->n_rung > 0 && !client->reason &&
		    !service->untrapped)
			break;
		if (!ring(client))
			break;
	}
}

void doorbells_ring(struct service *service)
{
	ring_all(service, true);
	if (service->n_clients <= 2 && service_is_steady(service))
		gates_throttle(service, false);
	if (service->n_clients > 0 || service->steady > 1)
		doorbells_patrol_soon(service);
}

struct client *doorbell_owner(struct service *service, const struct endpoint *from)
{
	list_for_each(struct client, client, &service->rung, link)
		if (endpoint_equal(&client->bell.from, from))
			return client;
	return NULL;
}

/* While one doorbell keeps the listener readable, it can stand for whichever client is last. */
struct client *doorbell_skip(struct service *service)
{
	struct client *next = list_first(&service->waiting, struct client, link);
	struct client *first = list_first(&service->rung, struct client, link);

	if (!next || next->reason || next->native)
		return NULL;
	if (!first)
		return next;
	if (first->reason || first->native || first->sent_first_byte || first->awaits_first_byte)
		return NULL;
	next->bell = first->bell;
	first->bell.fd = -1;
	list_move_to_end(&service->rung, &next->link);
	list_remove(&first->link);
	list_prepend(&service->waiting, &first->link);
	return first;
}

/* Finds out why a doorbell has not come to our accept. */
static void check_bell(struct client *client)
{
	struct service *service = client->service;
	struct endpoint server = { client->bell.from.ip, service->key.port };
	int state = socket_tcp_state(client->bell.fd);
	enum fate fate = FATE_ACCEPTED;

	if (state == TCP_SYN_SENT)
		return;
	if (state == TCP_ESTABLISHED)
		fate = diag_fate(inbound_diag(service->inbound), &server, &client->bell.from,
				 client->bell.device);
	if (fate == FATE_HALF_OPEN && !client->sent_first_byte) {
		client_pass_first_byte(client);
	} else if (fate == FATE_ACCEPTED) {
		/* A reset one was dropped with its listener, or the program is done with it. */
		service->untrapped = state != TCP_CLOSE;
		client_relay(client, client->reason ?: B4NS_REASON_ACCEPT_UNTRAPPED);
	}
}

static void patrol(struct service *service, int64_t now)
{
	/* While the program keeps accepting, a short wait means nothing. */
	int64_t overdue = now - (service->accepted_lately ? PATROL_MAX : PATROL_MIN / 2);
	size_t checks = MIN(service->n_rung, PATROL_CHECKS);
	struct client *client;

	while (checks-- > 0 && (client = list_first(&service->rung, struct client, link)) &&
	       client->bell.rung_at < overdue) {
		list_move_to_end(&service->rung, &client->link);
		check_bell(client);
	}
	/* The worker that one doorbell has woken may be busy, while others sleep. */
	ring_all(service, service->accepted_lately);
	if (!service->accepted_lately) {
		service->steady = 0;
		bell_unprime(service);
	}
	if (service->n_clients == 0 && !service->accepted_lately)
		list_remove(&service->busy_link);
	service->accepted_lately = false;
	gates_throttle(service, false);
}

static void on_patrol(struct timer *timer)
{
	struct inbound *inbound = container_of(timer, struct inbound, patrol);
	int64_t now = time_now();

	list_for_each(struct service, service, &inbound->busy, busy_link)
		patrol(service, now);
	inbound->patrol_period = MIN(inbound->patrol_period * 2, PATROL_MAX);
	if (!list_empty(&inbound->busy))
		timer_start(inbound->loop, timer, inbound->patrol_period);
}

void doorbells_init(struct inbound *inbound)
{
	list_init(&inbound->busy);
	inbound->patrol.expired = on_patrol;
	bells_init(&inbound->bells);
}
