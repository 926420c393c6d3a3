/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "seccomp/receivers.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/kernel.h"
#include "seccomp/listeners.h"
#include "seccomp/scheduling.h"

/* A second caller waits at most two of these for a thread, if the first has had a slow answer. */
#define WATCHDOG_PERIOD (4 * MSEC)

/* How long a caller is remembered, and a thread kept, at the least. */
#define MEMORY SEC

struct job {
	struct list link;
	struct listener *listener;
	struct journal_slot *slot;
};

static void note_caller(struct receivers *receivers, pid_t tid)
{
	int64_t now = time_now();

	if (receivers->last_caller && receivers->last_caller != tid)
		receivers->crowded_until = now + MEMORY;
	receivers->is_crowded = now < receivers->crowded_until;
	receivers->last_caller = tid;
	receivers->n_calls++;
}

/*
 * RECV blocks if there is nothing, and only a signal would end that. So it is made under the lock,
 * and only if nobody has received since the listener was seen to be ready.
 */
static bool receive(struct listener *listener, bool is_ready, struct journal_slot *spare,
		    struct job *ret)
{
	struct listeners *listeners = listener->listeners;
	struct pollfd again = { listener->fd, POLLIN };
	struct journal_slot *slot;

	if (!is_ready && (poll(&again, 1, 0) != 1 || !(again.revents & POLLIN)))
		return false;
	slot = journal_take(listeners->journal, spare);
	listener->n_received++;
	if (ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_RECV, &slot->notification) < 0)
		return false;
	note_caller(&listeners->receivers, slot->notification.pid);
	listener->references++;
	*ret = (struct job){ .listener = listener, .slot = slot };
	return true;
}

/* A listener that the threads poll stays in the loop, which is still told of its end. */
static void choose_polled(struct listeners *listeners)
{
	struct receivers *receivers = &listeners->receivers;

	while (receivers->n_polled > 0) {
		struct listener *listener = receivers->polled[--receivers->n_polled];

		loop_modify(listeners->loop, listener->fd, EPOLLIN, &listener->watch);
		listener_release(listener);
	}
	list_for_each(struct listener, listener, &listeners->active, link) {
		if (!listener->may_poll || receivers->n_threads == 0 ||
		    receivers->n_polled == LISTENERS_POLLED)
			continue;
		loop_modify(listeners->loop, listener->fd, 0, &listener->watch);
		listener->references++;
		receivers->polled[receivers->n_polled++] = listener;
	}
}

static void regroup(struct listeners *listeners)
{
	struct receivers *receivers = &listeners->receivers;

	if (receivers->n_polling > 0) {
		receivers->recalled = true;
		eventfd_write(receivers->recall, 1);
		return;
	}
	choose_polled(listeners);
	if (receivers->recalled) {
		eventfd_read(receivers->recall, &(eventfd_t){ 0 });
		receivers->recalled = false;
		pthread_cond_broadcast(&receivers->summons);
	}
}

static bool await_call(struct listeners *listeners, struct journal_slot *spare, struct job *ret)
{
	struct receivers *receivers = &listeners->receivers;
	struct pollfd fds[LISTENERS_POLLED + 1];
	uint64_t n_received[LISTENERS_POLLED];
	size_t count = receivers->n_polled;
	bool found = false, hung_up = false;

	for (size_t i = 0; i < count; i++) {
		fds[i] = (struct pollfd){ receivers->polled[i]->fd, POLLIN };
		n_received[i] = receivers->polled[i]->n_received;
	}
	fds[count] = (struct pollfd){ receivers->recall, POLLIN };
	receivers->n_polling++;
	pthread_mutex_unlock(&listeners->lock);
	poll(fds, count + 1, -1);
	pthread_mutex_lock(&listeners->lock);
	receivers->n_polling--;

	for (size_t turn = 0; turn < count && !found; turn++) {
		size_t i = (receivers->n_calls + turn) % count;
		struct listener *listener = receivers->polled[i];

		if (fds[i].revents & POLLIN) {
			found = receive(listener, listener->n_received == n_received[i], spare,
					ret);
		} else if (fds[i].revents & POLLHUP) {
			listener->may_poll = false;
			hung_up = true;
		}
	}
	if (hung_up || receivers->recalled)
		regroup(listeners);
	return found;
}

static bool enqueue(struct receivers *receivers, const struct job *job,
		    const struct journal_slot *spare)
{
	struct job *copy = job->slot == spare ? NULL : malloc(sizeof(*copy));

	if (!copy)
		return false;
	*copy = *job;
	list_append(&receivers->queue, &copy->link);
	return true;
}

static bool dequeue(struct receivers *receivers, struct job *ret)
{
	struct job *first = list_first(&receivers->queue, struct job, link);

	if (!first)
		return false;
	list_remove(&first->link);
	*ret = *first;
	free(first);
	return true;
}

static void *run(void *argument);

/* Sets one more thread to work. */
static bool summon(struct listeners *listeners)
{
	struct receivers *receivers = &listeners->receivers;

	if (receivers->retiring)
		return false;
	if (receivers->n_resting > receivers->n_summoned) {
		pthread_cond_signal(&receivers->summons);
	} else {
		if (receivers->recall < 0)
			receivers->recall = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (receivers->recall < 0 || receivers->n_threads == RECEIVERS_MAX ||
		    thread_start(&receivers->threads[receivers->n_threads], run, listeners) < 0)
			return false;
		receivers->n_resting++;
		if (receivers->n_threads++ == 0)
			regroup(listeners);
	}
	receivers->n_summoned++;
	return true;
}

static void get_up(struct receivers *receivers)
{
	receivers->n_resting--;
	receivers->n_summoned -= receivers->n_summoned > 0;
}

static bool is_unattended(const struct receivers *receivers)
{
	return receivers->n_polling + receivers->n_summoned == 0;
}

/* Returns false if there is no call for this thread yet. */
static bool find_job(struct listeners *listeners, struct journal_slot *spare, struct job *ret)
{
	struct receivers *receivers = &listeners->receivers;
	bool queued = dequeue(receivers, ret);

	if (!queued &&
	    (receivers->recalled || receivers->n_polling >= (receivers->is_crowded ? 2U : 1U))) {
		receivers->n_resting++;
		pthread_cond_wait(&receivers->summons, &listeners->lock);
		get_up(receivers);
		return false;
	}
	if (!queued && !await_call(listeners, spare, ret))
		return false;
	if (!is_unattended(receivers) || !receivers->is_crowded || summon(listeners))
		return true;
	/* With no thread to be had, the last one keeps receiving, and leaves the work to the others. */
	return queued || receivers->n_busy == 0 || !enqueue(receivers, ret, spare);
}

static void answer(struct listeners *listeners, const struct job *job, int64_t *next_yield)
{
	struct receivers *receivers = &listeners->receivers;
	scoped_lock(listeners->turn);

	if (!receivers->watching)
		timer_start(listeners->loop, &receivers->watchdog, WATCHDOG_PERIOD);
	receivers->watching = true;
	listener_answer(job->listener, job->slot);
	listener_release(job->listener);
	if (!list_empty(&listeners->loop->chores)) {
		pthread_mutex_unlock(listeners->turn);
		scheduling_let_caller_run(next_yield);
		pthread_mutex_lock(listeners->turn);
		loop_do_chores(listeners->loop);
	}
}

static void *run(void *argument)
{
	struct listeners *listeners = argument;
	struct receivers *receivers = &listeners->receivers;
	struct journal_slot spare;
	int64_t next_yield = 0;
	struct job job;

	pthread_setname_np(pthread_self(), "b4ns-calls");
	pthread_mutex_lock(&listeners->lock);
	get_up(receivers);
	while (!receivers->retiring || !list_empty(&receivers->queue)) {
		if (!find_job(listeners, &spare, &job))
			continue;
		receivers->n_busy++;
		pthread_mutex_unlock(&listeners->lock);
		answer(listeners, &job, &next_yield);
		pthread_mutex_lock(&listeners->lock);
		receivers->n_busy--;
	}
	pthread_mutex_unlock(&listeners->lock);
	return NULL;
}

static void retire(struct listeners *listeners)
{
	struct receivers *receivers = &listeners->receivers;

	pthread_mutex_lock(&listeners->lock);
	receivers->retiring = true;
	regroup(listeners);
	pthread_cond_broadcast(&receivers->summons);
	pthread_mutex_unlock(&listeners->lock);

	pthread_mutex_unlock(listeners->turn);
	for (size_t i = 0; i < receivers->n_threads; i++)
		pthread_join(receivers->threads[i], NULL);
	pthread_mutex_lock(listeners->turn);

	pthread_mutex_lock(&listeners->lock);
	receivers->n_threads = receivers->last_caller = 0;
	receivers->retiring = false;
	regroup(listeners);
	fd_drop(&receivers->recall);
	pthread_mutex_unlock(&listeners->lock);
	timer_stop(&receivers->watchdog);
	receivers->watching = false;
}

/* Returns whether there has been anything to do since the last look. */
static bool look_after(struct listeners *listeners)
{
	struct receivers *receivers = &listeners->receivers;
	bool progressed;
	scoped_lock(&listeners->lock);

	progressed = receivers->n_calls != receivers->n_calls_seen;
	receivers->n_calls_seen = receivers->n_calls;
	if (!progressed && (is_unattended(receivers) || !list_empty(&receivers->queue)))
		summon(listeners);
	return progressed || receivers->n_busy > 0 || !list_empty(&receivers->queue);
}

static void on_watchdog(struct timer *timer)
{
	struct listeners *listeners = container_of(timer, struct listeners, receivers.watchdog);
	struct receivers *receivers = &listeners->receivers;
	bool was_watching = receivers->watching;

	receivers->watching = look_after(listeners);
	if (receivers->watching || was_watching)
		timer_start(listeners->loop, timer, receivers->watching ? WATCHDOG_PERIOD : MEMORY);
	else
		retire(listeners);
}

void receivers_take(struct listener *listener)
{
	struct listeners *listeners = listener->listeners;
	struct receivers *receivers = &listeners->receivers;
	struct journal_slot spare;
	struct job job;
	bool ours;

	pthread_mutex_lock(&listeners->lock);
	ours = receive(listener, false, &spare, &job);
	if (ours && receivers->enabled && enqueue(receivers, &job, &spare))
		ours = !summon(listeners) && dequeue(receivers, &job);
	pthread_mutex_unlock(&listeners->lock);
	if (!ours)
		return;
	listener_answer(job.listener, job.slot);
	listener_release(job.listener);
}

void receivers_regroup(struct listeners *listeners)
{
	scoped_lock(&listeners->lock);

	regroup(listeners);
}

void receivers_enable(struct listeners *listeners, bool enabled)
{
	listeners->receivers.enabled = enabled;
	if (!enabled)
		retire(listeners);
}

void receivers_init(struct receivers *receivers)
{
	pthread_cond_init(&receivers->summons, NULL);
	list_init(&receivers->queue);
	receivers->recall = -1;
	receivers->watchdog.expired = on_watchdog;
}

void receivers_clear(struct receivers *receivers)
{
	pthread_cond_destroy(&receivers->summons);
}
