/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Options that socket/options.c does not know how to carry over, such as those of a newer kernel. A
 * socket on which one of them differs from a new socket's is left to the slow path.
 */

#include "base/util.h"

/* Those that have been set on some TCP socket. Start from all zeroes. */
struct unlisted {
	uint8_t names[4][256 / 8]; /* by level */
	bool any;
};

void unlisted_add(struct unlisted *unlisted, int level, int name);

/* Returns 1 if one of them is set on @fd, 0 if none is, or a negative errno. */
int unlisted_find(const struct unlisted *unlisted, int fd, int family);
