/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The one host port at which other nodes reach all pods of a context, so that a firewall needs one
 * rule. A thread of its own reads each hello, and passes the connection to its pod's thread.
 */

#include "net/network.h"
#include "pods/contact.h"
#include "publish/ports.h"

struct reception {
	struct port_table *ports; /* it knows the nodes' addresses */

	/* Constant once there is a container. */
	bool is_open;
	struct contact contact;

	pthread_mutex_t lock;
	struct list residents;

	/* The thread's. */
	pthread_t thread;
	atomic_bool stop;
	struct loop loop;
	int fd;
	struct watch listener;
	struct timer rest;
	struct list greeting;
	size_t n_greeting;
};

/* A pod of this node. */
struct resident {
	struct network *network;    /* its loop is woken for each visitor */
	struct list link, visitors; /* under the reception's lock */
	size_t n_visitors;
};

/* A connection from a pod of another node, which waits for its answer. */
struct visitor {
	struct list link;
	int fd;
	struct endpoint node; /* the socket's peer */
	struct ip client;
	struct endpoint server;

	/* While its hello is being read. */
	struct reception *reception;
	struct watch watch;
	struct timer timeout;
	struct hello hello;
	size_t size;
};

void reception_init(struct reception *reception, struct port_table *ports);
void reception_clear(struct reception *reception);

/* As b4ns_pods_listen(). */
int reception_open(struct reception *reception, const char *address, unsigned int port,
		   struct b4ns_error *err);

/* The rest may be called from any thread. */

int reception_foreach(struct reception *reception, b4ns_pod_fn fn, void *userdata);

void reception_join(struct reception *reception, struct resident *resident);

/* Its visitors are turned away. */
void reception_leave(struct reception *reception, struct resident *resident);

/* The next of its visitors, which the caller then owns; or NULL. */
struct visitor *reception_next(struct reception *reception, struct resident *resident);

/* Resets the connection, unless its descriptor has been taken. */
void visitor_free(struct visitor *visitor);
