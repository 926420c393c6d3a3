/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "join.h"

/* What describes the processes under @listener: its member or, from version 0.1, its container. */
static const struct stored *if_it_has_id(struct stored *listener, uint64_t id_hash)
{
	uint64_t owner = listener->saved.owner;
	const struct stored *container = store_find(listener->store, owner);

	if (member_tag(&listener->saved))
		return store_find(listener->store, member_key(owner, id_hash));
	return container && container->saved.detail == id_hash ? container : NULL;
}

struct stored *join_by_id(struct store *store, const struct arrival *arrival)
{
	pid_t pid = arrival->is_exec ? 0 : arrival->container.pid;
	const struct stored *newest = NULL;

	list_for_each(struct stored, entry, &store->entries, link) {
		const struct stored *known =
			entry->saved.kind == SAVED_LISTENER
				? if_it_has_id(entry, arrival->container.detail)
				: NULL;

		/* Two runtimes with different roots may each have a container by one name. */
		if (known && (!pid || !known->saved.pid || pid == known->saved.pid))
			newest = entry;
	}
	return newest ? store_find(store, newest->saved.owner) : NULL;
}

struct stored *join_by_netns(struct store *store, const struct arrival *arrival, uint32_t inode)
{
	bool takes_any = !arrival->settings || arrival->kind == HANDOVER_NETNS;
	struct stored *found = NULL;

	list_for_each(struct stored, entry, &store->entries, link) {
		const struct saved_fd *saved = &entry->saved;

		if ((saved->kind != SAVED_MEMBER && saved->kind != SAVED_NETNS) || !inode ||
		    saved->detail >> 32 != inode)
			continue;
		if (saved->detail == network_detail(inode, arrival->settings) && arrival->settings)
			return entry;
		/* The one that has the ports comes first. */
		if (takes_any && (!found || saved->kind == SAVED_NETNS))
			found = entry;
	}
	return found;
}

struct stored *join_by_name(struct store *store, const struct arrival *arrival)
{
	list_for_each(struct stored, entry, &store->entries, link)
		if (entry->saved.kind == SAVED_NETNS && !strcmp(entry->saved.text, arrival->id))
			return entry;
	return NULL;
}
