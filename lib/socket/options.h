/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Carrying socket options from a program's socket to its replacement.
 *
 * No call lists the options that have been set, and reading one takes a call of its own. So a table
 * in options.c says for each option that we know how it is carried over, or that it cannot be. One
 * counts as set if it differs from a new host socket's, which also covers a container's own sysctls.
 * Only "suspected" options are read: the few that the filter lets pass unseen, and those that some
 * socket of the container has been seen with.
 */

#include "socket/selinux.h"
#include "socket/unlisted.h"

#define OPTIONS_MAX 96

enum socket_use {
	USE_TCP = 1 << 0,	/* a TCP socket that has not connected yet */
	USE_INHERITED = 1 << 1, /* a listener, for what its connections inherit */
};

struct option_value {
	_Alignas(int) uint8_t bytes[16];
	uint8_t size;
};

/* The options in which a socket differs from a new one of the host's. */
struct options {
	size_t count;
	struct option_change {
		uint8_t index;
		struct option_value value;
	} changes[OPTIONS_MAX];
	bool foreign;			/* it also has state that cannot be carried, */
	bool bound;			/* such as a device */
	struct selinux_context context; /* the replacement must be made with it */
};

/* Start from all zeroes. */
struct option_reader {
	struct option_baseline *baselines[2]; /* new host sockets, by family */
	bool suspected[OPTIONS_MAX];	      /* those that some socket may have */
	struct unlisted unlisted;
};

void option_reader_clear(struct option_reader *reader);

/* Says that an option may be set from now on. False if we cannot carry it over for TCP. */
bool options_suspect(struct option_reader *reader, int level, int name);
void options_suspect_each(struct option_reader *reader, bool (*may_be_set)(int level, int name));

/* Reads the suspected options, or @all. */
int options_read(struct option_reader *reader, int fd, int family, enum socket_use use, bool all,
		 struct options *ret);

/* Sets all that it can; an AF_INET socket does without IPv6 options. Returns the first error. */
int options_apply(const struct options *options, int fd, int family);

/* The value of an integer option whose default is 0. */
int options_get(const struct options *options, int level, int name);
