/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* getsockname(2) and getpeername(2) show what a plain container would, and real clients. */

#include "caller/callers.h"
#include "relay/relay.h"

struct names {
	struct callers *callers;
	struct network *network;
	struct relay *relay;
};

int on_getsockname(struct names *names, struct request *request);
int on_getpeername(struct names *names, struct request *request);

/* mapped.c: an AF_INET socket that is shown as AF_INET6 also has that family's options. */
int on_getsockopt(struct names *names, struct request *request);
int mapped_setsockopt(struct names *names, struct request *request);
