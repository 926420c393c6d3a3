/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Only a header, since the harness builds without liburing. */

#include <liburing.h>

#include "harness.h"

static inline void start_ring(struct io_uring *ring)
{
	if (io_uring_queue_init(4, ring, 0) < 0)
		skip_because("io_uring is turned off");
}
