/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Putting another socket under the caller's descriptor, so that the program cannot tell. */

#include "caller/epolls.h"
#include "caller/snapshot.h"
#include "caller/tasks.h"

struct swapper {
	int witness;	/* an epoll that shows whether a socket has outlived the swap */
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
