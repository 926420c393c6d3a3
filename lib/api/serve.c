/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The three ways of serving a container. Signals are blocked while we work: one that interrupts
 * SECCOMP_IOCTL_NOTIF_ADDFD would undo the switch, and one that reaches a child that shares our
 * memory would run the embedder's handler there.
 */

#include <poll.h>

#include "api/container.h"
#include "seccomp/scheduling.h"

#define DISPATCH_STEPS 16

struct turn {
	struct b4ns_container *container;
	sigset_t saved;
};

static struct turn turn_take(struct b4ns_container *container)
{
	struct turn turn = { container };

	signals_block(&turn.saved);
	pthread_mutex_lock(&container->turn);
	return turn;
}

static void turn_end(const struct turn *turn)
{
	pthread_mutex_unlock(&turn->container->turn);
	signals_restore(&turn->saved);
}

#define scoped_turn __attribute__((cleanup(turn_end), unused)) struct turn

static bool has_ended(struct b4ns_container *container)
{
	bool pods_are_drained;

	if (!listeners_gone(&container->listeners))
		return false;
	pods_are_drained = nested_wind_down(container);
	return container_wind_down(container) && pods_are_drained;
}

/* Another thread may free a watch while we wait, so the event itself is taken with the turn. */
static int wait_and_serve(struct b4ns_container *container, const sigset_t *while_waiting)
{
	int r;

	pthread_mutex_unlock(&container->turn);
	r = checked(
		ppoll(&(struct pollfd){ container->loop.epoll, POLLIN }, 1, NULL, while_waiting));
	pthread_mutex_lock(&container->turn);
	if (r < 0)
		return r == -EINTR || r == -ENOMEM ? 0 : r;
	loop_step(&container->loop, 0);
	return 0;
}

EXPORT int b4ns_container_run(struct b4ns_container *container)
{
	scoped_turn turn = turn_take(container);
	uint64_t slice = scheduling_set_slice(SHORT_SLICE);
	const sigset_t *while_waiting;
	sigset_t blocked = { 0 };
	int r = 0;

	/* A wait is cheaper if it need not change the mask. */
	signals_block(&blocked);
	while_waiting = memcmp(&turn.saved, &blocked, sizeof(blocked)) != 0 ? &turn.saved : NULL;
	receivers_enable(&container->listeners, true);
	while (r == 0 && !(container->stop && atomic_exchange(&container->stop, false)))
		r = has_ended(container) ? 1 : wait_and_serve(container, while_waiting);
	receivers_enable(&container->listeners, false);
	scheduling_set_slice(slice);
	return r;
}

EXPORT void b4ns_container_stop(struct b4ns_container *container)
{
	container->stop = true;
	loop_wake(&container->loop);
}

EXPORT int b4ns_container_get_fd(struct b4ns_container *container)
{
	return container->loop.epoll;
}

EXPORT int b4ns_container_dispatch(struct b4ns_container *container)
{
	scoped_turn turn = turn_take(container);

	for (int i = 0; i < DISPATCH_STEPS && loop_step(&container->loop, 0); i++)
		continue;
	return has_ended(container);
}

EXPORT int b4ns_container_handle(struct b4ns_container *container,
				 const struct seccomp_notif *notification)
{
	scoped_turn turn = turn_take(container);

	return listeners_handle(&container->listeners, notification);
}
