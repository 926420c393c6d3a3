/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Which container, if any, a message is for. */

#include "arrival.h"
#include "store.h"

/* The container in which this id has a listener already, or NULL. */
struct stored *join_by_id(struct store *store, const struct arrival *arrival);

/*
 * A member or namespace of the container that a newcomer to the namespace @inode is to join, or
 * NULL.  One with settings of its own joins only a container that has the same.
 */
struct stored *join_by_netns(struct store *store, const struct arrival *arrival, uint32_t inode);

/* The namespace that has been given ports under this id, or NULL. */
struct stored *join_by_name(struct store *store, const struct arrival *arrival);
