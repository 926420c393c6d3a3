/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The socket in a call's first argument, as it is now. Nothing is kept by pid and descriptor. */

#include "seccomp/request.h"
#include "socket/label.h"

struct callers;

struct snapshot {
	int fd; /* our copy */
	int family, protocol;
	struct endpoint local;
	uint64_t netns;
	bool is_ours; /* a host socket that we have handed out */
	struct label label;

	/* Filled in by snapshot_flags(). */
	int flags;
	ino_t inode;
};

static inline void snapshot_drop(struct snapshot *snapshot)
{
	fd_drop(&snapshot->fd);
}

#define scoped_snapshot __attribute__((cleanup(snapshot_drop))) struct snapshot

/* Fails with -EAFNOSUPPORT for what is no IP socket. Always fills in @ret->fd. */
int snapshot_take(struct callers *callers, const struct request *request, struct snapshot *ret);

/* While a call is parked, another thread can close its descriptor, and open something else there. */
bool socket_was_closed(struct callers *callers, const struct request *request, uint64_t cookie);
bool snapshot_was_closed(struct callers *callers, const struct request *request,
			 const struct snapshot *snapshot);

/* The flags of the file and descriptor, or a negative errno. */
int snapshot_flags(struct callers *callers, const struct request *request,
		   struct snapshot *snapshot);

/* The same for a socket that is in @ret->fd already. */
int snapshot_fill(struct callers *callers, struct snapshot *ret);

/* The family that the program knows the socket by. */
static inline int snapshot_family(const struct snapshot *snapshot)
{
	return snapshot->label.kind ? snapshot->label.family : snapshot->family;
}

/* Go's listeners are MPTCP sockets, which take plain TCP too. */
static inline bool snapshot_is_stream(const struct snapshot *snapshot)
{
	return snapshot->protocol == IPPROTO_TCP || snapshot->protocol == IPPROTO_MPTCP;
}

/* It has never been bound or connected. */
static inline bool snapshot_is_fresh(const struct snapshot *snapshot)
{
	return snapshot->local.port == 0 && ip_is_any(&snapshot->local.ip);
}
