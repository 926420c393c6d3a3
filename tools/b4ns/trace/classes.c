/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "classes.h"

#include <stdio.h>
#include <string.h>

static const struct {
	const char *name, *calls;
} classes[CLASS_COUNT] = {
	[CLASS_CREATION] = { "creation", "socket socketpair" },
	[CLASS_CONFIGURATION] = { "configuration", "setsockopt fcntl fcntl64 ioctl" },
	[CLASS_CONNECTION] = { "connection", "connect bind listen accept accept4" },
	[CLASS_STATUS] = { "status", "getsockopt getsockname getpeername" },
	[CLASS_DERIVATION] = { "derivation", "dup dup2 dup3 fork vfork clone clone3 pidfd_getfd" },
	[CLASS_COMMUNICATION] = { "communication",
				  "read readv recv recvfrom recvmsg recvmmsg recvmmsg_time64 "
				  "write writev send sendto sendmsg sendmmsg sendfile sendfile64 "
				  "splice poll ppoll ppoll_time64 select _newselect pselect6 "
				  "pselect6_time64 epoll_ctl" },
	[CLASS_CLOSE] = { "close", "close close_range shutdown" },
};

/* These change which descriptors or which network a process has. */
#define OTHER_CALLS "execve execveat unshare setns"

const char *class_name(enum call_class kind)
{
	return classes[kind].name;
}

bool call_duplicates(const struct call *call)
{
	return !strncmp(call->name, "dup", 3) ||
	       (!strncmp(call->name, "fcntl", 5) && !strncmp(call_argument(call, 1), "F_DUPFD", 7));
}

enum call_class class_of(const struct call *call)
{
	enum call_class kind = 0;

	if (call_duplicates(call))
		return CLASS_DERIVATION;
	while (kind < CLASS_COUNT && !has_word(classes[kind].calls, call->name))
		kind++;
	return kind;
}

/* The question mark lets strace pass over a call that this architecture lacks. */
static void print_calls(FILE *out, const char *calls)
{
	for (size_t length; (length = next_word(&calls, " ")); calls += length)
		fprintf(out, "%s?%.*s", ftell(out) ? "," : "", (int)length, calls);
}

char *traced_calls(void)
{
	char *list = NULL;
	size_t size;
	FILE *out = open_memstream(&list, &size);

	if (!out)
		return NULL;
	print_calls(out, OTHER_CALLS);
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		print_calls(out, classes[i].calls);
	if (fclose(out) == 0)
		return list;
	free(list);
	return NULL;
}
