/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The publish map: host sockets, and the containers that they lead to. Any thread. */

#include <stdatomic.h>

#include "base/loop.h"
#include "base/subnets.h"

/* A container, as the publish map knows it. */
struct port_owner {
	struct port_table *table;
	struct loop *loop;	       /* woken when its ports may have changed */
	struct b4ns_container *handle; /* only to be shown to the embedder */
	bool shuns_shared;

	/* Under the table's lock. */
	struct list membership;
	unsigned int viewers; /* callbacks that are looking at its handle */
};

/* One host socket. */
struct port {
	/* Constant. When the port is removed, @fd comes to mean a file that is no socket. */
	int fd, protocol;
	struct endpoint host;
	uint16_t container_port;
	unsigned int flags;
	bool dual_stack;

	/* Under the table's lock. */
	struct list link; /* not linked once it is removed */
	unsigned int references;
	struct port_owner *owner;
	bool is_in_use;	      /* its owner has accepted the offer of it */
	struct loop *watcher; /* set while it is open */
	uint64_t id;
	uint64_t serial;    /* rises along the table */
	struct list change; /* linked, with a reference, until the embedder has taken the change */
	bool was_taken;	    /* the embedder has a copy, and must hear of its removal */
};

struct port_table {
	pthread_mutex_t lock;
	pthread_cond_t unseen; /* an owner has no more viewers */
	struct list ports, offers, members, changes;
	uint64_t serial, first_id;
	struct subnets peers;
	int placeholder;
	atomic_uint generation;
	atomic_size_t n_vacant; /* shared ports with no owner */
};

int port_table_init(struct port_table *table);
void port_table_clear(struct port_table *table);

/* With the lock held. */
void port_insert(struct port_table *table, struct port *port, struct port_owner *owner);
void port_forget_change(struct port *port); /* of a port that the table still refers to */
void port_release_locked(struct port *port);
void port_set_owner(struct port_table *table, struct port *port, struct port_owner *owner);
void port_remove(struct port_table *table, struct port *port);
void port_table_announce(struct port_table *table, struct port_owner *to);

/* The rest take the lock. */

/* Members are woken when a port may have become theirs. Leaving releases their ports. */
void ports_join(struct port_owner *owner);
void ports_leave(struct port_owner *owner);

/* After ports_leave(), waits until no callback of the embedder's is looking at @owner's handle. */
void ports_wait_until_unseen(struct port_owner *owner);

/* Offers each port of @owner's that it does not use yet, and each vacant one. True takes a reference. */
typedef bool (*port_offer_fn)(void *userdata, struct port *port);
size_t ports_offer(struct port_owner *owner, port_offer_fn accept, void *userdata);

void port_release(struct port_table *table, struct port *port);
bool port_belongs_to(struct port_owner *owner, const struct port *port);

/* Listens, and has @loop watch the socket. */
int port_open(struct port_owner *owner, struct port *port, struct loop *loop, struct watch *watch);

/* Clients are refused from now on, and the port stays claimed. */
void port_close(struct port_owner *owner, struct port *port);

/* Removes a port that was exported. */
void port_withdraw(struct port_owner *owner, struct port *port);

bool ports_admit_peer(struct port_table *table, const struct ip *ip);
