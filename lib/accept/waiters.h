/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Parked accepts. A blocking accept that went on into the kernel would take the next doorbell
 * itself, and its client would have to be relayed. So while there is no client, we leave the call
 * unanswered, and do what the kernel would have done for it:
 *
 * - It ends with a connection. An epoll of ours watches the listener. We keep no copy of that, since
 *   a server that is killed must be able to bind its port again at once.
 * - It ends with a signal. Under the killable flag none wakes a call that we have received, and
 *   nothing tells us of one. So we look, and the reply ERESTARTSYS lets the kernel deliver it.
 * - It ends at the listener's SO_RCVTIMEO.
 */

#include "base/loop.h"

struct acceptance;
struct inbound;

struct waiters {
	struct list by_age, by_check; /* one that is being served is in neither */
	size_t count;
	int listeners; /* the epoll */
	struct watch listener_ready;
	struct timer check;
	int64_t last_parked;
};

void waiters_init(struct waiters *waiters);
void waiters_clear(struct waiters *waiters);

/* Parks a call for which accept_try() had nothing. @pid is the caller's process. */
int waiter_add(struct inbound *inbound, const struct acceptance *call, pid_t pid);

/* Serves those that wait for the listener with this cookie, while there is something for them. */
void waiters_serve(struct inbound *inbound, uint64_t cookie);
