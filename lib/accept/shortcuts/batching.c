/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Clients are cheaper to take from the host's backlog in batches. So while a busy server has enough
 * to go on with, new ones do not wake us.
 */

#include "accept/inbound.h"

#define ENOUGH 6
#define TOO_FEW 2

void batching_pause(struct service *service)
{
	if (pace_is_steady(service) && service->pace.sole_listener &&
	    service->clients.total >= ENOUGH)
		host_listeners_throttle(service, true);
}

void batching_resume(struct service *service)
{
	if (pace_is_steady(service) && service->clients.total <= TOO_FEW)
		host_listeners_throttle(service, false);
}
