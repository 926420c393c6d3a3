/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The relay carries what cannot be handed over. Each container that needs one has a thread for it,
 * so that no call waits behind data. These functions are for the container's own thread.
 */

#include "base/address.h"

struct port;
struct udp_source;

/* A connection to one of the container's listeners, as that listener sees it. */
struct relay_name {
	struct endpoint from;
	uint16_t port;
};

struct relay_order {
	/* Non-blocking; taken on success. The latter's peer is in the container. */
	int *outer, *inner;
	struct relay_name name; /* if its port is set, it stands for @client */
	struct endpoint client;
};

int relay_add_tcp(struct b4ns_container *container, const struct relay_order *order);
bool relay_find_client(struct b4ns_container *container, const struct endpoint *from, uint16_t port,
		       struct endpoint *ret);

/* From a host port into the container. On success it takes over the reference to @port. */
int relay_add_udp_port(struct b4ns_container *container, struct port *port,
		       struct udp_source **ret);

/* From a socket in the container, which it takes, to the host's @target. */
int relay_add_udp_outward(struct b4ns_container *container, int *fd, const struct endpoint *target,
			  struct udp_source **ret);
void relay_remove_udp(struct b4ns_container *container, struct udp_source *source);

/* For a container whose processes have gone. The loop is woken when the result turns true. */
bool relay_drained(struct b4ns_container *container);
void relay_stop(struct b4ns_container *container);
