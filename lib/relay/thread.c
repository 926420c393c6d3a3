/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "relay/thread.h"

static void on_woken(struct loop *loop)
{
	struct relay_thread *thread = container_of(loop, struct relay_thread, loop);

	tcp_wake(thread);
	udp_wake(thread);
}

static void on_tidy(struct timer *timer)
{
	struct relay_thread *thread = container_of(timer, struct relay_thread, tidy);

	pipes_tidy(&thread->pipes);
	udp_tidy(thread);
}

void relay_tidy_later(struct relay_thread *thread)
{
	if (!timer_running(&thread->tidy))
		timer_start(&thread->loop, &thread->tidy, SEC);
}

static void *run(void *argument)
{
	struct relay_thread *thread = argument;

	pthread_setname_np(pthread_self(), "b4ns-relay");
	while (!thread->stop)
		loop_step(&thread->loop, -1);
	return NULL;
}

static void relay_free(struct relay_thread *thread)
{
	tcp_clear(thread);
	udp_clear(thread);
	loop_close(&thread->loop);
	pthread_mutex_destroy(&thread->lock);
	free(thread);
}

int relay_get(struct relay *relay, struct relay_thread **ret)
{
	struct relay_thread *thread = relay->thread;
	int r;

	if (!thread) {
		thread = calloc(1, sizeof(*thread));
		if (!thread)
			return -ENOMEM;
		thread->relay = relay;
		thread->tidy.expired = on_tidy;
		pthread_mutex_init(&thread->lock, NULL);
		tcp_init(thread);
		udp_init(thread);
		r = loop_open(&thread->loop, on_woken) ?: thread_start(&thread->id, run, thread);
		if (r < 0) {
			relay_free(thread);
			return r;
		}
	}
	*ret = relay->thread = thread;
	return 0;
}

bool relay_is_idle(const struct relay *relay)
{
	return !relay->thread || relay->thread->n_pairs == 0;
}

bool relay_drained(struct relay *relay)
{
	struct relay_thread *thread = relay->thread;

	if (thread && !atomic_exchange(&thread->draining, true))
		loop_wake(&thread->loop);
	return relay_is_idle(relay);
}

void relay_stop(struct relay *relay)
{
	struct relay_thread *thread = relay->thread;

	if (!thread)
		return;
	thread->stop = true;
	loop_wake(&thread->loop);
	pthread_join(thread->id, NULL);
	relay_free(thread);
	relay->thread = NULL;
}
