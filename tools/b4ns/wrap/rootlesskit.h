/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* One of the ports that RootlessKit holds on the host for Docker or nerdctl. */

#include "mappings.h"
#include "stand_in.h"

struct rootlesskit_port {
	struct forwarder forwarder;
	struct proxy_arguments proxy;
	struct json_object *spec; /* RootlessKit's entry, once it has been removed */
	int64_t added;		  /* the id under which we put it back, or 0 */
};

/* Makes @port, whose proxy is set, a forwarder that is FORWARDED. */
void rootlesskit_port_init(struct rootlesskit_port *port);

/* The engine knows only the id that it was given, so an entry that we put back is ours to remove. */
void rootlesskit_port_remove(struct rootlesskit_port *port);
