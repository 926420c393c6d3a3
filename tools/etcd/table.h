/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The local copy of etcd's entries, and the redirects and peers that follow from it.  Changes
 * reach the library at the next table_flush().  All but table_free() may be called from any thread.
 */

#include "notes.h"
#include "store.h"

struct table;

/* Returns NULL if there is no memory.  @node is our own address. */
struct table *table_new(struct b4ns_ctx *ctx, const struct ip *node, struct notes *notes);
void table_free(struct table *table);

/* Leaves the redirect for @dialled to the operator.  Returns 0 or -ENOMEM. */
int table_reserve(struct table *table, const struct endpoint *dialled);

/* Takes a key's new state.  A malformed one counts as deleted.  Returns 0 or -ENOMEM. */
int table_update(struct table *table, const struct pair *pair);

/* table_sweep() deletes the keys that have not been updated since table_mark(). */
void table_mark(struct table *table);
void table_sweep(struct table *table);

bool table_has(struct table *table, const char *key);

/* Names our own containers, which keep their addresses whatever other nodes say.  Frees @local. */
void table_set_local(struct table *table, struct ip *local, size_t count);

/* Returns 0, or -ENOMEM if something is left for the next call. */
int table_flush(struct table *table);
