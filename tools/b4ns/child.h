/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "base/proc.h"
#include "process.h"
#include "util.h"

#define CHILD_FDS 5

/*
 * Starts @argv, whose descriptor N is @fds[N], or /dev/null where that is negative.  It is killed
 * when the caller ends, unless it is @detached.  Returns its process id, or -1.
 */
pid_t child_spawn(const char *const *argv, const int fds[CHILD_FDS], bool detached);

/* Puts the last words of the program @name, which are in @fd, into @err.  Returns -ECHILD. */
int child_failure(const char *name, int fd, struct b4ns_error *err);

/* Makes the caller a daemon: in a session of its own, with no descriptors but those @kept. */
void child_detach(const int *kept, size_t count);

/* Calls @fn for each child of the process @pid until it returns non-zero, and returns that. */
int child_for_each(pid_t pid, proc_number_fn fn, void *userdata);

/* A program that runs in the background, and says when it is ready. */
struct child {
	const char *const *argv; /* looked up on PATH */
	int ready_fd;		 /* 1 or 3: the descriptor that it writes to when it is ready */
};

/*
 * Returns its process id once it is ready.  Otherwise it has ended, the result is a negative
 * errno, and @err holds its last words.
 */
pid_t child_start(const struct child *child, struct b4ns_error *err);

/* Kills and reaps it. */
void child_stop(pid_t pid);

/*
 * Runs a program to its end, and returns the start of its standard output, or NULL if it failed.
 * Either way @err, which may be NULL, gets what it wrote to standard error.
 */
char *child_output(const char *const *argv, struct b4ns_error *err);

/* The start of it, with a space after each word, as a new string. */
char *parents_command_line(void);
