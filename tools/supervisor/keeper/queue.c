/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "queue.h"

#include "fd_store.h"

#define RETRY_MS 500

void queue_add(struct stored *entry)
{
	if (!list_linked(&entry->queue_link))
		list_append(&entry->store->queue, &entry->queue_link);
}

void queue_add_client(struct store *store, uint64_t owner, int sock)
{
	struct stored *entry = malloc(sizeof(*entry));

	/* A client that is hung up on tries again. */
	if (!entry)
		return;
	*entry = (struct stored){
		.saved.owner = owner, .fd = fd_copy(sock), .store = store, .verb = VERB_ANSWER
	};
	queue_add(entry);
}

void queue_remove(struct stored *entry)
{
	list_remove(&entry->queue_link);
}

static void pop_queue(struct store *store)
{
	struct stored *entry = list_first(&store->queue, struct stored, queue_link);

	queue_remove(entry);
	if (entry->verb != VERB_END && entry->verb != VERB_ANSWER)
		return;
	fd_drop(&entry->fd);
	free(entry);
}

void queue_clear(struct store *store)
{
	while (!list_empty(&store->queue))
		pop_queue(store);
}

void queue_add_all(struct store *store, struct stored *start)
{
	static const enum saved_kind order[] = {
		SAVED_ACTIVATED, SAVED_CONTAINER, SAVED_JOURNAL, SAVED_PORT,	 SAVED_LEFT_PORTS,
		SAVED_SOCKET,	 SAVED_MEMBER,	  SAVED_NETNS,	 SAVED_LISTENER,
	};

	queue_clear(store);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		if (order[i] == SAVED_NETNS)
			queue_add(start);
		list_for_each(struct stored, entry, &store->entries, link)
			if (entry->saved.kind == order[i])
				queue_add(entry);
	}
}

int queue_send(struct store *store, int sock)
{
	struct stored *entry;

	if (!list_empty(&store->queue))
		fd_store_settle(store);
	while ((entry = list_first(&store->queue, struct stored, queue_link))) {
		int r = message_send(sock, entry->verb, &entry->saved, entry->fd);

		if (r < 0)
			return r;
		/* Of two that receive from one listener, the slower would block. */
		if (entry->deferred && entry->saved.kind == SAVED_LISTENER)
			loop_set(store->loop, entry->fd, 0, &entry->watch);
		entry->deferred = false;
		pop_queue(store);
	}
	return 0;
}

void queue_defer(struct stored *entry)
{
	struct store *store = entry->store;
	const struct stored *journal = store_find(store, journal_key(entry->saved.owner));

	entry->deferred = true;
	timer_start(store->loop, &store->retry, RETRY_MS * MSEC);
	if (entry->saved.kind != SAVED_LISTENER)
		return;
	loop_set(store->loop, entry->fd, EPOLLIN, &entry->watch);
	if (journal)
		b4ns_listener_pass_waiting(entry->fd, journal->fd);
}

static void on_retry(struct timer *timer)
{
	struct store *store = container_of(timer, struct store, retry);

	list_for_each(struct stored, entry, &store->entries, link) {
		if (!entry->deferred)
			continue;
		/* The worker may have had no room for these either. */
		queue_add(store_find(store, entry->saved.owner));
		list_for_each(struct stored, member, &store->entries, link)
			if (member->saved.kind == SAVED_MEMBER &&
			    member->saved.owner == entry->saved.owner)
				queue_add(member);
		queue_add(entry);
	}
}

void queue_init(struct store *store)
{
	list_init(&store->queue);
	store->retry.expired = on_retry;
}
