/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/loop.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

static void arm(struct loop *loop, int64_t deadline)
{
	struct itimerspec when = { .it_value = { deadline / SEC, deadline % SEC } };

	/* Stopping a timer costs nothing, because timerfd is only ever brought forward. */
	if (deadline >= loop->deadline)
		return;
	loop->deadline = deadline;
	timerfd_settime(loop->timerfd, TFD_TIMER_ABSTIME, &when, NULL);
}

static void on_tick(struct watch *watch, uint32_t events)
{
	struct loop *loop = container_of(watch, struct loop, tick);
	int64_t now = time_now(), next = INT64_MAX;
	struct timer *timer;
	struct list due;

	list_init(&due);
	list_for_each(struct timer, each, &loop->timers, link) {
		if (each->deadline <= now)
			list_move_to_end(&due, &each->link);
		else
			next = MIN(next, each->deadline);
	}
	loop->deadline = INT64_MAX;
	arm(loop, next);
	while ((timer = list_first(&due, struct timer, link))) {
		timer_stop(timer);
		timer->expired(timer);
	}
}

static void on_wake(struct watch *watch, uint32_t events)
{
	struct loop *loop = container_of(watch, struct loop, wake);

	loop->woken(loop);
}

int loop_open(struct loop *loop, void (*woken)(struct loop *loop))
{
	*loop = (struct loop){
		.tick.ready = on_tick, .wake.ready = on_wake, .woken = woken, .deadline = INT64_MAX
	};
	list_init(&loop->timers);
	list_init(&loop->chores);
	loop->epoll = checked(epoll_create1(EPOLL_CLOEXEC));
	loop->timerfd = checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	loop->eventfd = checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (loop->epoll < 0 || loop->timerfd < 0 || loop->eventfd < 0)
		return MIN(loop->epoll, MIN(loop->timerfd, loop->eventfd));
	/* Each expiry and each write is an edge, so neither needs reading. */
	return loop_add(loop, loop->timerfd, EPOLLIN | EPOLLET, &loop->tick)
		       ?: loop_add(loop, loop->eventfd, EPOLLIN | EPOLLET, &loop->wake);
}

void loop_close(struct loop *loop)
{
	fd_drop(&loop->epoll);
	fd_drop(&loop->timerfd);
	fd_drop(&loop->eventfd);
}

void loop_wake(struct loop *loop)
{
	int saved = errno;

	eventfd_write(loop->eventfd, 1);
	errno = saved;
}

static int control(struct loop *loop, int operation, int fd, uint32_t events, struct watch *watch)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	return checked(epoll_ctl(loop->epoll, operation, fd, &event));
}

int loop_add(struct loop *loop, int fd, uint32_t events, struct watch *watch)
{
	return control(loop, EPOLL_CTL_ADD, fd, events, watch);
}

int loop_modify(struct loop *loop, int fd, uint32_t events, struct watch *watch)
{
	return control(loop, EPOLL_CTL_MOD, fd, events, watch);
}

void loop_remove(struct loop *loop, int fd)
{
	control(loop, EPOLL_CTL_DEL, fd, 0, NULL);
}

int loop_set(struct loop *loop, int fd, uint32_t events, struct watch *watch)
{
	return loop_modify(loop, fd, events, watch) == 0 ? 0 : loop_add(loop, fd, events, watch);
}

void loop_drop(struct loop *loop, int *fd)
{
	if (*fd >= 0)
		loop_remove(loop, *fd);
	fd_drop(fd);
}

int loop_step(struct loop *loop, int timeout_ms)
{
	struct epoll_event event;
	struct watch *watch;

	if (epoll_wait(loop->epoll, &event, 1, timeout_ms) != 1)
		return 0;
	watch = event.data.ptr;
	watch->ready(watch, event.events);
	loop_do_chores(loop);
	return 1;
}

void timer_start(struct loop *loop, struct timer *timer, int64_t delay)
{
	int64_t deadline = time_now() + delay;

	if (timer_running(timer) && timer->deadline <= deadline)
		return;
	timer->deadline = deadline;
	list_move_to_end(&loop->timers, &timer->link);
	arm(loop, deadline);
}

void chore_add(struct loop *loop, struct chore *chore)
{
	if (!list_linked(&chore->link))
		list_append(&loop->chores, &chore->link);
}

void loop_do_chores(struct loop *loop)
{
	struct chore *chore;

	while ((chore = list_first(&loop->chores, struct chore, link))) {
		list_remove(&chore->link);
		chore->run(chore);
	}
}
