/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Starting and ending processes, and what they inherit. */

#include <signal.h>

#include "util.h"

/* A result of waitpid(2) as a shell's exit status. */
int exit_status_of(int status);

/* Reaps the child @pid, which may be -1 from a failed fork(), and returns that status. */
int child_wait(pid_t pid);

/* Closes all descriptors from 3 on, but those in @keep. Negative ones do not count. */
void close_all_but(const int *keep, size_t count);

void point_to_null(int fd);

/*
 * Makes @fds[N] descriptor N, or /dev/null where that is negative, and closes all others.
 * For a new child: @fds is overwritten.
 */
bool arrange_descriptors(int *fds, int count);

/* Blocks @signals, which end with 0, and returns a signalfd for them. @before may be NULL. */
int watch_signals(const int *signals, sigset_t *before);
