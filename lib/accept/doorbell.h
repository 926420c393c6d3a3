/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A server sleeps in epoll, poll or accept on its own listener, and an outside client reaches only
 * the host's. Nothing but a real connection makes a listener readable. So for each client we make
 * one, the doorbell. Wake-ups, edge triggering, SO_REUSEPORT and the order among inside and outside
 * clients thus stay the kernel's.
 *
 * When the program's accept is trapped, we take the doorbell from the backlog ourselves, discard it,
 * and give the program the client's socket. If anything else takes it, the program has a good
  * connection all the same, and the relay joins our end of it to the client. So a doorbell comes from
 * its client's address, unless we expect to discard it: then a dummy address is cheaper.
 */

#include "inlet/inlet.h"
#include "net/diag.h"

struct service;
struct client;
struct inbound;

struct doorbell {
	struct inlet_connection end; /* ours */
	bool nameless;		     /* it could stand for any client */
	bool guarded;		     /* it has to pass the container's rules */
	int64_t rung_at;
};

/* One that has done its job, with its far end. They are closed after the reply. */
struct doorbells {
	struct chore retire;
	struct service *spent_for;
	struct doorbell spent;
	int far_end;
};

void doorbells_init(struct doorbells *doorbells);

/* Closes what is left of a service's doorbells. */
void doorbells_forget(struct service *service);

/*
 * Gives @client a doorbell. Returns 1 if the listener is taken to have answered, and 0 if not yet.
  * -ENOBUFS says that it may work later, and KEPT_OUT that the container does not admit the client.
 */
int doorbell_ring(struct client *client);

/* The same for no client in particular. With @hold_ack the handshake is left open. */
int doorbell_ring_nameless(struct service *service, bool hold_ack, struct doorbell *ret);

enum fate doorbell_fate(struct service *service, const struct doorbell *doorbell);

struct doorbell doorbell_take(struct doorbell *doorbell);
void doorbell_abort(struct inbound *inbound, struct doorbell *doorbell);

/* Takes both. */
void doorbell_retire(struct service *service, struct doorbell *doorbell, int *far_end);
