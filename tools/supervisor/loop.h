/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The event loop of the keeper, and of the worker's main thread. */

#include <stddef.h>
#include <sys/epoll.h>
#include <sys/queue.h>

#include "util.h"

struct watch {
	int fd;
	void (*ready)(struct watch *watch, uint32_t events);
};

struct timer {
	void (*expired)(struct timer *timer);
	int64_t due; /* 0 while it is not running */
	LIST_ENTRY(timer) link;
};

struct loop {
	int epoll;
	LIST_HEAD(, timer) timers;
};

int loop_open(struct loop *loop);

/* Starts to watch, or changes the events.  A hang-up is always reported. */
int loop_watch(struct loop *loop, struct watch *watch, uint32_t events);
void loop_unwatch(struct loop *loop, struct watch *watch);

/* Stops watching, and closes the descriptor unless it is negative. */
void loop_close(struct loop *loop, struct watch *watch);

/* Does nothing to a timer that is running. */
void timer_start(struct loop *loop, struct timer *timer, int delay_ms);
void timer_stop(struct timer *timer);

/*
 * Runs one callback at most, so that a callback may free any watch or timer.  Returns whether it
 * ran one.
 */
bool loop_step(struct loop *loop, bool wait);
