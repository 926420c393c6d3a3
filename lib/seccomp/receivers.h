/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The threads that receive and answer calls under b4ns_container_run().
 *
 * Until a call has been received, a signal fails it with EINTR, even if it could never block. And
 * answering can take long: SECCOMP_IOCTL_NOTIF_ADDFD waits until its caller is scheduled. So there
 * is a thread for each caller that we are working for, and one more waits for the next call.
 *
 * They wait in poll(2), on the listeners themselves: the kernel then hands them the caller's
 * processor, which is mostly lost through epoll. It wakes all that wait, so at most two do, and only
 * one while there is only one caller. A container that makes no calls has no such thread; the loop
 * receives its next call, and starts one.
 */

#include "base/loop.h"
#include "seccomp/journal.h"

#define RECEIVERS_MAX 64

/* The listeners beyond these are left to the loop. */
#define LISTENERS_POLLED 8

struct listener;
struct listeners;

/* The first member and the last two are under the turn, and the rest under the listeners' lock. */
struct receivers {
	bool enabled, retiring;
	pthread_t threads[RECEIVERS_MAX];
	size_t n_threads, n_polling, n_busy;
	size_t n_resting, n_summoned;
	pthread_cond_t summons;
	struct list queue; /* calls that have been received, for the next free thread */

	/* The set changes only while nobody polls it. The eventfd sends them away for that. */
	struct listener *polled[LISTENERS_POLLED];
	size_t n_polled;
	int recall;
	bool recalled;

	pid_t last_caller;
	bool is_crowded; /* more than one thread has called of late */
	int64_t crowded_until;
	uint64_t n_calls, n_calls_seen;

	struct timer watchdog;
	bool watching;
};

/* The turn is held for each of these. */

void receivers_init(struct receivers *receivers);
void receivers_clear(struct receivers *receivers);

/* Disabling waits for the calls that are being answered, and gives up the turn meanwhile. */
void receivers_enable(struct listeners *listeners, bool enabled);

/* Says that a listener has come or gone. */
void receivers_regroup(struct listeners *listeners);

/* Receives a call for which the loop has woken, and answers it or has it answered. */
void receivers_take(struct listener *listener);
