/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Adds an epoll entry under a descriptor number that is taken in our process (see caller/numbers.h).
 * A thread with a descriptor table of its own makes the call. Any thread.
 */

#include <sys/epoll.h>

#include "base/util.h"

struct epoll_thread {
	pthread_mutex_t lock;
	int channel; /* -1 while there is no thread */
	pthread_t id;
	int cpu; /* that it is tied to */
};

int epoll_thread_add(struct epoll_thread *thread, int epoll, int number, int fd,
		     struct epoll_event *event);
void epoll_thread_stop(struct epoll_thread *thread);
