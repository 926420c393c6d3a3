/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The copies of the descriptors in the service manager's descriptor store. */

#include "store.h"

/* Gives the service manager a copy of each descriptor, from now on. */
void fd_store_start(struct store *store, int manager);

/* Returns once the ports that were dropped are free. */
void fd_store_settle(struct store *store);

void fd_store_add(struct stored *entry);
void fd_store_remove(struct stored *entry);
