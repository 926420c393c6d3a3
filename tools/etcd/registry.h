/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* This supervisor's own keys in etcd, and the lease that they live by.  For one thread. */

#include "notes.h"
#include "store.h"

struct registry;

/* Returns NULL on failure.  @node is our own address. */
struct registry *registry_new(struct store *store, const struct ip *node, unsigned int ttl,
			      struct notes *notes);

/* Revokes the lease, which deletes the keys. */
void registry_free(struct registry *registry);

/* The key that says that this node is alive.  Any thread. */
const char *registry_node_key(const struct registry *registry);

/* Looks at what @ctx publishes now.  Returns 0 or -ENOMEM. */
int registry_scan(struct registry *registry, struct b4ns_ctx *ctx);

/* Says that etcd may have lost our keys. */
void registry_doubt(struct registry *registry);

/* Brings etcd up to date.  Returns the milliseconds until it is next due, or a negative errno. */
int registry_sync(struct registry *registry, struct b4ns_error *err);
