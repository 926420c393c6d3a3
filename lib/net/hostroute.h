/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Which device of the host's a connection uses, and whether a seal could change its path. */

#include "net/decide.h"
#include "net/view.h"

/* @source is NULL or the address that the socket is bound to. */
int host_route_find(struct view *host, const struct endpoint *to, const struct ip *source,
		    struct host_route *ret);

/* Whether a socket that is sealed to @device still takes the path that an ordinary one would. */
bool host_route_holds(struct view *host, const struct endpoint *to, const struct ip *source,
		      int device);
