/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The connections that serve as doorbells. */

#include "base/address.h"
#include "base/loop.h"

struct service;

struct bell {
	int fd; /* -1 if there is none */
	struct endpoint from;
	int device;
	int64_t rung_at;
};

struct bells {
	/* One that has done its job, with its far end. They are closed after the reply. */
	struct chore retire;
	struct service *spent_for;
	struct bell spent;
	int far_end;

	/* One whose handshake lacks only the last ACK, so that the listener knows nothing of it. */
	struct service *primed_for;
	struct bell primed;
};

void bells_init(struct bells *bells);

/* Returns -ENOBUFS or -EADDRNOTAVAIL if it may work later. */
int bell_ring(struct service *service, const struct ip *client, struct bell *ret);

/* Takes both descriptors. */
void bell_retire(struct service *service, struct bell *bell, int *far_end);

void bell_unprime(struct service *service);

/* Whether a connection is a primed bell that has gone off by itself, as it does after 200 ms. */
bool bell_misfired(struct service *service, const struct endpoint *from);
