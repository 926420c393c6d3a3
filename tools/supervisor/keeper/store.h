/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The keeper's descriptors.  fd_store.c copies them to the service manager, and queue.c to the worker. */

#include "base/map.h"
#include "json_socket.h"
#include "port_file.h"
#include "settings.h"

struct intake {
	struct json_socket server;
	struct store *store;
	uint64_t owner; /* whose listeners come through it; OWNER_SUPERVISOR for anyone's */
	bool one_container;
	const struct settings *defaults; /* NULL where annotations do not count */
};

struct stored {
	struct saved_fd saved;
	int fd; /* -1 if there was no room for it */
	struct watch watch;
	struct store *store;
	struct intake *intake;
	unsigned int holds;	   /* a container's listeners, socket and namespaces */
	struct netns_users *users; /* a namespace's */
	enum verb verb;
	bool in_fd_store; /* the service manager has a copy */
	size_t slot;	  /* or else, unless 0, the port file has its label */
	bool hung_up;
	bool deferred; /* a listener whose calls the keeper lets through itself */
	struct map_link map_link;
	struct list link, queue_link;
};

struct store {
	struct loop *loop;
	struct list entries;
	struct list queue;
	struct map by_key;
	unsigned int n_containers;
	bool had_container;
	unsigned int n_messages;
	int manager; /* the socket that takes copies, or -1 */
	size_t fd_store_bytes;
	struct port_file port_file;
	bool fd_store_full;
	bool unsettled; /* the service manager may still have a port that we have dropped */
	struct timer retry;
	void (*open_intake)(struct intake *intake, int fd);
};

void store_init(struct store *store, struct loop *loop);

/* Frees the entries, and leaves the service manager its copies. */
void store_clear(struct store *store);

struct stored *store_find(struct store *store, uint64_t key);

/*
 * Adds one in place of any with that key, and takes *@fd.  Returns NULL, and leaves *@fd, if
 * memory is short.
 */
struct stored *store_add(struct store *store, const struct saved_fd *saved, int *fd);

/* With a container's last listener, socket or namespace, the container ends and all its descriptors go. */
void store_drop(struct stored *entry);

/* The first listener of the container @owner, or NULL.  With @member, it must be one of that. */
struct stored *store_find_listener(struct store *store, uint64_t owner,
				   const struct saved_fd *member);

/* Whether all processes of @listener have gone. */
bool store_has_hung_up(const struct stored *listener);

/* Drops all whose processes have gone, without waiting for the loop to tell. */
void store_reap(struct store *store);

/* Drops what a worker or an earlier supervisor left half done, and counts what holds the rest. */
void store_tidy(struct store *store);
