/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Only the host's root can read its netfilter rules, and no route shows how replies come back. So
 * we try: a scout is a connection that never completes, so no server's accept(2) sees it.
 */

#include "base/address.h"

/* How long what we learn holds: the host's rules send us no notice. */
#define SCOUT_LIFE (250 * MSEC)

struct errand {
	struct endpoint to;
	struct ip source; /* the wildcard, or the address to send from */
	int device;	  /* the one that a sealed socket would get */
};

/* Returns a socket, to be ended with socket_abort(). */
int scout_send(const struct errand *errand, bool sealed);

/* Whether it has been accepted or refused. */
bool scout_is_answered(int fd);

/* Whether the host tracks connections, which NAT needs. Start from all zeroes. */
struct tracking {
	bool tracks[2]; /* by family */
	int64_t stale_at[2];
};

bool host_tracks_connections(struct tracking *tracking, int family);

/* Returns 1 if NAT leads the connection to a place on this machine that the seal would miss. */
int scout_finds_diversion(const struct errand *errand);
