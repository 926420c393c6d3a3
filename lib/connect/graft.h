/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Redirects to the host's loopback or to a Unix socket. No socket that reaches those can be handed
 * over, so the program gets one of the container's, and we relay.
 */

#include "connect/outbound.h"

/* Returns a non-blocking socket that is connecting to the target. */
int graft_connect(const struct pick *pick);

/*
 * Returns a non-blocking socket, like @socket, that leads to *@upstream, which it takes. Without
 * @options it connects @socket itself, and returns a copy.
 */
int graft_attach(struct outbound *outbound, const struct snapshot *socket,
		 const struct options *options, int *upstream);
