/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Several containers, of several supervisors, can share a network namespace. Each that adds anything
 * there takes a numbered slot, by binding its netlink socket to that slot's port id, and the names of
 * all that it adds follow from the number. The kernel frees a port id when its owner dies, so whatever
 * bears the number of a free slot is left over.
 */

#include "net/netlink.h"

#define SLOTS 64

struct slot {
	struct mnl_socket *rtnl; /* NULL unless it is taken */
	unsigned int number;
};

int slot_take(struct slot *slot, int netns);

/* Sends a request that changes something, and returns the kernel's verdict. */
int slot_change(const struct slot *slot, union netlink_request *request);

/* Removes all that bears the number of @slot or of a free one. */
void slot_sweep(const struct slot *slot, int netns);

static inline uint32_t slot_table(const struct slot *slot, unsigned int index)
{
	return OWN_ID_BASE | slot->number << 8 | index;
}

/* The next hop that stands for the annex. */
struct ip slot_gateway(const struct slot *slot, int family);

/* Where a container with no IPv6 address of its own is reached. */
struct ip slot_spare_address(const struct slot *slot);

/* The source of a connection that cannot have its client's. */
struct ip dummy_address(int family);
