/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A container's seccomp listeners: receiving a notification, and passing it to its handler. */

#include "base/loop.h"
#include "seccomp/calls.h"

#define LISTENER_FLAGS (FILTER_FLAGS | B4NS_FILTER_FOREIGN | B4NS_FILTER_PASSIVE)

/* How many b4ns_container_run() polls itself. The rest go through the loop. */
#define LISTENERS_POLLED 8

struct listener {
	struct listeners *listeners;
	struct list link;
	struct watch watch;
	int fd;	   /* -1 once its processes have gone */
	pid_t pid; /* with its network namespace, for the first listener only */
	int netns;
	unsigned int flags;
	unsigned int references;
	bool in_epoll;
};

struct listeners {
	struct loop *loop;
	struct journal *journal;
	/* Returns the answer to a call. */
	int (*handle)(struct listeners *listeners, enum call_kind kind, struct request *request);
	/* Names a process of the container's. It takes @netns, which may be a negative errno. */
	void (*located)(struct listeners *listeners, pid_t pid, int netns);

	pthread_mutex_t lock; /* for all down to the blank line */
	struct list arriving;
	size_t count;
	bool any, ended;
	atomic_bool held; /* it counts as one more listener */
	int held_netns;	  /* until it has been passed to located() */

	struct list active;
	bool use_epoll;
	bool unhelpful; /* one of them does not let us serve accept */
	bool any_unhelpful, any_with_ports;
	bool foreign; /* one of them may not show us listen or epoll_create */
	struct call_cache calls;
};

void listeners_init(struct listeners *listeners);
void listeners_clear(struct listeners *listeners);

/* As b4ns_container_add_listener(). Any thread. */
int listeners_add(struct listeners *listeners, int fd, pid_t pid, unsigned int flags);

/* As b4ns_container_hold(). Any thread. */
int listeners_hold(struct listeners *listeners, int netns);

/* Whether a server may be listening although we have not seen its listen(2). */
static inline bool listeners_may_miss_listen(const struct listeners *listeners)
{
	return listeners->foreign || listeners->held;
}

/* Starts to serve those that listeners_add() has left. */
void listeners_adopt(struct listeners *listeners);

/* True, and final, once the last one has gone. */
bool listeners_gone(struct listeners *listeners);

size_t listeners_get_polled(struct listeners *listeners, struct listener *ret[LISTENERS_POLLED]);
int listeners_use_epoll(struct listeners *listeners);

/* As b4ns_container_handle(). */
int listeners_handle(struct listeners *listeners, const struct seccomp_notif *notification);

void listener_serve(struct listener *listener, uint32_t events);
void listener_release(struct listener *listener);
