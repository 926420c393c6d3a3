/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "mirror.h"

#include "systemd.h"

/*
 * The service manager passes all names in one environment variable, which execve(2) limits to
 * 128 KiB.  Ports may take half of that.
 */
#define MIRROR_BYTES_MAX (120 << 10)

void mirror_add(struct held *entry)
{
	struct store *store = entry->store;
	size_t limit = entry->item.kind == ITEM_PORT ? MIRROR_BYTES_MAX / 2 : MIRROR_BYTES_MAX;
	char name[ITEM_NAME_MAX];

	if (store->manager < 0 || entry->item.kind == ITEM_ACTIVATED || entry->watch.fd < 0)
		return;
	item_to_name(&entry->item, name);
	/* Without FDPOLL=0 it would drop a TCP socket that does not listen, which polls as hung up. */
	if (!entry->mirrored && store->mirrored_bytes < limit)
		entry->mirrored = systemd_notify(store->manager, entry->watch.fd,
						 "FDSTORE=1\nFDPOLL=0\nFDNAME=%s", name);
	if (entry->mirrored) {
		store->mirrored_bytes += strlen(name) + 1;
	} else if (!store->mirror_full) {
		store->mirror_full = true;
		log_warning(
			"the service manager's descriptor store takes no more: "
			"further ports and containers will not survive a restart of the service");
	}
}

void mirror_remove(struct held *entry)
{
	struct store *store = entry->store;
	char name[ITEM_NAME_MAX];

	if (!entry->mirrored || store->manager < 0)
		return;
	item_to_name(&entry->item, name);
	systemd_notify(store->manager, -1, "FDSTOREREMOVE=1\nFDNAME=%s", name);
	store->mirrored_bytes -= strlen(name) + 1;
	store->unsettled |= entry->item.kind == ITEM_PORT;
}

void mirror_settle(struct store *store)
{
	if (store->unsettled)
		systemd_barrier(store->manager);
	store->unsettled = false;
}

void mirror_start(struct store *store, int manager)
{
	struct held *entry;

	store->manager = manager;
	TAILQ_FOREACH(entry, &store->entries, link)
		mirror_add(entry);
}
