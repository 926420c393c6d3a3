/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A container's seccomp listeners: receiving a notification, and passing it to its handler. */

#include "base/loop.h"
#include "seccomp/calls.h"
#include "seccomp/receivers.h"

#define LISTENER_FLAGS (FILTER_FLAGS | B4NS_FILTER_FOREIGN | B4NS_FILTER_PASSIVE)

struct listener {
	struct listeners *listeners;
	struct list link;
	struct watch watch;
	int fd;
	pid_t pid; /* with its network namespace, for the first listener only */
	int netns;
	unsigned int flags;
	atomic_uint references;

	/* Under the lock of the listeners. */
	bool may_poll;
	uint64_t n_received;
};

struct listeners {
	struct loop *loop;
	struct journal *journal;
	pthread_mutex_t *turn; /* guards all of a container's state that has no lock of its own */
	/* Returns the answer to a call. */
	int (*handle)(struct listeners *listeners, enum call_kind kind, struct request *request);
	/* Names a process of the container's. It takes @netns, which may be a negative errno. */
	void (*located)(struct listeners *listeners, pid_t pid, int netns);

	pthread_mutex_t lock; /* for the journal's slots, and all down to the blank line */
	struct list arriving;
	size_t count;
	bool any, ended;
	atomic_bool held; /* it counts as one more listener */
	int held_netns;	  /* until it has been passed to located() */

	struct list active; /* changed under both the lock and the turn */
	struct receivers receivers;
	size_t n_answering;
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

/* True, and final, once the last one has gone and no call is being answered. */
bool listeners_gone(struct listeners *listeners);

/* As b4ns_container_handle(). */
int listeners_handle(struct listeners *listeners, const struct seccomp_notif *notification);

/* Answers a call that has been received. It gives up the turn now and then, and leaves the chores. */
void listener_answer(struct listener *listener, struct journal_slot *slot);
void listener_release(struct listener *listener);
