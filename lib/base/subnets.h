/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "base/address.h"

#define SUBNETS_MAX 4096

/* A set of prefixes. Start from all zeroes. */
struct subnets {
	struct prefix *prefixes; /* sorted; none lies within another */
	size_t count;
};

/* @text is separated by commas or white space. On failure nothing is added. */
int subnets_add(struct subnets *subnets, const char *text, struct b4ns_error *err);
int subnets_copy(struct subnets *to, const struct subnets *from);
bool subnets_contain(const struct subnets *subnets, const struct ip *ip);
void subnets_clear(struct subnets *subnets);
