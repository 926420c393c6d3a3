/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Who may skip an inner listener. A container is redirected to a direct port's host socket only
 * while a real connection from its namespace has lately reached that port's inner listener, through
 * whatever firewalls lie between. Until then it connects to the inner listener itself.
 */

#include <stdatomic.h>

#include "base/address.h"
#include "base/list.h"

struct direct;
struct inner_listener;

struct probe_table {
	pthread_mutex_t lock;
	struct list doors; /* the ports that have an inner listener */
	struct list under_way;
	atomic_size_t n_doors;
};

void probe_table_init(struct probe_table *table);

void probes_init(struct direct *direct);
void probes_clear(struct direct *direct);

/* The result may be NULL, which the second accepts. */
struct door *probe_open_door(struct direct *direct, uint16_t port);
void probe_close_door(struct probe_table *table, struct door *door);

/* Returns true if an inner listener's client is a probe, which has thereby succeeded. */
bool probe_arrived(struct direct *direct, const struct endpoint *from, const struct endpoint *to,
		   const struct inner_listener *inner);

/*
 * Returns true, with the host's address and device, if a connection to @to may be redirected.
 * @reason is what the container's network says of @to. Any probe starts after the reply.
 */
bool probe_consult(struct direct *direct, const struct endpoint *to, enum b4ns_reason reason,
		   struct endpoint *target, int *device);
