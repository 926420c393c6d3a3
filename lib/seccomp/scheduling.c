/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "seccomp/scheduling.h"

#include <sched.h>
#include <sys/syscall.h>

/* A yield that takes longer has let others run, and not just the caller. */
#define YIELD_MAX (400 * USEC)

/* We then do without for this many times as long. */
#define YIELD_PAUSE 100

/* The first version of struct sched_attr, which the headers of the kernel and of libc dispute. */
struct attributes {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

uint64_t scheduling_set_slice(uint64_t slice)
{
	struct attributes attributes = { 0 };
	uint64_t former;

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) < 0 ||
	    attributes.policy != SCHED_OTHER)
		return 0;
	former = attributes.runtime;
	attributes.runtime = slice;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
	return former;
}

void scheduling_let_caller_run(int64_t *not_before)
{
	int64_t start = time_now(), taken;

	if (start < *not_before)
		return;
	sched_yield();
	taken = time_now() - start;
	if (taken > YIELD_MAX)
		*not_before = start + MIN(taken * YIELD_PAUSE, SEC);
}
