/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Blocking accepts. We hold neither the listener, so that it closes with its program, nor any way
 * to hear of the caller's signals, so we look for those.
 */

#include "accept/inbound.h"

#include "base/kernel.h"
#include "socket/socket.h"

/* A signal waits at most this long; longer once the server has been idle for a second. */
#define CHECK_PERIOD (10 * MSEC)
#define IDLE_CHECK_PERIOD (50 * MSEC)
#define CHECKS_MAX 256

struct waiter {
	struct inbound *inbound;
	struct list link;
	struct request request;
	uint64_t cookie;
	int64_t deadline, checked_at;
};

static void finish(struct waiter *waiter, int answer)
{
	list_remove(&waiter->link);
	request_resolve(&waiter->request, answer);
	free(waiter);
}

/* The entry lasts as long as the listener. One that has fired under this number is used again. */
static int watch_listener(struct inbound *inbound, int listener, uint64_t cookie)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.u64 = cookie };
	int r;

	if (inbound->listeners < 0) {
		scoped_fd epoll = checked(epoll_create1(EPOLL_CLOEXEC));

		r = epoll < 0 ? epoll
			      : loop_add(inbound->loop, epoll, EPOLLIN, &inbound->listeners_ready);
		if (r < 0)
			return r;
		inbound->listeners = fd_take(&epoll);
	}
	r = checked(epoll_ctl(inbound->listeners, EPOLL_CTL_MOD, listener, &event));
	return r == -ENOENT
		       ? checked(epoll_ctl(inbound->listeners, EPOLL_CTL_ADD, listener, &event))
		       : r;
}

int waiter_add(struct inbound *inbound, struct request *request, int listener)
{
	scoped_free struct waiter *waiter = calloc(1, sizeof(*waiter));
	struct timeval timeout = { 0 };
	int64_t patience;
	int r;

	if (!waiter)
		return -ENOMEM;
	waiter->inbound = inbound;
	waiter->cookie = socket_cookie(listener, SO_COOKIE);
	r = watch_listener(inbound, listener, waiter->cookie)
		    ?: request_park(&waiter->request, request);
	if (r < 0)
		return r;
	getsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){ sizeof(timeout) });
	patience = MIN(timeout.tv_sec, INT32_MAX) * SEC + timeout.tv_usec * USEC;
	inbound->last_parked = waiter->checked_at = time_now();
	waiter->deadline = patience ? waiter->checked_at + patience : INT64_MAX;
	list_append(&inbound->waiters, &waiter->link);
	timer_start(inbound->loop, &inbound->waiters_check,
		    MIN(patience ?: INT64_MAX, CHECK_PERIOD));
	waiter = NULL;
	return 0;
}

/* Returns false if there was nothing for it. */
static bool retry(struct waiter *waiter)
{
	struct inbound *inbound = waiter->inbound;
	scoped_snapshot socket = { .fd = -1 };
	int answer = request_is_live(&waiter->request)
			     ? accept_try(inbound, &waiter->request, &socket)
			     : -ESRCH;

	if (answer == ANSWER_LATER) {
		waiter->cookie = socket_cookie(socket.fd, SO_COOKIE);
		if (watch_listener(inbound, socket.fd, waiter->cookie) == 0)
			return false;
		answer = ANSWER_CONTINUE;
	}
	snapshot_drop(&socket);
	finish(waiter, answer);
	return true;
}

void waiters_serve(struct inbound *inbound, uint64_t cookie)
{
	list_for_each(struct waiter, waiter, &inbound->waiters, link)
		if (waiter->cookie == cookie && !retry(waiter))
			break;
}

static void on_listener_ready(struct watch *watch, uint32_t events)
{
	struct inbound *inbound = container_of(watch, struct inbound, listeners_ready);
	struct epoll_event event;

	if (epoll_wait(inbound->listeners, &event, 1, 0) == 1)
		waiters_serve(inbound, event.data.u64);
}

static void on_check(struct timer *timer)
{
	struct inbound *inbound = container_of(timer, struct inbound, waiters_check);
	int64_t now = time_now(), oldest = now;
	int64_t next = now + (now - inbound->last_parked < SEC ? CHECK_PERIOD : IDLE_CHECK_PERIOD);
	size_t checks = 0;

	/* With thousands, each round takes those that the last ones left out. */
	list_for_each(struct waiter, waiter, &inbound->waiters, link)
		oldest = MIN(oldest, waiter->checked_at);
	list_for_each(struct waiter, waiter, &inbound->waiters, link) {
		bool due = waiter->checked_at <= MAX(oldest, now - CHECK_PERIOD / 2) &&
			   checks < CHECKS_MAX &&
			   (checks < CHECKS_MAX / 2 || waiter->checked_at == oldest);

		checks += due;
		if (due)
			waiter->checked_at = now;
		if (now >= waiter->deadline || (due && !request_is_live(&waiter->request)))
			finish(waiter, -EAGAIN);
		else if (due && task_has_signal(waiter->request.tid))
			/* The kernel then restarts the call or fails it, as it would its own. */
			finish(waiter,
			       waiter->deadline == INT64_MAX ? -KERNEL_ERESTARTSYS : -EINTR);
		else
			next = MIN(next, waiter->deadline);
	}
	if (!list_empty(&inbound->waiters))
		timer_start(inbound->loop, timer, next - now);
}

void waiters_init(struct inbound *inbound)
{
	list_init(&inbound->waiters);
	inbound->listeners = -1;
	inbound->listeners_ready.ready = on_listener_ready;
	inbound->waiters_check.expired = on_check;
}

void waiters_clear(struct inbound *inbound)
{
	list_for_each(struct waiter, waiter, &inbound->waiters, link) {
		list_remove(&waiter->link);
		request_abandon(&waiter->request);
		free(waiter);
	}
	fd_drop(&inbound->listeners);
}
