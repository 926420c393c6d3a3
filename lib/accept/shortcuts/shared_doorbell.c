/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A doorbell only has to keep the listener readable. While one does, the clients that wait can be
 * handed over without doorbells of their own, and it stands for whichever of them is last. A parked
 * accept needs none at all. That holds if one listener would get every doorbell, and at once.
 */

#include "accept/inbound.h"

/* So many clients in a row may pass the backlog before those from inside have their turn. */
#define STREAK_MAX 32

void shared_doorbell_note_listener(const struct acceptance *call, bool takes_host_sockets)
{
	struct service *service = call->service;

	service->pace.sole_listener =
		takes_host_sockets && !service->defers && !service->shares_port ? call->cookie : 0;
}

/* Whether a waiting client need not be rung for. */
bool shared_doorbell_covers(const struct client *client)
{
	const struct service *service = client->service;

	return service->pace.sole_listener && service->accepts == ACCEPTS_TRAPPED &&
	       service->clients.count[CLIENT_ANNOUNCED] > 0 && !client->reason;
}

/* A doorbell that bears its client's address or data can stand for no other. */
static bool is_exchangeable(const struct client *client)
{
	return !client->reason && !client->from_inside && !client->sent_first_byte &&
	       (client->state == CLIENT_WAITING || client->doorbell.nameless);
}

/* The oldest client, with no doorbell, if the call may have it now. */
struct client *shared_doorbell_next(const struct acceptance *call, bool backlog_is_empty)
{
	struct service *service = call->service;
	struct client *waiting = client_first(service, CLIENT_WAITING);
	struct client *announced = client_first(service, CLIENT_ANNOUNCED);
	struct service_pace *pace = &service->pace;

	/* Each further doorbell would otherwise hold up the backlog for a streak of its own. */
	if (pace->sole_listener != call->cookie || !waiting || !is_exchangeable(waiting) ||
	    (announced && !is_exchangeable(announced)) ||
	    (!backlog_is_empty &&
	     (service->clients.count[CLIENT_ANNOUNCED] > 1 || pace->streak++ >= STREAK_MAX))) {
		pace->streak = 0;
		return NULL;
	}
	if (!announced)
		return waiting;
	client_take_doorbell(waiting, announced);
	return announced;
}

void shared_doorbell_serve_waiters(struct service *service)
{
	if (service->pace.sole_listener)
		waiters_serve(service->inbound, service->pace.sole_listener);
}
