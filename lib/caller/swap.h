/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Putting another socket under the caller's descriptor, so that the program cannot tell.
 *
 * A socket cannot move to another network namespace, but SECCOMP_IOCTL_NOTIF_ADDFD does a dup2() in
 * the caller. That changes one descriptor and nothing else, so we first give the replacement the
 * original's file flags and epoll entries. Other descriptors of the original cannot be changed, and
 * the kernel does not tell whether there are any. We find out afterwards: if the original has
 * outlived the swap, somebody holds it, and we fetch it from them and put it back.
 */

#include "caller/epolls.h"
#include "caller/snapshot.h"
#include "caller/tasks.h"

#define WITNESSES_MAX 8

struct swapper {
	struct list under_way;
	pthread_cond_t finished;
	int witnesses[WITNESSES_MAX]; /* empty epolls, for the next swaps */
	size_t n_witnesses;
	int reserve[2]; /* closed to make room for the search that undoing a swap takes */
	struct epolls epolls;
};

enum swap_mode {
	SWAP_IF_UNSEEN, /* give up where the program could notice */
	SWAP_ANYWAY,	/* the original would not work; carry over what can be */
};

void swapper_init(struct swapper *swapper);
void swapper_tidy(struct swapper *swapper);
void swapper_clear(struct swapper *swapper);

/*
 * @original is the socket in the call's first argument; our copy may be closed. File flags,
 * FD_CLOEXEC and epoll registrations go to @replacement, which must be non-blocking or not as
 * @is_nonblocking says. On any result but B4NS_REASON_NONE the caller has the original still.
 */
enum b4ns_reason swap_socket(struct callers *callers, const struct request *request,
			     struct snapshot *original, int replacement, bool is_nonblocking,
			     enum swap_mode mode);

/*
 * Waits while that descriptor is being swapped for another thread, whose swap would take a copy of
 * ours for a duplicate. Returns true if it has given up the turn.
 */
bool swap_await(struct callers *callers, const struct process *process, int number);
