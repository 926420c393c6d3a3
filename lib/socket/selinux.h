/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * SELinux gives a socket the context of its maker, for good. A confined container may use a socket
 * of ours but not connect it, and its port rules are checked against the socket's context. So each
 * socket that a program will connect or bind is made with the context of the one that it replaces.
 */

#include <stdbool.h>
#include <string.h>

/* A container's takes about 50 bytes. One that does not fit counts as refused. */
#define SELINUX_CONTEXT_MAX 256

/* All zeroes stands for our own, and for a host without SELinux. */
struct selinux_context {
	char text[SELINUX_CONTEXT_MAX];
	bool refused; /* it is not ours, and we cannot make a socket with it */
};

/* What the policy says of this process. */
struct selinux {
	struct selinux_context own; /* empty if no policy is loaded */
	bool may_choose;
};

/* @sample is a new socket of ours. */
void selinux_examine(struct selinux *ret, int sample);

/* The context for a replacement of @fd. Makes no system call on a host without SELinux. */
void selinux_read(const struct selinux *selinux, int fd, struct selinux_context *ret);

/*
 * Between these two calls, the sockets of this thread and of children that it starts get @context,
 * which must not be empty. The first returns what the second takes, or a negative errno.
 */
int selinux_begin(const struct selinux_context *context);
void selinux_end(int choice);

static inline bool selinux_is_ours(const struct selinux_context *context)
{
	return !context->text[0] && !context->refused;
}

static inline bool selinux_equal(const struct selinux_context *one,
				 const struct selinux_context *other)
{
	return one->refused == other->refused && strcmp(one->text, other->text) == 0;
}

/* As socket(2), for a close-on-exec one. Returns -EACCES if the policy forbids it. */
int selinux_socket(const struct selinux_context *context, int family, int type);
