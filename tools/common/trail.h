/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Nothing in the kernel shows that a filter's listener has been closed.  So a supervisor leaves a
 * file for each container while it serves it, by which "b4ns status" knows one that has lost it.
 */

#include "jsonio.h"

/* @pid is the container's first process, and @name may be NULL.  A failure is passed over. */
void trail_leave(pid_t pid, const char *id, const char *name);
void trail_remove(pid_t pid);

/*
 * Returns [{"id", "name", "pid"}] for the files whose process still runs, and removes the others.
 * NULL if they cannot be read.
 */
struct json_object *trail_list(void);
