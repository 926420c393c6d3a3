/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "loop.h"

int loop_open(struct loop *loop)
{
	LIST_INIT(&loop->timers);
	loop->epoll = epoll_create1(EPOLL_CLOEXEC);
	return loop->epoll < 0 ? -errno : 0;
}

int loop_watch(struct loop *loop, struct watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	if (epoll_ctl(loop->epoll, EPOLL_CTL_MOD, watch->fd, &event) == 0 ||
	    epoll_ctl(loop->epoll, EPOLL_CTL_ADD, watch->fd, &event) == 0)
		return 0;
	return errno == ENOSPC ? -ENOMEM : -errno;
}

void loop_unwatch(struct loop *loop, struct watch *watch)
{
	if (watch->fd >= 0)
		epoll_ctl(loop->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
}

void loop_close(struct loop *loop, struct watch *watch)
{
	/* Closing is not enough while another process has a copy. */
	loop_unwatch(loop, watch);
	fd_drop(&watch->fd);
}

void timer_start(struct loop *loop, struct timer *timer, int delay_ms)
{
	if (timer->due)
		return;
	timer->due = now_ms() + delay_ms;
	LIST_INSERT_HEAD(&loop->timers, timer, link);
}

void timer_stop(struct timer *timer)
{
	if (timer->due)
		LIST_REMOVE(timer, link);
	timer->due = 0;
}

bool loop_step(struct loop *loop, bool wait)
{
	int64_t now = now_ms();
	int timeout = wait ? -1 : 0;
	struct epoll_event event;
	struct timer *timer;
	struct watch *watch;

	LIST_FOREACH(timer, &loop->timers, link) {
		if (timer->due <= now) {
			timer_stop(timer);
			timer->expired(timer);
			return true;
		}
		if (timeout < 0 || timer->due - now < timeout)
			timeout = (int)(timer->due - now);
	}
	if (epoll_wait(loop->epoll, &event, 1, timeout) != 1)
		return false;
	watch = event.data.ptr;
	watch->ready(watch, event.events);
	return true;
}
