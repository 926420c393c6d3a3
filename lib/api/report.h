/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Logs and counters. Any thread. */

#include <syslog.h>

#include "base/address.h"

struct log_limit {
	int64_t window_start;
	unsigned int sent;
};

PRINTF(3, 4) void report(struct b4ns_container *container, int priority, const char *format, ...);

/* Counts one connection with @endpoint. */
void report_path(struct b4ns_container *container, enum b4ns_path path, enum b4ns_reason reason,
		 const struct endpoint *endpoint);

/* Calls the change callback. Hold no lock but the container's turn. */
void report_change(struct b4ns_container *container);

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
	return is_shortage(error) || error == -EADDRINUSE ? B4NS_REASON_RESOURCES
							  : B4NS_REASON_HOST_ROUTE;
}
