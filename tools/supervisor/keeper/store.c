/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "store.h"

#include <poll.h>

#include "base/socket.h"
#include "fd_store.h"
#include "netns.h"
#include "queue.h"

struct stored *store_find(struct store *store, uint64_t key)
{
	return map_find(&store->by_key, &key);
}

static bool holds_container(const struct stored *entry)
{
	return entry->saved.kind == SAVED_LISTENER || entry->saved.kind == SAVED_SOCKET ||
	       entry->saved.kind == SAVED_NETNS;
}

/* Leaves only the memory of @entry. */
static void detach(struct stored *entry)
{
	struct store *store = entry->store;

	if (entry->intake)
		json_socket_close(&entry->intake->server);
	free(entry->intake);
	netns_users_free(entry->users);
	fd_store_remove(entry);
	queue_remove(entry);
	loop_drop(store->loop, &entry->fd);
	map_remove(&store->by_key, entry);
	list_remove(&entry->link);
	store->n_containers -= entry->saved.kind == SAVED_CONTAINER;
}

/* The worker must hear of it even if memory is short, so the entry itself waits in the queue. */
static void announce_end(struct stored *entry)
{
	entry->verb = VERB_END;
	queue_add(entry);
}

static void end_container(struct stored *container)
{
	struct store *store = container->store;

	detach(container);
	list_for_each(struct stored, entry, &store->entries, link) {
		if (entry->saved.owner == container->saved.owner) {
			detach(entry);
			free(entry);
		}
	}
	announce_end(container);
}

struct stored *store_find_listener(struct store *store, uint64_t owner,
				   const struct saved_fd *member)
{
	list_for_each(struct stored, entry, &store->entries, link)
		if (entry->saved.kind == SAVED_LISTENER && entry->saved.owner == owner &&
		    (!member || member_tag(&entry->saved) == member_tag(member)))
			return entry;
	return NULL;
}

static void after_listener(struct store *store, uint64_t owner)
{
	list_for_each(struct stored, entry, &store->entries, link) {
		if (entry->saved.owner != owner)
			continue;
		if (entry->users && !store_find_listener(store, owner, NULL))
			netns_users_recheck(entry->users);
		if (entry->saved.kind == SAVED_MEMBER &&
		    !store_find_listener(store, owner, &entry->saved)) {
			detach(entry);
			announce_end(entry);
		}
	}
}

void store_drop(struct stored *entry)
{
	struct store *store = entry->store;
	struct stored *container =
		holds_container(entry) ? store_find(store, entry->saved.owner) : NULL;
	enum saved_kind kind = entry->saved.kind;

	if (kind == SAVED_CONTAINER) {
		end_container(entry);
		return;
	}
	detach(entry);
	if (kind == SAVED_MEMBER || kind == SAVED_NETNS)
		announce_end(entry);
	else
		free(entry);
	if (container && --container->holds == 0)
		end_container(container);
	else if (container && kind == SAVED_LISTENER)
		after_listener(store, container->saved.owner);
}

static void on_listener(struct watch *watch, uint32_t events)
{
	struct stored *listener = container_of(watch, struct stored, watch);

	if (events & EPOLLHUP)
		store_drop(listener);
	else if (events & EPOLLIN)
		b4ns_listener_pass(listener->fd);
}

bool store_has_hung_up(const struct stored *listener)
{
	return socket_poll(listener->fd, 0) & POLLHUP;
}

static struct stored *first_hung_up(struct store *store)
{
	list_for_each(struct stored, entry, &store->entries, link)
		if (entry->hung_up)
			return entry;
	return NULL;
}

/* Dropping one entry can free others. */
static void drop_hung_up(struct store *store)
{
	for (struct stored *entry; (entry = first_hung_up(store));)
		store_drop(entry);
}

void store_reap(struct store *store)
{
	list_for_each(struct stored, entry, &store->entries, link)
		entry->hung_up = entry->saved.kind == SAVED_LISTENER && store_has_hung_up(entry);
	drop_hung_up(store);
	list_for_each(struct stored, entry, &store->entries, link)
		entry->hung_up = entry->users && netns_users_have_gone(entry->users);
	drop_hung_up(store);
}

static int activate(struct stored *entry)
{
	if (entry->saved.kind == SAVED_LISTENER)
		return loop_set(entry->store->loop, entry->fd, 0, &entry->watch);
	if (entry->saved.kind == SAVED_NETNS)
		return netns_users_new(entry, &entry->users);
	if (entry->saved.kind != SAVED_SOCKET)
		return 0;
	entry->intake = calloc(1, sizeof(*entry->intake));
	if (!entry->intake)
		return -ENOMEM;
	entry->intake->store = entry->store;
	entry->intake->owner = entry->saved.owner;
	entry->store->open_intake(entry->intake, entry->fd);
	return 0;
}

struct stored *store_add(struct store *store, const struct saved_fd *saved, int *fd)
{
	struct stored *old = store_find(store, saved->key);
	struct stored *entry = calloc(1, sizeof(*entry));
	struct stored *container;
	int r;

	if (!entry)
		return NULL;
	if (old)
		store_drop(old);
	*entry = (struct stored){
		.saved = *saved, .fd = *fd, .watch.ready = on_listener, .store = store
	};
	r = map_add(&store->by_key, entry);
	if (r == 0 && (r = activate(entry)) < 0)
		map_remove(&store->by_key, entry);
	if (r < 0) {
		free(entry);
		return NULL;
	}
	*fd = -1;
	/* Containers come before all other descriptors. */
	if (saved->kind == SAVED_CONTAINER) {
		list_prepend(&store->entries, &entry->link);
		store->n_containers++;
	} else {
		list_append(&store->entries, &entry->link);
	}
	store->had_container |= saved->kind == SAVED_LISTENER;
	container = store_find(store, saved->owner);
	if (container && holds_container(entry))
		container->holds++;
	fd_store_add(entry);
	return entry;
}

static bool is_stray(struct stored *entry)
{
	const struct saved_fd *saved = &entry->saved;

	if (saved->kind == SAVED_CONTAINER)
		return !entry->holds;
	if (saved->kind == SAVED_MEMBER && !store_find_listener(entry->store, saved->owner, saved))
		return true;
	if (saved->kind == SAVED_PORT && !store_find(entry->store, journal_key(saved->owner)))
		return true;
	return saved->owner != OWNER_SUPERVISOR && !store_find(entry->store, saved->owner);
}

void store_tidy(struct store *store)
{
	/* The service manager returns descriptors in no particular order. */
	list_for_each(struct stored, entry, &store->entries, link) {
		struct stored *container = store_find(store, entry->saved.owner);

		if (entry == container)
			container->holds = 0;
		else if (container && holds_container(entry))
			container->holds++;
	}
	/* Containers come first, so their descriptors are then stray too. */
	list_for_each(struct stored, entry, &store->entries, link) {
		if (is_stray(entry)) {
			detach(entry);
			free(entry);
		}
	}
}

void store_init(struct store *store, struct loop *loop)
{
	*store = (struct store){ .loop = loop,
				 .manager = -1,
				 .port_file.fd = -1,
				 .by_key = MAP_OF(struct stored, map_link, saved.key) };
	list_init(&store->entries);
	queue_init(store);
}

void store_clear(struct store *store)
{
	queue_clear(store);
	store->manager = -1;
	free(store->port_file.free_slots);
	list_for_each(struct stored, entry, &store->entries, link) {
		detach(entry);
		free(entry);
	}
	map_clear(&store->by_key, NULL);
}
