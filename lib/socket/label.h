/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A socket that we hand to a program carries the name that the program is to see, if that differs.
 * The label is kept in the time stamps of the socket's inode, which the kernel never updates. It
 * thus lasts exactly as long as the socket, through dup, fork and a restart of the supervisor, and
 * needs no table. A program that changes a label deceives only itself.
 */

#include "base/address.h"

enum label_kind {
	LABEL_NONE,
	LABEL_LOCAL,	/* replaces the local address, and the port unless that is 0 */
	LABEL_REDIRECT, /* replaces the peer; the local address is the one that leads there */
	LABEL_VISITOR,	/* the same, but its port replaces the local one and not the peer's */
};

struct label {
	enum label_kind kind;
	int family; /* as the program knows the socket */
	struct endpoint endpoint;
	uint32_t notes; /* 31 bits for names/mapped.c */
};

#define LABEL_ADDRESSES_MAX 16384

/* What it takes to read a container's labels. It is part of the journal. */
struct label_key {
	uint64_t secret[3];
	uint32_t n_addresses;
	struct ip addresses[LABEL_ADDRESSES_MAX]; /* the IPv6 addresses that labels have named */
};

/* Only for sockets that we made or accepted. Also gives the inode's number, unless @inode is NULL. */
int label_write(struct label_key *key, int fd, const struct label *label, ino_t *inode);
struct label label_read(const struct label_key *key, int fd);
