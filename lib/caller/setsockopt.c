/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/setsockopt.h"

#include "caller/callers.h"
#include "caller/snapshot.h"

int on_setsockopt(struct callers *callers, struct request *request)
{
	struct option_reader *reader = &callers->options;
	int level = (int)request->args[1], name = (int)request->args[2], r;
	scoped_snapshot socket = { .fd = -1 };

	if (options_suspect(reader, level, name))
		return ANSWER_CONTINUE;
	/* Most such options are for other kinds of socket, and each costs every later switch. */
	r = snapshot_take(callers, request, &socket);
	if (r == 0 ? snapshot_is_stream(&socket) : r != -EAFNOSUPPORT)
		unlisted_add(&reader->unlisted, level, name);
	return ANSWER_CONTINUE;
}

int caller_options(struct callers *callers, const struct request *request, int fd, int family,
		   enum socket_use use, struct options *ret)
{
	bool all = !request->sees_options || callers->listeners->foreign ||
		   callers->journal->inherited > 0;

	/* An accepted socket has its context already. */
	if (use != USE_INHERITED)
		selinux_read(&callers->host->selinux, fd, &ret->context);
	return options_read(&callers->options, fd, family, use, all, ret);
}
