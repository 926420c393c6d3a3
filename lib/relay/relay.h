/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The relay carries what cannot be handed over. Each container that needs one has a thread for it,
 * so that no call waits behind data. These functions need the container's turn.
 */

#include "inlet/inlet.h"
#include "publish/ports.h"

struct udp_source;

struct relay {
	struct loop *loop; /* the container's */
	struct reporter *reporter;
	struct inlet *inlet;
	struct port_owner *owner;
	struct relay_thread *thread; /* NULL until it is needed */
};

/* A connection to one of the container's listeners, as that listener sees it. */
struct relay_name {
	struct endpoint from;
	uint16_t port;
};

struct relay_order {
	/* Non-blocking; taken on success. The latter's peer is in the container. */
	int *outer, *inner;
	struct claim *claim;	/* that of @inner, or NULL; taken too */
	struct relay_name name; /* if its port is set, it stands for @client */
	struct endpoint client;
};

int relay_add_tcp(struct relay *relay, const struct relay_order *order);
bool relay_find_client(struct relay *relay, const struct endpoint *from, uint16_t port,
		       struct endpoint *ret);

/* From a host port into the container. On success it takes over the reference to @port. */
int relay_add_udp_port(struct relay *relay, struct port *port, struct udp_source **ret);

void relay_remove_udp(struct relay *relay, struct udp_source *source);

/* Whether it carries no TCP connection. */
bool relay_is_idle(const struct relay *relay);

/* For a container whose processes have gone. The loop is woken when the result turns true. */
bool relay_drained(struct relay *relay);
void relay_stop(struct relay *relay);
