/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The TCP connections of this network namespace, as sock_diag(7) tells them. */

#include "base/address.h"
#include "util.h"

struct host_socket {
	uint64_t inode; /* first, for compare_inodes() */
	struct endpoint local, peer;
	const char *state;
	uint64_t bytes_sent, bytes_received;
	unsigned int rtt_us;
	bool is_listed; /* for the caller */
};

/* Start from all zeroes, and free @sockets afterwards. */
struct host_sockets {
	struct host_socket *sockets; /* those that a descriptor refers to, by inode */
	size_t count;
	uint8_t listens[(UINT16_MAX + 1) / 8]; /* a bit for each port */
};

int host_sockets_load(struct host_sockets *ret, struct b4ns_error *err);
struct host_socket *host_sockets_find(const struct host_sockets *all, uint64_t inode);
