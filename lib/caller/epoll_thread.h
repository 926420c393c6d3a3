/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * An epoll entry is keyed by file and descriptor number. To add one that the program can later
 * change or delete, we must have the socket under the program's number. Where that number is
 * taken, a thread with a descriptor table of its own makes the call.
 */

#include <sys/epoll.h>

#include "base/util.h"

struct epoll_thread {
	int channel; /* -1 while there is no thread */
	pthread_t id;
	int cpu; /* that it is tied to */
};

int epoll_thread_add(struct epoll_thread *thread, int epoll, int number, int fd,
		     struct epoll_event *event);
void epoll_thread_stop(struct epoll_thread *thread);
