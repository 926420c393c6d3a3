/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The addresses of a network namespace that the engine's user namespace owns. */

#include "base/address.h"

#define ADDRESSES_MAX 64

struct addresses {
	size_t count;
	struct ip ips[ADDRESSES_MAX];
};

/* The routable ones of the caller's namespace, IPv4 first. */
void own_addresses(struct addresses *ret);

/* The same.  With a negative @netns, or one that is closed to us, there are none. */
void netns_addresses(int netns, struct addresses *ret);

bool addresses_include(const struct addresses *addresses, const struct ip *ip);

/* Whether @netns has addresses, and each is one of the caller's too, as pasta arranges it. */
bool netns_mirrors_ours(int netns);
