/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Getting descriptors that belong to another network namespace. */

#include "base/util.h"

#define SPARES_MAX 16

struct netns_order {
	int domain, type, protocol; /* a socket, which will be non-blocking */
	const char *file;	    /* or else this file of /proc/net */
	bool in_new_namespace;	    /* of the same owner; so are the orders after it */
	int fd;			    /* the result, or a negative errno */
};

/* Signals must be blocked. With a @netns of -1 it is our own. */
int netns_open(int netns, struct netns_order *orders, size_t count);

/* These return the descriptor. The second makes no socket of the host's. */
int netns_open_one(int netns, struct netns_order order);
int netns_socket(int netns, int family, int type);

/* Opens a netlink socket there, unless *@socket is one already. */
struct mnl_socket;
int netns_netlink(int netns, int protocol, struct mnl_socket **socket);

/* Entering the namespace costs as much as ten sockets, so they are made in batches. */
struct spares {
	int fds[SPARES_MAX];
	size_t count, batch;
};

int spares_take(struct spares *spares, int netns, int family, int type);
void spares_clear(struct spares *spares);
