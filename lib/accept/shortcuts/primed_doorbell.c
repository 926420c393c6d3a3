/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * While the program deals with one client, we do most of the handshake for the next. With
 * TCP_QUICKACK off, the kernel holds back the last ACK, so the listener knows nothing of that
 * doorbell. Turning the option on sends it.
 */

#include "accept/inbound.h"

#include "base/socket.h"

static void send_ack(struct shortcuts *shortcuts)
{
	if (!shortcuts->primed_has_fired)
		socket_set(shortcuts->primed.end.fd, IPPROTO_TCP, TCP_QUICKACK, 1);
	shortcuts->primed_has_fired = true;
}

void primed_doorbell_prepare(struct service *service)
{
	struct shortcuts *shortcuts = &service->inbound->shortcuts;

	if (pace_is_steady(service) && service->pace.sole_listener && service->clients.total == 0 &&
	    !shortcuts->primed_for &&
	    doorbell_ring_nameless(service, true, &shortcuts->primed) >= 0) {
		shortcuts->primed_for = service;
		shortcuts->primed_has_fired = false;
	}
}

/*
 * A client is about to be taken from the host's backlog, and the program can wake up meanwhile. If
 * that client has no use for the doorbell after all, it has merely gone off by itself.
 */
void primed_doorbell_fire_early(struct service *service)
{
	struct inbound *inbound = service->inbound;

	if (inbound->shortcuts.primed_for == service && inbound->waiters.count == 0)
		send_ack(&inbound->shortcuts);
}

/* If the listener has gone meanwhile, the ACK is answered by a reset, which the patrol finds. */
bool primed_doorbell_fire(struct service *service, struct doorbell *ret)
{
	struct shortcuts *shortcuts = &service->inbound->shortcuts;

	if (shortcuts->primed_for != service)
		return false;
	send_ack(shortcuts);
	*ret = doorbell_take(&shortcuts->primed);
	ret->rung_at = time_now();
	shortcuts->primed_for = NULL;
	return true;
}

/* Whether a connection is the primed doorbell, whose ACK the kernel sends by itself after 200 ms. */
bool primed_doorbell_misfired(struct service *service, const struct endpoint *from)
{
	const struct shortcuts *shortcuts = &service->inbound->shortcuts;

	if (shortcuts->primed_for != service ||
	    !endpoint_equal(&shortcuts->primed.end.in.from, from))
		return false;
	primed_doorbell_drop(service);
	return true;
}

void primed_doorbell_drop(struct service *service)
{
	struct shortcuts *shortcuts = &service->inbound->shortcuts;

	if (shortcuts->primed_for != service)
		return;
	shortcuts->primed_for = NULL;
	doorbell_abort(service->inbound, &shortcuts->primed);
}
