/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The server's side of a connection between pods. */

#include "pods/pods.h"

#include "net/overlay.h"

/* After so many, the pod's own calls have their turn. */
#define BURST 32

void pod_join(struct pod *pod, struct reception *reception, struct inbound *inbound)
{
	*pod = (struct pod){ reception, inbound, { inbound->network } };
	inbound->is_pod = true;
	reception_join(reception, &pod->resident);
}

void pod_leave(struct pod *pod)
{
	if (pod->reception)
		reception_leave(pod->reception, &pod->resident);
}

/* The answer goes first, so that it precedes the server's own first byte. */
static enum b4ns_reason welcome(struct inbound *inbound, struct visitor *visitor)
{
	struct endpoint client = { visitor->client, visitor->node.port };
	enum b4ns_reason reason = inbound_check_visitor(inbound, visitor->fd, &visitor->node.ip,
							visitor->server.port);

	reason = reason ?: overlay_judge_arrival(inbound->network, &client, &visitor->server);
	if (reason)
		return reason;
	if (send(visitor->fd, &(char){ WELCOME }, 1, MSG_NOSIGNAL) != 1)
		return B4NS_REASON_RESOURCES;
	inbound_admit_visitor(inbound, &visitor->fd, &client, visitor->server.port);
	return B4NS_REASON_NONE;
}

void pod_receive(struct pod *pod)
{
	struct visitor *visitor;

	for (int i = 0;
	     pod->reception && (visitor = reception_next(pod->reception, &pod->resident)); i++) {
		enum b4ns_reason reason = welcome(pod->inbound, visitor);

		if (reason)
			report(pod->inbound->reporter, LOG_DEBUG,
			       "%s reaches %s by the overlay: %s", ip_format(&visitor->client).text,
			       endpoint_format(&visitor->server).text,
			       b4ns_reason_description(reason));
		visitor_free(visitor);
		if (i == BURST) {
			loop_wake(pod->inbound->loop);
			break;
		}
	}
}
