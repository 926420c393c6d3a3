/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <net/if.h>

#include "accept/inbound.h"
#include "api/ctx.h"
#include "api/report.h"
#include "base/subnets.h"
#include "caller/swap.h"
#include "connect/outbound.h"
#include "direct/direct.h"
#include "net/network.h"
#include "seccomp/listeners.h"
#include "socket/options.h"

/* What the embedder has asked for. It is constant once the container has a listener. */
struct settings {
	unsigned int flags;
	struct subnets ignored;
	struct ip source[2]; /* by family; the wildcard if none was given */
	char uplink[IFNAMSIZ];
	b4ns_policy_fn policy;
	void *policy_userdata;
};

struct b4ns_container {
	struct b4ns_ctx *ctx;
	char *name;
	struct settings settings;
	struct journal journal;
	atomic_bool stop;

	/* Held briefly, by any thread, and last of all locks. */
	pthread_mutex_t lock;
	struct log_limit log_limit;
	struct ip address[2]; /* by family; the wildcard if there is none */

	/* Held by the thread that serves the container, except while it waits. */
	pthread_mutex_t turn;
	struct loop loop;
	struct timer tidy;
	struct listeners listeners;
	struct tasks tasks;
	struct swapper swapper;
	struct option_reader options;
	struct network network;
	struct outbound outbound;
	struct inbound inbound;
	struct direct direct;
	struct relay *relay;
};

/* Says that descriptors are being kept for speed alone. They are closed within two seconds. */
void container_tidy_later(struct b4ns_container *container);
