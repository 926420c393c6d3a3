/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inherit.h"

#include <string.h>

#include "base/socket.h"
#include "fd_store.h"
#include "systemd.h"

struct heir {
	struct store *store;
	int socket;
};

static void take_listed_port(void *store, const struct saved_fd *saved, size_t slot)
{
	struct stored *entry = store_add(store, saved, &(int){ -1 });

	if (entry)
		entry->slot = slot;
}

static void take_inherited(void *userdata, int fd, const char *name)
{
	struct heir *heir = userdata;
	struct saved_fd saved = { .kind = SAVED_ACTIVATED, .key = random_key() };
	bool is_stored = saved_from_name(name, &saved);
	int family = socket_get(fd, SOL_SOCKET, SO_DOMAIN);
	struct stored *entry = NULL;

	if (!strcmp(name, PORT_FILE_NAME)) {
		port_file_load(&heir->store->port_file, fd, take_listed_port, heir->store);
		return;
	}
	if (!is_stored && family == AF_UNIX && heir->socket < 0 &&
	    socket_get(fd, SOL_SOCKET, SO_ACCEPTCONN) == 1) {
		heir->socket = fd;
		return;
	}
	if (is_stored || family == AF_INET || family == AF_INET6)
		entry = store_add(heir->store, &saved, &fd);
	if (entry) {
		entry->in_fd_store = is_stored;
		return;
	}
	log_warning("cannot use descriptor %d (%s) from the service manager", fd, name);
	close(fd);
}

int inherit(struct store *store, const char *publish)
{
	struct heir heir = { store, -1 };
	struct stored *shared;

	systemd_take_fds(take_inherited, &heir);
	fd_store_start(store, systemd_connect());
	/* The last supervisor's shared ports stay only if it had the same -p options. */
	shared = store_find(store, journal_key(OWNER_SUPERVISOR));
	if (shared && shared->saved.detail != hash_text(publish ? publish : ""))
		store_drop(shared);
	store_tidy(store);
	if (store->n_containers)
		log_info("taking over %u container%s", store->n_containers,
			 store->n_containers == 1 ? "" : "s");
	return heir.socket;
}
