/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The process that the user started becomes the command, so its exit status, signals and terminal
 * need no passing on.  A detached server stays on the host, and ends with the command's last
 * process.  They take turns on a socket pair:
 *
 *	command				server
 *					claims the ports
 *	makes its namespaces	--->	starts slirp4netns or pasta
 *	sets up DNS		<---
 *	installs the filter	--->	takes the listener
 *	execvp()		<---	serves it
 *
 * Whichever fails says why and closes its end.  Functions that take @err return a negative errno.
 */

#include "filter.h"

#define UPLINK "tap0"

/* A user-space network stack: the slow path. */
struct stack {
	const char *name;
	const char *resolver;  /* where it offers the host's DNS server */
	bool announces_ipv6;   /* its IPv6 address comes by router advertisement, a moment late */
	bool copies_addresses; /* the command gets the host's */
	const char *const *arguments;
	const char *ready_option;
	const char *outbound_options[2]; /* for IPv4 and IPv6 */
};

struct run {
	struct settings settings;
	char **redirects;
	size_t n_redirects;
	const struct stack *stack;
	unsigned int n_activated; /* sockets from descriptor 3 on */
	bool keep_id;
	bool verbose;
	pid_t pid;
	char **command;
};

static inline unsigned int run_filter_flags(const struct run *run)
{
	return filter_choose(&run->settings, run->n_redirects > 0, run->stack->copies_addresses);
}

/* The stack called @name or, for NULL, the first that is on PATH. */
int stack_find(const char *name, const struct stack **ret, struct b4ns_error *err);

/* Returns its process id, once it serves the command's namespace.  It ends with the caller. */
pid_t stack_start(const struct run *run, struct b4ns_error *err);

/* Moves the caller into new user, network and mount namespaces, as their root. */
int namespaces_enter(struct b4ns_error *err);

/* Makes them fit for use once the stack runs. */
int namespaces_finish(const struct run *run, struct b4ns_error *err);

/* The server's main function. */
int run_serve(const struct run *run, int sock);
