/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <sys/epoll.h>

#include "base/list.h"

/* An event loop for one thread. Callbacks find their object with container_of(). */

struct watch {
	void (*ready)(struct watch *watch, uint32_t events);
};

struct timer {
	void (*expired)(struct timer *timer);
	int64_t deadline;
	struct list link;
};

/* Work that should not delay the reply to a call. */
struct chore {
	void (*run)(struct chore *chore);
	struct list link;
};

struct loop {
	int epoll, timerfd, eventfd;
	struct watch tick, wake;
	void (*woken)(struct loop *loop);
	int64_t deadline; /* that of timerfd */
	struct list timers, chores;
};

/* Call loop_close() even after a failure. */
int loop_open(struct loop *loop, void (*woken)(struct loop *loop));
void loop_close(struct loop *loop);

/* Has the loop's thread call @woken. Any thread, or a signal handler. */
void loop_wake(struct loop *loop);

int loop_add(struct loop *loop, int fd, uint32_t events, struct watch *watch);
int loop_modify(struct loop *loop, int fd, uint32_t events, struct watch *watch);
void loop_remove(struct loop *loop, int fd);

/* Whichever of loop_add() and loop_modify() applies. */
int loop_set(struct loop *loop, int fd, uint32_t events, struct watch *watch);

/* Removes and closes *@fd, unless it is negative. Closing is not enough while a copy exists. */
void loop_drop(struct loop *loop, int *fd);

/*
 * Handles one event, so that its callback may free any other watch, and then the chores.
 * Returns 1, or 0 if there was none within @timeout_ms.
 */
int loop_step(struct loop *loop, int timeout_ms);

/* A timer that is due sooner is left as it is. */
void timer_start(struct loop *loop, struct timer *timer, int64_t delay);

static inline void timer_stop(struct timer *timer)
{
	list_remove(&timer->link);
}

static inline bool timer_running(const struct timer *timer)
{
	return list_linked(&timer->link);
}

void chore_add(struct loop *loop, struct chore *chore);
void loop_do_chores(struct loop *loop);
