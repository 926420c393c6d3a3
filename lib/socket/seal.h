/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The seal: a host socket is bound to a device before a container gets it. Undoing that takes
 * CAP_NET_RAW on the host, so whatever the program does, the socket never reaches the loopback.
 */

#include "base/address.h"

/*
 * Whether the kernel lets an ordinary connect(2) pick the addresses and ports that a sealed socket
 * is using, as Linux 6.1 does. That resets the sealed one's connection. True also when in doubt.
 */
bool seal_is_overlooked(void);

/* What we know of the host's ephemeral ports. */
struct ephemeral {
	bool overlooks_seals; /* so every socket needs a port of its own, which connect(2) skips */
	int lowest;
	int64_t stale_at, exhausted_until;
};

/* Seals an AF_INET socket, connected or not. */
int seal_apply(int fd, int device);

/* Seals a new TCP socket. @source may be NULL. -EADDRINUSE says that ports have run out. */
int seal_fresh(int fd, int family, int device, const struct ip *source,
	       struct ephemeral *ephemeral);

/* The device, or 0. */
int seal_device(int fd);
