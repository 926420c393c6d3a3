/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The keeper is the process that the user starts.  It takes the listeners from the runtimes, holds
 * them and the ports, and keeps a worker running.  It never touches a container's memory.
 */

#include "options.h"

/* Returns the exit status. */
int keeper_main(const struct options *options);
