/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * An epoll entry is keyed by file and descriptor number. To add one that the program can later
 * change or delete, we must have the socket under the program's number for a moment. Programs use
 * low numbers, and so would we. So the embedder can have those kept free: each is held by a
 * placeholder, which a socket displaces for the one call. Any thread.
 */

#include <stdatomic.h>
#include <sys/epoll.h>

#include "base/util.h"

#define NUMBERS_MAX 512

enum number_state {
	NUMBER_TAKEN,
	NUMBER_RESERVED,
	NUMBER_LENT,
};

/* Start from all zeroes. */
struct numbers {
	bool any;
	int placeholder;
	atomic_uchar states[NUMBERS_MAX];
};

/* Reserves those that are free, within a sixteenth of what the process may open. */
int numbers_reserve(struct numbers *numbers);
void numbers_clear(struct numbers *numbers);

/* Adds @fd to @epoll as if it were @number. -EBUSY says that we cannot have that number now. */
int numbers_add_entry(struct numbers *numbers, int epoll, int number, int fd,
		      struct epoll_event *event);
