/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The pipes that splice(2) needs. A few empty ones are kept for the next user. */

#include "base/util.h"

#define IDLE_PIPES_MAX 4
#define LARGE_PIPE_SIZE (1 << 20)

struct pipe {
	int out, in;
};

/* Start from all zeroes. */
struct pipes {
	struct pipe idle[IDLE_PIPES_MAX];
	size_t n_idle, count;
};

bool pipes_borrow(struct pipes *pipes, struct pipe *ret);
/* Leaves -1 in both ends of @pipe. */
void pipes_give_back(struct pipes *pipes, struct pipe *pipe, bool is_empty);
/* Closes the idle ones. */
void pipes_tidy(struct pipes *pipes);
