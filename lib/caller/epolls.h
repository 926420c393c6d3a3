/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Carrying epoll registrations over to a socket's replacement. Programs such as nginx register a
 * socket before they connect it.
 */

#include "caller/epoll_thread.h"
#include "seccomp/request.h"

struct callers;

struct epolls {
	int64_t credit, credited_at; /* time that large epolls may still take */
	struct epoll_thread thread;
};

int on_epoll_create(struct callers *callers, struct request *request);

/* Whether the caller's epolls are so large that the slow path is the faster one for now. */
bool epolls_too_costly(struct callers *callers, const struct request *request);

/*
 * Registers @replacement wherever the socket with the inode @original is. If @optional, it fails
 * rather than re-arm a one-shot entry.
 */
int epolls_carry(struct callers *callers, const struct request *request, ino_t original,
		 int replacement, bool optional);
