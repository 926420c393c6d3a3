/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Reading all of a socket's options would be half the cost of a switch. So the few that busy
 * programs set are always read, and the filter tells us when a container first sets another.
 */

#include "seccomp/request.h"
#include "socket/options.h"

struct callers;

int on_setsockopt(struct callers *callers, struct request *request);

/* The options of one of the caller's sockets. */
int caller_options(struct callers *callers, const struct request *request, int fd, int family,
		   enum socket_use use, struct options *ret);
