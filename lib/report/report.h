/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Logs and counters. Any thread. */

#include <stdatomic.h>
#include <syslog.h>

#include "base/address.h"

#define COUNTED_PATHS 16
#define COUNTED_REASONS 64

/* What the embedder wants to hear. It is constant once there is a container. */
struct callbacks {
	b4ns_log_fn log;
	void *log_userdata;
	int log_priority;
	b4ns_change_fn changed;
	void *changed_userdata;
};

struct counters {
	_Atomic uint64_t of[COUNTED_PATHS][COUNTED_REASONS];
};

/* One container's voice. */
struct reporter {
	const struct callbacks *callbacks;
	struct b4ns_container *handle; /* only to be passed to them */
	char *name;
	struct counters *counters;

	pthread_mutex_t lock;
	struct log_limit log_limit;
	/* The container's own log, which is called with the lock held. */
	b4ns_log_fn log;
	void *log_userdata;
	atomic_int log_mask; /* as in setlogmask(3) */
};

void reporter_set_log(struct reporter *reporter, int max_priority, b4ns_log_fn fn, void *userdata);

PRINTF(3, 4) void report(struct reporter *reporter, int priority, const char *format, ...);

/* Counts one connection with @endpoint. */
void report_path(struct reporter *reporter, enum b4ns_path path, enum b4ns_reason reason,
		 const struct endpoint *endpoint);

/* Calls the change callback. Hold no lock but the container's turn. */
void report_change(struct reporter *reporter);

/* The reason that stands for a failure of ours. */
static inline enum b4ns_reason reason_of_error(int error)
{
	return is_shortage(error) ? B4NS_REASON_RESOURCES : B4NS_REASON_NO_ACCESS;
}

/* The same for a failure to set up a host socket. */
static inline enum b4ns_reason reason_of_setup(int error)
{
	if (error == -ENOPROTOOPT)
		return B4NS_REASON_SOCKET_OPTION;
	if (error == -EACCES)
		return B4NS_REASON_NO_ACCESS;
	return is_shortage(error) || error == -EADDRINUSE ? B4NS_REASON_RESOURCES
							  : B4NS_REASON_HOST_ROUTE;
}
