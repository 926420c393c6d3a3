/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Taking what the service manager passes: its sockets, and an earlier supervisor's descriptors. */

#include "store.h"

/*
 * Fills @store, and connects it to the manager. @publish is our -p, or NULL.
 * Returns the main socket, or -1 if none was passed.
 */
int inherit(struct store *store, const char *publish);
