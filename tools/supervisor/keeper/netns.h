/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A namespace's ports go with its last process, even if no client takes them back.  The kernel
 * has no notice for that, and our own descriptor keeps the namespace in being.  A listener stands
 * for its processes; while there is none, one process in the namespace is watched, and when that
 * ends /proc is searched for another.
 */

#include "store.h"

/* Drops @netns, an entry of that kind, when it has no users. */
int netns_users_new(struct stored *netns, struct netns_users **ret);
void netns_users_free(struct netns_users *users); /* accepts NULL */

/* Says that its last listener has gone. */
void netns_users_recheck(struct netns_users *users);

/* Does now what the loop would do soon.  If this is true, the caller is to drop the entry. */
bool netns_users_have_gone(struct netns_users *users);
