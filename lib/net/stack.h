/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Finding the slirp4netns, pasta or RootlessKit behind a tap. Any program can make a tap, so a device
 * counts as a way out only if one of these serves it from the host's network namespace.
 */

#include "base/address.h"

#define STACK_SPECIAL_MAX 8

enum stack_kind {
	STACK_VOUCHED, /* by b4ns_container_set_uplink() */
	STACK_SLIRP,
	STACK_PASTA,
	STACK_GVISOR, /* gvisor-tap-vsock, within RootlessKit */
};

/* What its command line says of where connections go. */
struct stack {
	enum stack_kind kind;
	bool declines[2];    /* by family: it carries no TCP, or picks the device itself */
	struct ip source[2]; /* by family: the host address that it was told to use, if any */
	bool maps_gateway;   /* the gateway's address stands for the host */
	struct ip gateway;   /* for IPv4, if it has a subnet of its own */
	struct ip special[STACK_SPECIAL_MAX]; /* addresses that it translates */
	size_t n_special;
};

/* pasta, by contrast, gives the container the host's subnet and routes. */
static inline bool stack_has_own_subnet(const struct stack *stack)
{
	return stack->kind == STACK_SLIRP || stack->kind == STACK_GVISOR;
}

/* The namespace that it was told to serve: by a process, by a path, or neither. */
struct stack_target {
	pid_t pid;
	const char *path; /* within the arguments */
};

/*
 * @arguments is as in /proc/PID/cmdline, with a further NUL. An option that we do not know declines
 * all. Returns false for a RootlessKit that leaves the network to another program.
 */
bool stack_read_arguments(struct stack *ret, struct stack_target *target, enum stack_kind kind,
			  const char *arguments, size_t size);

/*
 * Offers each tap to @wanted, which takes *@netns if it likes and returns 1 to stop. @device is
 * NULL if only the namespace is known. Returns 1, 0 or a negative errno.
 */
typedef int (*stack_fn)(void *userdata, int *netns, const char *device, const struct stack *stack);
int stack_search(stack_fn wanted, void *userdata);
