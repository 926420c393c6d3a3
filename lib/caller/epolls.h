/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Carrying epoll registrations over to a socket's replacement. Programs such as nginx register a
 * socket before they connect it, and an entry belongs to the file: it would vanish with the swap.
 *
 * Nothing leads from a file to its entries. So we keep a list of each process's epolls, ask kcmp(2)
 * which of them has the socket, and read that one's fdinfo for the entry's events and data.
 */

#include "caller/epoll_thread.h"
#include "caller/fdinfo.h"
#include "caller/tasks.h"

struct epolls {
	int64_t credit, credited_at; /* time that large epolls may still take */
	struct epoll_thread thread;
};

/* The work for one socket. It has its own copy of what we know, since it can take long. */
struct epoll_move {
	struct callers *callers;
	const struct request *request;
	struct task *task;
	bool optional; /* fail rather than re-arm a one-shot entry */

	int *epolls;
	size_t n_epolls;
	unsigned int version;
	bool trusted, expired, settled;
	bool suspect; /* the last one took long */
	bool whole;   /* read every epoll to its end */
	struct fdinfo_file last_read;

	/* What has come of it. */
	bool done, renumbered;
	int64_t trusted_until; /* if the list has been made anew */
	int64_t cost;
};

int on_epoll_create(struct callers *callers, struct request *request);

/* Whether the caller's epolls are so large that the slow path is the faster one for now. */
bool epolls_too_costly(struct callers *callers, const struct request *request);

/* Fill in the first four members. Only the middle one of these does without the turn. */
void epoll_move_begin(struct epoll_move *move);
/* Registers @replacement wherever the socket with the inode @original is. */
int epoll_move_run(struct epoll_move *move, ino_t original, int replacement);
void epoll_move_end(struct epoll_move *move);
