/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A caller sleeps while we work for it, so we share its processor, and take turns on it. */

#include "base/util.h"

/*
 * Has this thread run soon after it wakes, for a short time, even if the processors are busy. Its
 * share of them stays the same. It has no effect before Linux 6.12.
 */
void scheduling_ask_for_short_turns(void);

/*
 * Lets a caller that we have just answered run first, so that our chores fill the time in which it
 * waits for its peer. *@not_before is the thread's own; it starts as 0.
 */
void scheduling_let_caller_run(int64_t *not_before);
