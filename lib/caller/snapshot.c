/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/snapshot.h"

#include "base/proc.h"
#include "base/socket.h"
#include "caller/callers.h"
#include "socket/seal.h"

int snapshot_take(struct callers *callers, const struct request *request, struct snapshot *ret)
{
	*ret = (struct snapshot){ .fd = task_fetch(callers, request, request_fd(request)) };
	if (ret->fd < 0)
		return ret->fd == -EBADF ? -EAFNOSUPPORT : ret->fd;
	return snapshot_fill(callers, ret);
}

int snapshot_fill(struct callers *callers, struct snapshot *ret)
{
	ret->family = socket_local(ret->fd, &ret->local);
	if (ret->family < 0)
		return -EAFNOSUPPORT;
	ret->protocol = socket_get(ret->fd, SOL_SOCKET, SO_PROTOCOL);
	ret->netns = socket_cookie(ret->fd, SO_NETNS_COOKIE);
	if (ret->netns != callers->host->cookie || callers->network->is_host)
		return 0;
	/* The user can give a container host sockets too, as socket activation does. */
	ret->label = socket_label(callers, ret->fd);
	if (!ret->label.kind)
		ret->label = callers->inherited_label(callers, ret);
	/* What a direct listener has accepted has no mark at all once that listener has gone. */
	ret->is_ours = ret->label.kind || callers->is_direct || seal_device(ret->fd);
	return 0;
}

/* Only fdinfo shows whether the program's descriptor is close-on-exec. */
int snapshot_flags(struct callers *callers, const struct request *request,
		   struct snapshot *snapshot)
{
	unsigned long long flags, inode;
	struct fdinfo_file file;
	char text[128];
	int r;

	if (snapshot->inode)
		return snapshot->flags;
	file = fdinfo_take(&callers->fdinfo, request->tid, request_fd(request));
	r = fdinfo_read(&file, text, sizeof(text));
	fdinfo_keep(&callers->fdinfo, &file);
	callers_tidy_later(callers);
	if (r < 0)
		return r;
	if (!proc_field(text, "flags:", 8, &flags) || !proc_field(text, "ino:", 10, &inode))
		return -EBADF;
	snapshot->inode = inode;
	return snapshot->flags = flags & INT_MAX;
}

bool socket_was_closed(struct callers *callers, const struct request *request, uint64_t cookie)
{
	scoped_fd now = task_fetch(callers, request, request_fd(request));

	return now == -EBADF || (now >= 0 && socket_cookie(now, SO_COOKIE) != cookie);
}

bool snapshot_was_closed(struct callers *callers, const struct request *request,
			 const struct snapshot *snapshot)
{
	return socket_was_closed(callers, request, socket_cookie(snapshot->fd, SO_COOKIE));
}
