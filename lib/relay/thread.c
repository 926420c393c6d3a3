/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "relay/thread.h"

#include "api/container.h"

static void on_woken(struct loop *loop)
{
	struct relay *relay = container_of(loop, struct relay, loop);

	tcp_wake(relay);
	udp_wake(relay);
}

static void on_tidy(struct timer *timer)
{
	struct relay *relay = container_of(timer, struct relay, tidy);

	tcp_tidy(relay);
	udp_tidy(relay);
}

void relay_tidy_later(struct relay *relay)
{
	if (!timer_running(&relay->tidy))
		timer_start(&relay->loop, &relay->tidy, SEC);
}

static void *run(void *argument)
{
	struct relay *relay = argument;

	pthread_setname_np(pthread_self(), "b4ns-relay");
	while (!relay->stop)
		loop_step(&relay->loop, -1);
	return NULL;
}

static void relay_free(struct relay *relay)
{
	tcp_clear(relay);
	udp_clear(relay);
	loop_close(&relay->loop);
	pthread_mutex_destroy(&relay->lock);
	free(relay);
}

int relay_get(struct b4ns_container *container, struct relay **ret)
{
	struct relay *relay = container->relay;
	int r;

	if (!relay) {
		relay = calloc(1, sizeof(*relay));
		if (!relay)
			return -ENOMEM;
		relay->container = container;
		relay->tidy.expired = on_tidy;
		pthread_mutex_init(&relay->lock, NULL);
		tcp_init(relay);
		udp_init(relay);
		r = loop_open(&relay->loop, on_woken) ?: thread_start(&relay->thread, run, relay);
		if (r < 0) {
			relay_free(relay);
			return r;
		}
	}
	*ret = container->relay = relay;
	return 0;
}

bool relay_drained(struct b4ns_container *container)
{
	struct relay *relay = container->relay;

	if (relay && !atomic_exchange(&relay->draining, true))
		loop_wake(&relay->loop);
	return !relay || relay->n_pairs == 0;
}

void relay_stop(struct b4ns_container *container)
{
	struct relay *relay = container->relay;

	if (!relay)
		return;
	relay->stop = true;
	loop_wake(&relay->loop);
	pthread_join(relay->thread, NULL);
	relay_free(relay);
	container->relay = NULL;
}
