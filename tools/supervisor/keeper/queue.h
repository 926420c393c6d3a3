/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The descriptors and news that the worker has yet to get. */

#include "store.h"

void queue_init(struct store *store);
void queue_clear(struct store *store);

void queue_remove(struct stored *entry);
void queue_add(struct stored *entry);

/* Passes on a copy of @sock, whose client has asked about the container @owner. */
void queue_add_client(struct store *store, uint64_t owner, int sock);

/* Replaces the queue with all that a new worker needs, and @start before the namespaces and listeners. */
void queue_add_all(struct store *store, struct stored *start);

/* Returns 0 once the queue is empty, or why @sock takes no more. */
int queue_send(struct store *store, int sock);

/* Offers it to the worker again after a while.  Until then a listener's calls take the slow path. */
void queue_defer(struct stored *entry);
