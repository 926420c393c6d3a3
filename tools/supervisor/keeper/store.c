/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "store.h"

#include <poll.h>
#include <search.h>

#include "mirror.h"
#include "queue.h"

struct held *store_find(struct store *store, uint64_t key)
{
	uint64_t **found = tfind(&key, &store->by_key, compare_u64);

	return found ? container_of(*found, struct held, item.key) : NULL;
}

static bool holds_container(const struct held *entry)
{
	return entry->item.kind == ITEM_LISTENER || entry->item.kind == ITEM_DOOR;
}

/* Leaves only the memory of @entry. */
static void detach(struct held *entry)
{
	struct store *store = entry->store;

	if (entry->door)
		inbox_close(&entry->door->inbox);
	free(entry->door);
	mirror_remove(entry);
	queue_remove(entry);
	loop_close(store->loop, &entry->watch);
	tdelete(&entry->item.key, &store->by_key, compare_u64);
	TAILQ_REMOVE(&store->entries, entry, link);
	store->n_containers -= entry->item.kind == ITEM_CONTAINER;
}

static void end_container(struct held *container)
{
	struct store *store = container->store;

	detach(container);
	for (struct held *entry = TAILQ_FIRST(&store->entries), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		if (entry->item.owner == container->item.owner) {
			detach(entry);
			free(entry);
		}
	}
	/* The entry lives on as the news, which thus needs no memory. */
	container->verb = VERB_END;
	queue_add(container);
}

void store_drop(struct held *entry)
{
	struct held *container = NULL;

	if (entry->item.kind == ITEM_CONTAINER) {
		end_container(entry);
		return;
	}
	if (holds_container(entry))
		container = store_find(entry->store, entry->item.owner);
	detach(entry);
	free(entry);
	if (container && --container->holds == 0)
		end_container(container);
}

static void on_listener(struct watch *watch, uint32_t events)
{
	if (events & EPOLLHUP)
		store_drop(container_of(watch, struct held, watch));
	else if (events & EPOLLIN)
		b4ns_listener_pass(watch->fd);
}

bool store_is_alive(struct held *container)
{
	for (struct held *entry = container, *next; entry; entry = next) {
		struct pollfd listener = { .fd = entry->watch.fd };

		next = TAILQ_NEXT(entry, link);
		if (entry->item.kind != ITEM_LISTENER || entry->item.owner != container->item.owner)
			continue;
		if (poll(&listener, 1, 0) != 1 || !(listener.revents & POLLHUP))
			return true;
		store_drop(entry);
		if (container->verb == VERB_END)
			return false;
	}
	return false;
}

static int activate(struct held *entry)
{
	if (entry->item.kind == ITEM_LISTENER)
		return loop_watch(entry->store->loop, &entry->watch, 0);
	if (entry->item.kind != ITEM_DOOR)
		return 0;
	entry->door = calloc(1, sizeof(*entry->door));
	if (!entry->door)
		return -ENOMEM;
	entry->door->store = entry->store;
	entry->door->owner = entry->item.owner;
	entry->store->open_door(entry->door, entry->watch.fd);
	return 0;
}

struct held *store_add(struct store *store, const struct item *item, int *fd)
{
	struct held *old = store_find(store, item->key);
	struct held *entry = calloc(1, sizeof(*entry));
	struct held *container;

	if (!entry)
		return NULL;
	if (old)
		store_drop(old);
	*entry = (struct held){ .item = *item, .watch = { *fd, on_listener }, .store = store };
	if (!tsearch(&entry->item.key, &store->by_key, compare_u64) || activate(entry) < 0) {
		tdelete(&entry->item.key, &store->by_key, compare_u64);
		free(entry);
		return NULL;
	}
	*fd = -1;
	/* Containers come before all other items. */
	if (item->kind == ITEM_CONTAINER) {
		TAILQ_INSERT_HEAD(&store->entries, entry, link);
		store->n_containers++;
	} else {
		TAILQ_INSERT_TAIL(&store->entries, entry, link);
	}
	store->had_container |= item->kind == ITEM_LISTENER;
	container = store_find(store, item->owner);
	if (container && holds_container(entry))
		container->holds++;
	mirror_add(entry);
	return entry;
}

static bool is_stray(struct held *entry)
{
	const struct item *item = &entry->item;

	if (item->kind == ITEM_CONTAINER)
		return !entry->holds;
	if (item->kind == ITEM_PORT && !store_find(entry->store, journal_key(item->owner)))
		return true;
	return item->owner != OWNER_SUPERVISOR && !store_find(entry->store, item->owner);
}

void store_tidy(struct store *store)
{
	struct held *entry;
	struct held *next;

	/* The service manager returns items in no particular order. */
	TAILQ_FOREACH(entry, &store->entries, link) {
		struct held *container = store_find(store, entry->item.owner);

		if (entry == container)
			container->holds = 0;
		else if (container && holds_container(entry))
			container->holds++;
	}
	/* Containers come first, so their items are then stray too. */
	for (entry = TAILQ_FIRST(&store->entries); entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		if (is_stray(entry)) {
			detach(entry);
			free(entry);
		}
	}
}

void store_init(struct store *store, struct loop *loop)
{
	*store = (struct store){ .loop = loop, .manager = -1 };
	TAILQ_INIT(&store->entries);
	queue_init(store);
}

void store_clear(struct store *store)
{
	queue_clear(store);
	store->manager = -1;
	for (struct held *entry = TAILQ_FIRST(&store->entries), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		detach(entry);
		free(entry);
	}
}
