/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Telling a steady stream of clients from an occasional one. */

#include "accept/inbound.h"

#define STEADY_RUN 64

bool pace_is_steady(const struct service *service)
{
	return service->pace.run == STEADY_RUN;
}

void pace_note_accept(struct service *service)
{
	service->pace.run += !pace_is_steady(service);
}

void pace_note_lull(struct service *service)
{
	service->pace.run = 0;
	primed_doorbell_drop(service);
}

void pace_note_listen(struct service *service)
{
	service->pace.sole_listener = 0;
	pace_note_lull(service);
}
