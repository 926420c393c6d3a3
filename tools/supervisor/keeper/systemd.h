/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The protocols of sd_listen_fds(3) and sd_notify(3).  libsystemd would bring six more libraries
 * into a process that is meant to stay small.
 */

#include "util.h"

/* Passes each descriptor from the service manager to @take, which owns it from then on. */
void systemd_take_fds(void (*take)(void *userdata, int fd, const char *name), void *userdata);

/* Returns a socket for systemd_notify(), or -1 if there is no service manager. */
int systemd_connect(void);

/* Waits, for two seconds at most, until the manager has acted on all that it was sent. */
void systemd_barrier(int sock);

/* Sends "KEY=VALUE" lines, with @fd unless that is negative.  Returns whether they were sent. */
bool systemd_notify(int sock, int fd, const char *format, ...) PRINTF(3, 4);

/* Leaves a copy of @fd in the descriptor store.  Returns whether it was sent. */
bool systemd_store(int sock, int fd, const char *name);
