/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "base/util.h"
#include "socket/selinux.h"

/* What we know of the host's kernel and network namespace. It never changes. */
struct host {
	unsigned int features; /* enum b4ns_feature */
	bool overlooks_seals;
	uint64_t cookie; /* SO_NETNS_COOKIE */
	struct selinux selinux;
};

int host_examine(struct host *ret);
