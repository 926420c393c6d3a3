/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "relay/pipes.h"

#include <fcntl.h>

/* Pipes count towards a limit for the whole user, so only the first few are large. */
#define LARGE_PIPES 8

bool pipes_borrow(struct pipes *pipes, struct pipe *ret)
{
	int ends[2];

	if (pipes->n_idle > 0) {
		*ret = pipes->idle[--pipes->n_idle];
		return true;
	}
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return false;
	if (pipes->count++ < LARGE_PIPES)
		fcntl(ends[0], F_SETPIPE_SZ, LARGE_PIPE_SIZE);
	*ret = (struct pipe){ ends[0], ends[1] };
	return true;
}

static void close_pipe(struct pipes *pipes, struct pipe *pipe)
{
	fd_drop(&pipe->out);
	fd_drop(&pipe->in);
	pipes->count--;
}

void pipes_give_back(struct pipes *pipes, struct pipe *pipe, bool is_empty)
{
	if (is_empty && pipes->n_idle < IDLE_PIPES_MAX)
		pipes->idle[pipes->n_idle++] =
			(struct pipe){ fd_take(&pipe->out), fd_take(&pipe->in) };
	else
		close_pipe(pipes, pipe);
}

void pipes_tidy(struct pipes *pipes)
{
	while (pipes->n_idle > 0)
		close_pipe(pipes, &pipes->idle[--pipes->n_idle]);
}
