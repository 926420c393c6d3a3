/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The keeper's items.  mirror.c copies them to the service manager, and queue.c to the worker. */

#include "inbox.h"
#include "item.h"

struct door {
	struct inbox inbox;
	struct store *store;
	uint64_t owner; /* whose listeners come through it; OWNER_SUPERVISOR for anyone's */
	bool one_container;
};

struct held {
	struct item item;
	struct watch watch; /* has the descriptor, which is -1 if there was no room for it */
	struct store *store;
	struct door *door;
	unsigned int holds; /* a container's listeners and door */
	enum verb verb;
	bool queued;
	bool mirrored; /* the service manager has a copy */
	bool deferred; /* a listener whose calls the keeper lets through itself */
	TAILQ_ENTRY(held) link;
	TAILQ_ENTRY(held) queue_link;
};

TAILQ_HEAD(entries, held);

struct store {
	struct loop *loop;
	struct entries entries;
	struct entries queue;
	void *by_key;
	unsigned int n_containers;
	bool had_container;
	int manager; /* the socket that takes copies, or -1 */
	size_t mirrored_bytes;
	bool mirror_full;
	bool unsettled; /* the service manager may still have a port that we have dropped */
	struct timer retry;
	void (*open_door)(struct door *door, int fd);
};

void store_init(struct store *store, struct loop *loop);

/* Frees the entries, and leaves the service manager its copies. */
void store_clear(struct store *store);

struct held *store_find(struct store *store, uint64_t key);

/*
 * Adds an item in place of any with that key, and takes *@fd.  Returns NULL, and leaves *@fd, if
 * memory is short.
 */
struct held *store_add(struct store *store, const struct item *item, int *fd);

/* With a container's last listener or door, the container ends and all its items go. */
void store_drop(struct held *entry);

/* Drops the listeners of @container whose processes have gone.  Returns whether it is left. */
bool store_is_alive(struct held *container);

/* Drops what a worker or an earlier supervisor left half done, and counts what holds the rest. */
void store_tidy(struct store *store);
