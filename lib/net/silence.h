/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A sealed socket hears only its own device, so it never connects if replies come back by another.
 * This finds such sockets, proves that the seal is to blame, and remembers their destinations.
 */

#include "base/loop.h"
#include "net/scout.h"

struct silence {
	struct loop *loop;
	void (*learned)(struct silence *silence); /* silence_covers() says so of more than before */

	struct errand *dialled; /* lately, by hash */
	int64_t watch_until;
	struct timer timer;

	struct trial {
		struct errand errand;
		int plain, sealed; /* the scouts, or -1 */
		int ticks, lead, wins;
	} trial;

	struct finding {
		struct ip ip;
		int device;
		int64_t expiry;
	} findings[8];
	size_t n_findings;
};

void silence_init(struct silence *silence);
void silence_clear(struct silence *silence);

/* Sealed sockets may set out on @errand until @until. */
void silence_watch(struct silence *silence, const struct errand *errand, int64_t until);

/* Whether a sealed socket is known to get no answer there. */
bool silence_covers(const struct silence *silence, const struct ip *ip, int device);

/* Whether one is likely to get none, since several other places behind @device were silent. */
bool silence_suspects(const struct silence *silence, int device);
