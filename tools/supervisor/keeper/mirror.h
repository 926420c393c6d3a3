/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The copies of the items in the service manager's descriptor store. */

#include "store.h"

/* Gives the service manager a copy of each item, from now on. */
void mirror_start(struct store *store, int manager);

/* Returns once the ports that were dropped are free. */
void mirror_settle(struct store *store);

void mirror_add(struct held *entry);
void mirror_remove(struct held *entry);
