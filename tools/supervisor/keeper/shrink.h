/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The keeper works in short bursts and sleeps for days, so it gives up its pages after each. */

#include "loop.h"

/* Start from all zeroes. */
struct shrinker {
	struct timer timer;
	bool done;
};

/* Waits for one callback of @loop and runs it; or else frees memory, shortly after the last. */
void shrinker_step(struct shrinker *shrinker, struct loop *loop);
