/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <bypass4netns.h>

/* Starts @command in a new network namespace, under our filter. Returns the listener. */
int start_filtered(char **command, unsigned int flags, pid_t *ret);
