/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A host socket's packets meet none of the container's rules or routes, and its seal cannot follow
 * the host's. So when any of those change, we look through the container's descriptors, and end the
 * connections that would no longer be carried that way. Nothing is kept for them in between.
 */

#include "caller/callers.h"

struct review {
	struct callers *callers;
	struct network *network;
	struct timer timer;
	int64_t not_before;
	bool found; /* the container had a host socket last time, or was about to */
};

/* For the network's callback. */
void review_soon(struct review *review);
