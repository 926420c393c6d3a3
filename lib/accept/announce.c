/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * When doorbells are rung, and what has become of them. The kernel does not say when an untrapped
 * accept takes one, so a patrol asks about those that are overdue.
 */

#include "accept/inbound.h"

#define ANNOUNCED_MAX 64

#define RINGING_MAX 256
#define RINGING_TIME (8 * SEC)

/* How soon we look after a doorbell that our accept has not met, and how rarely at the least. */
#define PATROL_MIN (2 * MSEC)
#define PATROL_MAX (100 * MSEC)
#define PATROL_CHECKS 128

void announce_patrol_soon(struct service *service)
{
	struct inbound *inbound = service->inbound;

	if (!list_linked(&service->busy_link))
		list_append(&inbound->busy, &service->busy_link);
	if (inbound->patrol_period == PATROL_MIN && timer_running(&inbound->patrol))
		return;
	inbound->patrol_period = PATROL_MIN;
	timer_start(inbound->loop, &inbound->patrol, PATROL_MIN);
}

static enum b4ns_reason reason_of_refusal(const struct client *client, int error)
{
	const struct service *service = client->service;

	if (error == KEPT_OUT || (error == -ECONNREFUSED && client->doorbell.guarded &&
				  (service->listens[0] || service->listens[1])))
		return B4NS_REASON_FIREWALL;
	if (error == -ECONNREFUSED || error == -EAFNOSUPPORT)
		return B4NS_REASON_NO_LISTENER;
	errno = -error;
	report(service->inbound->reporter, LOG_WARNING,
	       "a client of port %u is refused: cannot route its address in the container: %m",
	       service->key.port);
	return B4NS_REASON_NO_ACCESS;
}

/* Returns false if the client is still waiting. */
static bool ring(struct client *client)
{
	struct service *service = client->service;
	bool listened_on_ipv6 = service->listens[1];
	int r = doorbell_ring(client);

	if (r == -ECONNREFUSED) {
		service_rediscover(service);
		if (service->listens[1] != listened_on_ipv6)
			r = doorbell_ring(client);
	}
	if (r == -ENOBUFS)
		return false;
	if (r < 0)
		client_refuse(client, reason_of_refusal(client, r));
	else
		client_rung(client, r);
	return true;
}

/* Those that a firewall ignores must not use up the room for others. */
static void give_up_ringing(struct service *service)
{
	int64_t overdue = time_now() - RINGING_TIME;

	list_for_each(struct client, client, &service->clients.in[CLIENT_RINGING], link) {
		if (client->doorbell.rung_at > overdue &&
		    service->clients.count[CLIENT_RINGING] <= RINGING_MAX)
			break;
		if (client->doorbell.guarded)
			client_refuse(client, B4NS_REASON_FIREWALL);
	}
}

/* Doorbells leave half of the backlog to clients from inside. */
static bool has_room(const struct service *service)
{
	/* Each listener of a group has its own, and a stuck one must not hold up the rest. */
	if (service->shares_port || service->accepts == ACCEPTS_UNTRAPPED ||
	    !inbound_serves_accept(service->inbound))
		return true;
	return (int)service->clients.count[CLIENT_ANNOUNCED] <
	       MIN(service->backlog / 2 + 1, ANNOUNCED_MAX);
}

static void ring_all(struct service *service, bool may_share)
{
	struct client *client;

	while ((client = client_first(service, CLIENT_WAITING)) && has_room(service) &&
	       !(may_share && shared_doorbell_covers(client)) && ring(client))
		continue;
	give_up_ringing(service);
}

void announce_clients(struct service *service)
{
	ring_all(service, true);
	batching_resume(service);
	/* The patrol also ends a run of accepts. */
	if (service->clients.total > 0 || service->pace.run > 1)
		announce_patrol_soon(service);
}

static void check(struct client *client)
{
	struct service *service = client->service;

	switch (doorbell_fate(service, &client->doorbell)) {
	case FATE_UNANSWERED:
		client_rung(client, false);
		break;
	case FATE_HALF_OPEN:
		(client->sent_first_byte ? client_checked : client_deferred)(client);
		break;
	case FATE_QUEUED:
		client_checked(client);
		break;
	case FATE_ACCEPTED:
		service->accepts = ACCEPTS_UNTRAPPED;
		client_relay(client, client->reason ?: B4NS_REASON_ACCEPT_UNTRAPPED);
		break;
	case FATE_LOST:
		client_lost_doorbell(client);
		break;
	}
}

static void check_overdue(struct service *service, enum client_state state, int64_t rung_before)
{
	size_t checks = MIN(service->clients.count[state], PATROL_CHECKS);
	struct client *client;

	while (checks-- > 0 && (client = client_first(service, state)) &&
	       client->doorbell.rung_at < rung_before)
		check(client);
}

static void patrol(struct service *service, int64_t now)
{
	/* An accept that another thread is still serving is no lull. */
	bool accepting = service->accepted_lately || service->holds > 1;
	/* While the program keeps accepting, a short wait means nothing. */
	int64_t overdue = now - (accepting ? PATROL_MAX : PATROL_MIN / 2);

	check_overdue(service, CLIENT_ANNOUNCED, overdue);
	check_overdue(service, CLIENT_SILENT, overdue);
	/* The worker that one doorbell has woken may be busy, while others sleep. */
	ring_all(service, accepting);
	if (!accepting)
		pace_note_lull(service);
	if (service->clients.total == 0 && !accepting)
		list_remove(&service->busy_link);
	service->accepted_lately = false;
	host_listeners_throttle(service, false);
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

/* A server can have accepted, answered and ended since the last patrol. */
void announce_last(struct service *service)
{
	bool ended = service->inbound->left;
	struct client *client;

	service->accepts = ACCEPTS_UNTRAPPED;
	if (!ended)
		ring_all(service, false);
	for (int state = CLIENT_WAITING; state < CLIENT_QUEUES; state++) {
		while ((client = client_first(service, state))) {
			if (state == CLIENT_WAITING ||
			    (ended && doorbell_fate(service, &client->doorbell) != FATE_ACCEPTED))
				client_refuse(client, B4NS_REASON_NO_LISTENER);
			else
				client_relay(client,
					     client->reason ?: B4NS_REASON_ACCEPT_UNTRAPPED);
		}
	}
	list_remove(&service->busy_link);
}

void announce_init(struct inbound *inbound)
{
	list_init(&inbound->busy);
	inbound->patrol.expired = on_patrol;
}
