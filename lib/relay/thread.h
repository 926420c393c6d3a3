/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* What the files of relay/ share. */

#include <stdatomic.h>

#include "base/loop.h"
#include "base/map.h"
#include "relay/pipes.h"
#include "relay/relay.h"

struct relay_thread {
	struct relay *relay;
	pthread_t id;
	struct loop loop;
	atomic_bool stop, draining;
	atomic_size_t n_pairs;

	/* Shared with the container's thread. */
	pthread_mutex_t lock;
	struct list arriving, removed_sources;
	struct map names;

	struct list pairs;
	struct pipes pipes;
	struct timer retry, give_up, tidy;

	struct map flows;
	struct list flows_by_use;
	struct timer expiry;
	struct batch *batch;
};

/* Starts the thread if need be. */
int relay_get(struct relay *relay, struct relay_thread **ret);

/* On the relay's thread, or after its end. */
void relay_tidy_later(struct relay_thread *thread);

void tcp_init(struct relay_thread *thread);
void tcp_wake(struct relay_thread *thread);
void tcp_clear(struct relay_thread *thread);

void udp_init(struct relay_thread *thread);
void udp_wake(struct relay_thread *thread);
void udp_tidy(struct relay_thread *thread);
void udp_clear(struct relay_thread *thread);
