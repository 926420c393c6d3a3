/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The seal: a host socket is bound to a device before a container gets it. Undoing that takes
 * CAP_NET_RAW on the host, so whatever the program does, the socket never reaches the loopback.
 */

#include "base/address.h"

/* What was last read of the host's ephemeral ports. Start from all zeroes. */
struct ephemeral {
	int lowest;
	int64_t stale_at;
};

/* Seals an AF_INET socket, connected or not. */
int seal_apply(int fd, int device);

/*
 * Seals a new TCP socket. @source may be NULL. Returns -EADDRINUSE if an AF_INET6 socket finds no
 * free port.
 */
int seal_fresh(int fd, int family, int device, const struct ip *source,
	       struct ephemeral *ephemeral);

/* The device, or 0. */
int seal_device(int fd);
