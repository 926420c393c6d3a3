/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "accept/ports.h"
#include "connect/redirects.h"
#include "direct/probe.h"

/* What containers share. Each table has its own lock; the rest is constant once they exist. */
struct b4ns_ctx {
	unsigned int features;
	bool overlooks_seals;
	uint64_t host_cookie; /* SO_NETNS_COOKIE of the host's network namespace */

	b4ns_log_fn log;
	void *log_userdata;
	int log_priority;
	b4ns_change_fn changed;
	void *changed_userdata;

	struct port_table ports;
	struct redirect_table redirects;
	struct probe_table probes;
};
