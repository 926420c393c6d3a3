/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "unfinished.h"

/* How long the rest of a message may take. */
#define PATIENCE_MS 1000

static bool is_mid_message(struct intake *common)
{
	list_for_each(struct stored, entry, &common->store->entries, link)
		if (entry->intake && entry->intake->server.bytes)
			return true;
	return common->server.bytes;
}

static void leave(struct json_socket *server, int sock)
{
	struct intake *intake = container_of(server, struct intake, server);
	struct saved_fd saved = { .kind = SAVED_CONNECTION,
				  .key = random_key(),
				  .owner = intake->owner };
	scoped_fd copy = fd_copy(sock);

	if (copy >= 0)
		store_add(intake->store, &saved, &copy);
}

void unfinished_leave(struct intake *common)
{
	struct store *store = common->store;
	int64_t deadline = now_ms() + PATIENCE_MS;

	if (store->manager < 0)
		return;
	while (is_mid_message(common) && now_ms() < deadline)
		loop_step(store->loop, PATIENCE_MS / 10);
	json_socket_for_each_silent(&common->server, leave);
	list_for_each(struct stored, entry, &store->entries, link)
		if (entry->intake)
			json_socket_for_each_silent(&entry->intake->server, leave);
}

void unfinished_resume(struct intake *common)
{
	list_for_each(struct stored, entry, &common->store->entries, link) {
		struct stored *socket;
		struct intake *intake;

		if (entry->saved.kind != SAVED_CONNECTION)
			continue;
		socket = store_find(common->store, socket_key(entry->saved.owner));
		intake = socket ? socket->intake : common;
		if (intake->server.loop && intake->owner == entry->saved.owner)
			json_socket_adopt(&intake->server, &entry->fd);
		store_drop(entry);
	}
}
