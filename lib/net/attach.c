/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finding the container's network namespace and those within it, and opening a view of each. */

#include "net/network.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/proc.h"

#define NESTED_MAX 128

int network_add_view(struct network *network, int *netns, struct view **ret)
{
	int r = view_new(netns, network->notices, ret);

	if (r == 0)
		list_append(&network->views, &(*ret)->link);
	return r;
}

static int open_views(struct network *network)
{
	int ours = -1, r = 0;

	if (network->notices < 0)
		r = network->notices = checked(epoll_create1(EPOLL_CLOEXEC));
	if (r >= 0 && !network->host)
		r = network_add_view(network, &ours, &network->host);
	if (r < 0)
		return r;
	if (network->is_host) {
		fd_drop(&network->pending);
		network->own = network->host;
		return 0;
	}
	r = network_add_view(network, &network->pending, &network->own);
	if (r < 0)
		return r;
	loop_add(network->loop, network->notices, EPOLLIN | EPOLLONESHOT, &network->notified);
	if (network_refresh(network, network->own) < 0)
		timer_start(network->loop, &network->settle, SEC);
	network->attached(network);
	return 0;
}

void network_attach(struct network *network, pid_t pid, int netns)
{
	struct stat info;
	int r;

	fd_drop(&network->pending);
	network->pid = pid;
	network->pending = netns < 0 ? proc_open("%d/ns/net", pid) : netns;
	/* A runtime's process is undumpable until it has become the program. */
	if (network->pending == -EACCES || is_shortage(network->pending))
		timer_start(network->loop, &network->settle, 200 * MSEC);
	if (network->own)
		fd_drop(&network->pending);
	if (fstat(network->pending, &info) < 0)
		return;
	network->is_host = info.st_ino == proc_inode("thread-self/ns/net");
	r = open_views(network);
	if (is_shortage(r)) {
		timer_start(network->loop, &network->settle, SEC);
	} else if (r < 0) {
		network->denied = true;
		errno = -r;
		report(network->reporter, LOG_WARNING,
		       "nothing is accelerated: cannot enter the container's network namespace: %m");
	}
}

/* The caller may be in a sandbox within the container, so its eldest filtered ancestor counts. */
void network_attach_by_caller(struct network *network, pid_t tid)
{
	unsigned long long parent, filtered;
	ino_t host, netns;

	if (network->denied)
		return;
	if (network->pending >= 0) {
		network_attach(network, network->pid, fd_take(&network->pending));
		return;
	}
	host = proc_inode("thread-self/ns/net");
	while (proc_status(tid, "PPid:", 10, &parent) &&
	       proc_status(parent, "Seccomp:", 10, &filtered) && filtered &&
	       (netns = proc_inode("%llu/ns/net", parent)) && netns != host)
		tid = parent;
	network_attach(network, tid, -1);
}

/* Takes @opened. */
static enum b4ns_reason view_of_nested(struct network *network, int opened, struct view **ret)
{
	scoped_fd netns = opened;
	size_t count = 0;
	struct stat info;
	int r;

	if (netns < 0 || fstat(netns, &info) < 0)
		return reason_of_error(netns);
	list_for_each(struct view, view, &network->views, link) {
		if (view->inode == info.st_ino) {
			*ret = view;
			return B4NS_REASON_NONE;
		}
		count++;
	}
	if (!network->settings.nested)
		return B4NS_REASON_OTHER_NAMESPACE;
	r = count < NESTED_MAX ? network_add_view(network, &netns, ret) : -EMFILE;
	if (r < 0)
		return reason_of_error(r);
	(*ret)->nested = true;
	timer_start(network->loop, &network->tidy, SEC);
	return B4NS_REASON_NONE;
}

static enum b4ns_reason readiness(const struct network *network)
{
	if (!network->own)
		return network->denied ? B4NS_REASON_NO_ACCESS : B4NS_REASON_RESOURCES;
	return network->is_host ? B4NS_REASON_HOST_NETWORK : B4NS_REASON_NONE;
}

enum b4ns_reason network_view_of_socket(struct network *network, int fd, uint64_t cookie,
					struct view **ret)
{
	enum b4ns_reason reason = readiness(network);

	*ret = network->own;
	if (reason || cookie == network->own->cookie)
		return reason;
	if (!network->settings.nested || cookie == network->host->cookie)
		return B4NS_REASON_OTHER_NAMESPACE;
	list_for_each(struct view, view, &network->views, link) {
		*ret = view;
		if (view->cookie == cookie)
			return B4NS_REASON_NONE;
	}
	return view_of_nested(network, checked(ioctl(fd, SIOCGSKNS)), ret);
}

enum b4ns_reason network_view_of_task(struct network *network, pid_t tid, struct view **ret)
{
	return readiness(network) ?: view_of_nested(network, proc_open("%d/ns/net", tid), ret);
}
