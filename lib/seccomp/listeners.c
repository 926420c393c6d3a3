/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "seccomp/listeners.h"

#include <linux/nsfs.h>
#include <sched.h>

#include "base/kernel.h"
#include "base/proc.h"

#define LISTENERS_MAX 4096

void listeners_init(struct listeners *listeners)
{
	pthread_mutex_init(&listeners->lock, NULL);
	listeners->held_netns = -1;
	list_init(&listeners->arriving);
	list_init(&listeners->active);
	receivers_init(&listeners->receivers);
}

void listener_release(struct listener *listener)
{
	if (--listener->references > 0)
		return;
	fd_drop(&listener->fd);
	fd_drop(&listener->netns);
	free(listener);
}

static void drop(struct listener *listener)
{
	struct listeners *listeners = listener->listeners;

	loop_remove(listeners->loop, listener->fd);
	pthread_mutex_lock(&listeners->lock);
	list_remove(&listener->link);
	listeners->count--;
	pthread_mutex_unlock(&listeners->lock);
	listener_release(listener);
	receivers_regroup(listeners);
}

void listeners_clear(struct listeners *listeners)
{
	list_for_each(struct listener, listener, &listeners->arriving, link)
		drop(listener);
	list_for_each(struct listener, listener, &listeners->active, link)
		drop(listener);
	fd_drop(&listeners->held_netns);
	receivers_clear(&listeners->receivers);
	pthread_mutex_destroy(&listeners->lock);
}

enum origin {
	RECEIVED,
	PASSED,	   /* by an embedder, who may have other handlers */
	INHERITED, /* from a former supervisor; these are answered in order, with the turn held */
};

/* Returns false, with no reply sent, if the embedder has passed a call that is not one of ours. */
static bool dispatch(struct listener *listener, struct journal_slot *slot, enum origin origin)
{
	struct listeners *listeners = listener->listeners;
	struct request request = { listener,
				   slot,
				   slot->notification.id,
				   slot->notification.pid,
				   time_now(),
				   .keeps_turn = origin == INHERITED };
	const struct call *call = call_decode(&listeners->calls, &request);
	int answer;

	if (!call && origin == PASSED)
		return false;
	listeners->n_answering++;
	listener->references++;
	answer = listeners->handle(listeners, call ? call->kind : CALL_OTHER, &request);
	request.may_step_aside = true;
	if (answer != ANSWER_LATER)
		request_answer(&request, answer);
	if (origin != RECEIVED)
		loop_do_chores(listeners->loop);
	listener_release(listener);
	if (--listeners->n_answering == 0 && list_empty(&listeners->active))
		loop_wake(listeners->loop);
	return true;
}

static void release_slot(struct listeners *listeners, struct journal_slot *slot)
{
	scoped_lock(&listeners->lock);

	journal_release(listeners->journal, slot);
}

void listener_answer(struct listener *listener, struct journal_slot *slot)
{
	/* Its caller has gone, and the container may have ended since. */
	if (list_linked(&listener->link))
		dispatch(listener, slot, RECEIVED);
	else
		release_slot(listener->listeners, slot);
}

static void on_ready(struct watch *watch, uint32_t events)
{
	struct listener *listener = container_of(watch, struct listener, watch);

	if (events & EPOLLIN)
		receivers_take(listener);
	else if (events & EPOLLHUP)
		drop(listener);
}

static bool holds(const struct listener *listener, uint64_t id)
{
	return ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0;
}

int listeners_handle(struct listeners *listeners, const struct seccomp_notif *notification)
{
	struct listener *found = NULL;
	struct journal_slot spare, *slot;

	listeners_adopt(listeners);
	/* If its caller has gone, any listener will do. */
	list_for_each(struct listener, listener, &listeners->active, link)
		if (listener->flags & B4NS_FILTER_PASSIVE &&
		    (!found || holds(listener, notification->id)))
			found = listener;
	if (!found)
		return -ENOENT;
	pthread_mutex_lock(&listeners->lock);
	slot = journal_take(listeners->journal, &spare);
	slot->notification = *notification;
	pthread_mutex_unlock(&listeners->lock);
	if (dispatch(found, slot, PASSED))
		return 1;
	release_slot(listeners, slot);
	return 0;
}

/* Notification ids start at a random number in each filter. */
static bool is_inherited(const struct listener *listener, const struct journal_slot *slot,
			 bool unblocked)
{
	scoped_lock(&listener->listeners->lock);

	return journal_slot_in_use(slot) && holds(listener, slot->notification.id) &&
	       (slot->unblocked || !unblocked);
}

/* Each handler can be repeated. */
static void answer_inherited(struct listener *listener)
{
	struct journal *journal = listener->listeners->journal;
	size_t first = 0;

	/* A socket that was left non-blocking must be put right before another accept sees it. */
	for (size_t i = 0; i < journal->inherited; i++)
		if (is_inherited(listener, &journal->shared->slots[i], true))
			first = i;
	for (size_t i = 0; i < journal->inherited; i++) {
		struct journal_slot *slot =
			&journal->shared->slots[(first + i) % journal->inherited];

		if (is_inherited(listener, slot, false))
			dispatch(listener, slot, INHERITED);
	}
}

static struct listener *first_arriving(struct listeners *listeners)
{
	scoped_lock(&listeners->lock);

	return list_first(&listeners->arriving, struct listener, link);
}

static int activate(struct listener *listener)
{
	struct listeners *listeners = listener->listeners;
	unsigned int flags = listener->flags;

	if (loop_add(listeners->loop, listener->fd, flags & B4NS_FILTER_PASSIVE ? 0 : EPOLLIN,
		     &listener->watch) < 0)
		return -ENOMEM;
	pthread_mutex_lock(&listeners->lock);
	list_remove(&listener->link);
	list_append(&listeners->active, &listener->link);
	pthread_mutex_unlock(&listeners->lock);

	listeners->foreign |= (flags & B4NS_FILTER_FOREIGN) != 0;
	listeners->any_unhelpful |= !(flags & B4NS_FILTER_KILLABLE) ||
				    flags & (B4NS_FILTER_FOREIGN | B4NS_FILTER_DIRECT);
	listeners->any_with_ports |= !(flags & B4NS_FILTER_NO_PORTS);
	listeners->unhelpful = listeners->any_unhelpful || !listeners->any_with_ports;
	return 0;
}

int listeners_hold(struct listeners *listeners, int netns)
{
	scoped_fd copy = netns < 0 ? -1 : fd_copy(netns);
	scoped_lock(&listeners->lock);

	if (netns >= 0 && (copy < 0 || ioctl(copy, NS_GET_NSTYPE) != CLONE_NEWNET))
		return is_shortage(copy) ? copy : -EBADF;
	if (listeners->ended)
		return netns < 0 ? 0 : -ESHUTDOWN;
	listeners->count += (netns >= 0) - listeners->held;
	listeners->held = netns >= 0;
	listeners->any |= listeners->held;
	fd_drop(&listeners->held_netns);
	listeners->held_netns = fd_take(&copy);
	loop_wake(listeners->loop);
	return 0;
}

static int take_held_netns(struct listeners *listeners)
{
	scoped_lock(&listeners->lock);

	return fd_take(&listeners->held_netns);
}

void listeners_adopt(struct listeners *listeners)
{
	int netns = take_held_netns(listeners);
	struct listener *listener;

	if (netns >= 0)
		listeners->located(listeners, 0, netns);
	while ((listener = first_arriving(listeners))) {
		if (activate(listener) < 0) {
			/* Its callers wait until the kernel has memory again. */
			loop_wake(listeners->loop);
			return;
		}
		if (listener->pid)
			listeners->located(listeners, listener->pid, fd_take(&listener->netns));
		answer_inherited(listener);
		pthread_mutex_lock(&listeners->lock);
		listener->may_poll = !(listener->flags & B4NS_FILTER_PASSIVE);
		pthread_mutex_unlock(&listeners->lock);
		receivers_regroup(listeners);
	}
}

bool listeners_gone(struct listeners *listeners)
{
	if (!list_empty(&listeners->active) || listeners->n_answering > 0)
		return false;
	pthread_mutex_lock(&listeners->lock);
	listeners->ended = listeners->any && listeners->count == 0;
	pthread_mutex_unlock(&listeners->lock);
	return listeners->ended;
}

static int enqueue(struct listeners *listeners, struct listener *listener)
{
	scoped_lock(&listeners->lock);

	if (listeners->ended)
		return -ESHUTDOWN;
	if (listeners->count >= LISTENERS_MAX)
		return -E2BIG;
	if (listeners->any) {
		listener->pid = 0;
		fd_drop(&listener->netns);
	}
	list_append(&listeners->arriving, &listener->link);
	listeners->count++;
	listeners->any = true;
	loop_wake(listeners->loop);
	return 0;
}

int listeners_add(struct listeners *listeners, int fd, pid_t pid, unsigned int flags)
{
	struct listener *listener;
	int r;

	if (flags & ~LISTENER_FLAGS || pid < 0)
		return -EINVAL;
	if (b4ns_listener_check(fd) < 0)
		return -EBADF;
	listener = malloc(sizeof(*listener));
	if (!listener)
		return -ENOMEM;
	*listener = (struct listener){ .listeners = listeners,
				       .watch.ready = on_ready,
				       .fd = fd_copy(fd),
				       .pid = pid,
				       .netns = pid ? proc_open("%d/ns/net", pid) : -1,
				       .flags = filter_flags_in_effect(flags),
				       .references = 1 };
	/* Linux 6.6 has it; without it we are only slower. */
	ioctl(fd, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
	r = listener->fd < 0 ? listener->fd : enqueue(listeners, listener);
	if (r < 0)
		listener_release(listener);
	return r;
}
