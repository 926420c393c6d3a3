/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fd_store.h"

#include "systemd.h"

/*
 * The service manager passes all names in one environment variable, which execve(2) limits to
 * 128 KiB.  Ports, which can be claimed anew, are stored only while half of that is free.
 */
#define FD_STORE_BYTES_MAX (120 << 10)

void fd_store_add(struct stored *entry)
{
	struct store *store = entry->store;
	size_t limit =
		entry->saved.kind == SAVED_PORT ? FD_STORE_BYTES_MAX / 2 : FD_STORE_BYTES_MAX;
	char name[SAVED_NAME_MAX];

	if (store->manager < 0 || entry->saved.kind == SAVED_ACTIVATED || entry->slot)
		return;
	saved_to_name(&entry->saved, name);
	if (!entry->in_fd_store && entry->fd >= 0 && store->fd_store_bytes < limit)
		entry->in_fd_store = systemd_store(store->manager, entry->fd, name);
	if (entry->in_fd_store) {
		store->fd_store_bytes += strlen(name) + 1;
		return;
	}
	if (entry->saved.kind == SAVED_PORT)
		entry->slot = port_file_add(&store->port_file, store->manager, &entry->saved);
	if (!entry->slot && entry->fd >= 0 && !store->fd_store_full) {
		store->fd_store_full = true;
		log_warning("the service manager's descriptor store takes no more: "
			    "further containers will not survive a restart of the service");
	}
}

void fd_store_remove(struct stored *entry)
{
	struct store *store = entry->store;
	char name[SAVED_NAME_MAX];

	if (entry->slot && store->manager >= 0)
		port_file_remove(&store->port_file, entry->slot);
	if (!entry->in_fd_store || store->manager < 0)
		return;
	saved_to_name(&entry->saved, name);
	systemd_notify(store->manager, -1, "FDSTOREREMOVE=1\nFDNAME=%s", name);
	store->fd_store_bytes -= strlen(name) + 1;
	store->unsettled |= entry->saved.kind == SAVED_PORT;
}

void fd_store_settle(struct store *store)
{
	if (store->unsettled)
		systemd_barrier(store->manager);
	store->unsettled = false;
}

void fd_store_start(struct store *store, int manager)
{
	store->manager = manager;
	list_for_each(struct stored, entry, &store->entries, link)
		fd_store_add(entry);
}
