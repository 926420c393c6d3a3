/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A caller sleeps while we work for it, so we share its processor, and take turns on it. */

#include "base/util.h"

/* The least that the kernel accepts. */
#define SHORT_SLICE (100 * USEC)

/*
 * With a short slice a thread runs soon after it wakes, even if the processors are busy. Its share
 * of them stays the same, and threads that it starts inherit the slice. It has no effect before
 * Linux 6.12. Returns the former one.
 */
uint64_t scheduling_set_slice(uint64_t slice);

/*
 * Lets a caller that we have just answered run first, so that our chores fill the time in which it
 * waits for its peer. *@not_before is the thread's own; it starts as 0.
 */
void scheduling_let_caller_run(int64_t *not_before);
