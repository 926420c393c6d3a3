/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "accept/waiters.h"

#include <time.h>

#include "accept/inbound.h"
#include "base/kernel.h"
#include "base/socket.h"

/* A signal waits at most this long; longer once the server has been idle for a second. */
#define CHECK_PERIOD (10 * MSEC)
#define IDLE_CHECK_PERIOD (50 * MSEC)

/* So many callers are looked into in one round. The next round follows soon, and starts with the rest. */
#define LOOKS_MAX 128

/* How long a call may go on waiting for a listener that another thread has closed. */
#define CLOSE_CHECK_PERIOD (200 * MSEC)

struct waiter {
	struct list by_age, by_check;
	struct request request;
	pid_t pid;
	uint64_t cookie; /* the listener's */
	int64_t deadline;

	/* The processor time of its process when we last looked for a signal, and at its listener. */
	int64_t signal_checked, listener_checked;
	int64_t listener_due;
};

static void enlist(struct waiters *waiters, struct waiter *waiter, bool first)
{
	(first ? list_prepend : list_append)(&waiters->by_age, &waiter->by_age);
	list_append(&waiters->by_check, &waiter->by_check);
	waiters->count++;
}

static void delist(struct waiters *waiters, struct waiter *waiter)
{
	list_remove(&waiter->by_age);
	list_remove(&waiter->by_check);
	waiters->count--;
}

static void finish(struct waiter *waiter, int answer)
{
	request_resolve(&waiter->request, answer);
	free(waiter);
}

/* The entry lasts as long as the listener. One that has fired under this number is used again. */
static int watch_listener(struct inbound *inbound, const struct acceptance *call)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.u64 = call->cookie };
	struct waiters *waiters = &inbound->waiters;
	int listener = call->listener.fd, r;

	if (waiters->listeners < 0) {
		scoped_fd epoll = checked(epoll_create1(EPOLL_CLOEXEC));

		r = epoll < 0 ? epoll
			      : loop_add(inbound->loop, epoll, EPOLLIN, &waiters->listener_ready);
		if (r < 0)
			return r;
		waiters->listeners = fd_take(&epoll);
	}
	r = checked(epoll_ctl(waiters->listeners, EPOLL_CTL_MOD, listener, &event));
	return r == -ENOENT
		       ? checked(epoll_ctl(waiters->listeners, EPOLL_CTL_ADD, listener, &event))
		       : r;
}

int waiter_add(struct inbound *inbound, const struct acceptance *call, pid_t pid)
{
	scoped_free struct waiter *waiter = malloc(sizeof(*waiter));
	struct waiters *waiters = &inbound->waiters;
	struct timeval timeout = { 0 };
	int64_t patience, now = time_now();
	int r;

	if (!waiter)
		return -ENOMEM;
	getsockopt(call->listener.fd, SOL_SOCKET, SO_RCVTIMEO, &timeout,
		   &(socklen_t){ sizeof(timeout) });
	patience = MIN(timeout.tv_sec, INT32_MAX) * SEC + timeout.tv_usec * USEC;
	*waiter = (struct waiter){ .pid = pid,
				   .cookie = call->cookie,
				   .deadline = patience ? now + patience : INT64_MAX,
				   .listener_due = now + CLOSE_CHECK_PERIOD };
	r = watch_listener(inbound, call) ?: request_park(&waiter->request, call->request);
	if (r < 0)
		return r;
	enlist(waiters, waiter, false);
	waiters->last_parked = now;
	timer_start(inbound->loop, &waiters->check, MIN(patience ?: INT64_MAX, CHECK_PERIOD));
	waiter = NULL;
	return 0;
}

/* Returns false if there was nothing for it. Other threads can change the lists meanwhile. */
static bool serve(struct inbound *inbound, struct waiter *waiter)
{
	struct acceptance call = { &waiter->request, .listener.fd = -1, .cookie = waiter->cookie };
	int answer;

	delist(&inbound->waiters, waiter);
	answer = request_is_live(&waiter->request) ? accept_try(inbound, &call) : -ESRCH;
	if (answer == ANSWER_LATER && watch_listener(inbound, &call) < 0)
		answer = ANSWER_CONTINUE;
	snapshot_drop(&call.listener);
	if (answer == ANSWER_LATER)
		enlist(&inbound->waiters, waiter, true);
	else
		finish(waiter, answer);
	return answer != ANSWER_LATER;
}

static struct waiter *oldest_for(struct waiters *waiters, uint64_t cookie)
{
	list_for_each(struct waiter, waiter, &waiters->by_age, by_age)
		if (waiter->cookie == cookie)
			return waiter;
	return NULL;
}

void waiters_serve(struct inbound *inbound, uint64_t cookie)
{
	struct waiter *waiter;

	while ((waiter = oldest_for(&inbound->waiters, cookie)) && serve(inbound, waiter))
		continue;
}

static void on_listener_ready(struct watch *watch, uint32_t events)
{
	struct inbound *inbound = container_of(watch, struct inbound, waiters.listener_ready);
	struct epoll_event event;

	if (epoll_wait(inbound->waiters.listeners, &event, 1, 0) == 1)
		waiters_serve(inbound, event.data.u64);
}

/* One pass over the waiters. */
struct round {
	struct inbound *inbound;
	int64_t now;
	size_t looks;
	pid_t pid; /* the process that was last asked for its time */
	int64_t used;
};

/*
 * A signal wakes its thread for a moment, and only a thread that runs can close a descriptor. So
 * nothing has happened in a process whose clock stands still. Anybody may read that, at a twentieth
 * of the cost of a file in /proc. Returns -1 if the process has gone.
 */
static int64_t processor_time(struct round *round, pid_t pid)
{
	clockid_t clock;

	if (round->pid == pid)
		return round->used;
	round->pid = pid;
	round->used = clock_getcpuclockid(pid, &clock) == 0 ? time_of(clock) : -1;
	return round->used;
}

/* Returns the call's answer, or ANSWER_LATER. */
static int look_into(struct round *round, struct waiter *waiter)
{
	int64_t used = processor_time(round, waiter->pid);
	bool at_listener = used != waiter->listener_checked && round->now >= waiter->listener_due;

	if ((used >= 0 && used == waiter->signal_checked && !at_listener) ||
	    round->looks == LOOKS_MAX)
		return ANSWER_LATER;
	round->looks++;
	list_move_to_end(&round->inbound->waiters.by_check, &waiter->by_check);
	waiter->signal_checked = used;
	if (!request_is_live(&waiter->request))
		return -ESRCH;
	/* The kernel then restarts the call or fails it, as it would its own. */
	if (task_has_signal(waiter->request.tid))
		return waiter->deadline == INT64_MAX ? -KERNEL_ERESTARTSYS : -EINTR;
	if (!at_listener)
		return ANSWER_LATER;
	waiter->listener_checked = used;
	waiter->listener_due = round->now + CLOSE_CHECK_PERIOD;
	/*
	 * The kernel's own accept keeps its listener open, so programs wake it by a last connection.
	 * Here that has been refused, and none can come any more.
	 */
	return socket_was_closed(round->inbound->callers, &waiter->request, waiter->cookie)
		       ? -EBADF
		       : ANSWER_LATER;
}

static void on_check(struct timer *timer)
{
	struct inbound *inbound = container_of(timer, struct inbound, waiters.check);
	struct waiters *waiters = &inbound->waiters;
	struct round round = { inbound, time_now() };
	int64_t delay = IDLE_CHECK_PERIOD;
	size_t left = waiters->count;

	list_for_each(struct waiter, waiter, &waiters->by_check, by_check) {
		int answer;

		if (left-- == 0)
			break;
		answer = round.now >= waiter->deadline ? -EAGAIN : look_into(&round, waiter);
		if (answer == ANSWER_LATER) {
			delay = MIN(delay, waiter->deadline - round.now);
		} else {
			delist(waiters, waiter);
			finish(waiter, answer);
		}
	}
	if (round.looks == LOOKS_MAX || round.now - waiters->last_parked < SEC)
		delay = MIN(delay, CHECK_PERIOD);
	if (waiters->count > 0)
		timer_start(inbound->loop, timer, delay);
}

void waiters_init(struct waiters *waiters)
{
	list_init(&waiters->by_age);
	list_init(&waiters->by_check);
	waiters->listeners = -1;
	waiters->listener_ready.ready = on_listener_ready;
	waiters->check.expired = on_check;
}

void waiters_clear(struct waiters *waiters)
{
	list_for_each(struct waiter, waiter, &waiters->by_age, by_age) {
		delist(waiters, waiter);
		request_abandon(&waiter->request);
		free(waiter);
	}
	fd_drop(&waiters->listeners);
}
