/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/network.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "api/container.h"
#include "base/proc.h"
#include "socket/socket.h"

#define NESTED_MAX 128

/* Routes tend to change by the dozen. */
#define SETTLE_TIME (20 * MSEC)

/* The kernel queues a notice before the call that makes the change returns. */
static void take_notices(struct network *network)
{
	struct epoll_event events[16];
	int count;

	do {
		count = epoll_wait(network->notices, events, ARRAY_SIZE(events), 0);
		for (int i = 0; i < count; i++)
			view_drain(events[i].data.ptr);
		network->generation += count > 0;
	} while (count == ARRAY_SIZE(events));
}

static void share_addresses(struct b4ns_container *container)
{
	bool changed = false;

	for (int i = 0; i < 2; i++) {
		int family = i ? AF_INET6 : AF_INET;
		const struct device_address *first =
			devices_first_address(&container->network.own->devices, family, false);
		struct ip ip = first ? first->prefix.ip : ip_any(family);
		scoped_lock(&container->lock);

		changed |= !ip_equal(&container->address[i], &ip);
		container->address[i] = ip;
	}
	if (changed)
		report_change(container);
}

int network_refresh(struct b4ns_container *container, struct view *view)
{
	bool was_stale;
	int r;

	take_notices(&container->network);
	was_stale = view->stale;
	view->used = true;
	r = view_refresh(view);
	if (r == 0 && was_stale && view == container->network.own)
		share_addresses(container);
	return r;
}

/* The address is needed even if the container never makes a call: UDP is relayed to it. */
static void on_changed(struct watch *watch, uint32_t events)
{
	struct b4ns_container *container =
		container_of(watch, struct b4ns_container, network.changed);

	timer_start(&container->loop, &container->network.settle, SETTLE_TIME);
}

static void on_settled(struct timer *timer)
{
	struct b4ns_container *container =
		container_of(timer, struct b4ns_container, network.settle);
	struct network *network = &container->network;

	if (!network->own) {
		network_attach(container, network->pid, fd_take(&network->pending));
		return;
	}
	if (network_refresh(container, network->own) < 0)
		timer_start(&container->loop, timer, SEC);
	loop_modify(&container->loop, network->own->notices[0].fd, EPOLLIN | EPOLLONESHOT,
		    &network->changed);
}

void network_init(struct network *network)
{
	network->notices = network->pending = -1;
	network->generation = 1;
	network->changed.ready = on_changed;
	network->settle.expired = on_settled;
	list_init(&network->views);
}

static void drop_view(struct network *network, struct view *view)
{
	list_for_each(struct view, other, &network->views, link)
		for (size_t i = other->n_ways; i > 0; i--)
			if (other->ways[i - 1].parent == view)
				other->ways[i - 1] = other->ways[--other->n_ways];
	view_free(view);
	network->generation++;
}

static void drop_spares(struct network *network)
{
	for (size_t i = 0; i < 4; i++)
		spares_clear(&network->spares[i / 2][i % 2]);
}

void network_tidy(struct b4ns_container *container)
{
	struct network *network = &container->network;

	drop_spares(network);
	/* Our sockets in a pod's namespace would keep it alive. */
	list_for_each(struct view, view, &network->views, link) {
		if (!view->nested)
			continue;
		if (view->used) {
			view->used = false;
			container_tidy_later(container);
		} else {
			drop_view(network, view);
		}
	}
}

void network_clear(struct b4ns_container *container)
{
	struct network *network = &container->network;

	drop_spares(network);
	list_for_each(struct view, view, &network->views, link)
		view_free(view);
	fd_drop(&network->notices);
	fd_drop(&network->pending);
	free(network->answers);
}

int network_add_view(struct b4ns_container *container, int *netns, struct view **ret)
{
	int r = view_new(netns, container->network.notices, ret);

	if (r == 0)
		list_append(&container->network.views, &(*ret)->link);
	return r;
}

static int open_views(struct b4ns_container *container)
{
	struct network *network = &container->network;
	int ours = -1, r = 0;

	if (network->notices < 0)
		r = network->notices = checked(epoll_create1(EPOLL_CLOEXEC));
	if (r >= 0 && !network->host)
		r = network_add_view(container, &ours, &network->host);
	if (r < 0)
		return r;
	if (network->is_host) {
		fd_drop(&network->pending);
		network->own = network->host;
		return 0;
	}
	r = network_add_view(container, &network->pending, &network->own);
	if (r < 0)
		return r;
	loop_add(&container->loop, network->own->notices[0].fd, EPOLLIN | EPOLLONESHOT,
		 &network->changed);
	if (network_refresh(container, network->own) < 0)
		timer_start(&container->loop, &network->settle, SEC);
	inbound_sync(container);
	return 0;
}

void network_attach(struct b4ns_container *container, pid_t pid, int netns)
{
	struct network *network = &container->network;
	struct stat info;
	int r;

	fd_drop(&network->pending);
	network->pid = pid;
	network->pending = netns < 0 ? proc_open("%d/ns/net", pid) : netns;
	/* A runtime's process is undumpable until it has become the program. */
	if (network->pending == -EACCES || is_shortage(network->pending))
		timer_start(&container->loop, &network->settle, 10 * SETTLE_TIME);
	if (network->own || fstat(network->pending, &info) < 0)
		return;
	network->is_host = info.st_ino == proc_inode("thread-self/ns/net");
	r = open_views(container);
	if (is_shortage(r)) {
		timer_start(&container->loop, &network->settle, SEC);
	} else if (r < 0) {
		network->denied = true;
		errno = -r;
		report(container, LOG_WARNING,
		       "nothing is accelerated: cannot enter the container's network namespace: %m");
	}
}

/* The caller may be in a sandbox within the container, so its eldest filtered ancestor counts. */
void network_attach_by_caller(struct b4ns_container *container, pid_t tid)
{
	struct network *network = &container->network;
	unsigned long long parent, filtered;
	ino_t host, netns;

	if (network->denied)
		return;
	if (network->pending >= 0) {
		network_attach(container, network->pid, fd_take(&network->pending));
		return;
	}
	host = proc_inode("thread-self/ns/net");
	while (proc_status(tid, "PPid:", 10, &parent) &&
	       proc_status(parent, "Seccomp:", 10, &filtered) && filtered &&
	       (netns = proc_inode("%llu/ns/net", parent)) && netns != host)
		tid = parent;
	network_attach(container, tid, -1);
}

/* Takes @opened. */
static enum b4ns_reason view_of_nested(struct b4ns_container *container, int opened,
				       struct view **ret)
{
	scoped_fd netns = opened;
	size_t count = 0;
	struct stat info;
	int r;

	if (netns < 0 || fstat(netns, &info) < 0)
		return reason_of_error(netns);
	list_for_each(struct view, view, &container->network.views, link) {
		if (view->inode == info.st_ino) {
			*ret = view;
			return B4NS_REASON_NONE;
		}
		count++;
	}
	if (!(container->settings.flags & B4NS_CONTAINER_NESTED))
		return B4NS_REASON_OTHER_NAMESPACE;
	r = count < NESTED_MAX ? network_add_view(container, &netns, ret) : -EMFILE;
	if (r < 0)
		return reason_of_error(r);
	(*ret)->nested = true;
	container_tidy_later(container);
	return B4NS_REASON_NONE;
}

static enum b4ns_reason readiness(const struct network *network)
{
	if (!network->own)
		return network->denied ? B4NS_REASON_NO_ACCESS : B4NS_REASON_RESOURCES;
	return network->is_host ? B4NS_REASON_HOST_NETWORK : B4NS_REASON_NONE;
}

enum b4ns_reason network_view_of_socket(struct b4ns_container *container, int fd, uint64_t cookie,
					struct view **ret)
{
	struct network *network = &container->network;
	enum b4ns_reason reason = readiness(network);

	*ret = network->own;
	if (reason || cookie == network->own->cookie)
		return reason;
	if (!(container->settings.flags & B4NS_CONTAINER_NESTED) || cookie == network->host->cookie)
		return B4NS_REASON_OTHER_NAMESPACE;
	list_for_each(struct view, view, &network->views, link) {
		*ret = view;
		if (view->cookie == cookie)
			return B4NS_REASON_NONE;
	}
	return view_of_nested(container, checked(ioctl(fd, SIOCGSKNS)), ret);
}

enum b4ns_reason network_view_of_task(struct b4ns_container *container, pid_t tid,
				      struct view **ret)
{
	return readiness(&container->network)
		       ?: view_of_nested(container, proc_open("%d/ns/net", tid), ret);
}

const struct device_address *network_own_address(struct b4ns_container *container, int family,
						 bool link_local)
{
	struct view *own = container->network.own;

	if (readiness(&container->network) || network_refresh(container, own) < 0)
		return NULL;
	return devices_first_address(&own->devices, family, link_local);
}

const struct device_address *network_host_address(struct b4ns_container *container, int family)
{
	struct route_query query = { .to.ip = network_far_away(family) };
	struct view *host = container->network.host;
	struct route route;

	if (!host || network_refresh(container, host) < 0 ||
	    route_look_up(host->rtnl, &query, &route) < 0)
		return NULL;
	return devices_find_address(&host->devices, &route.source)
		       ?: devices_first_address(&host->devices, family, false);
}

int network_socket(struct b4ns_container *container, struct view *view, int family, int type)
{
	struct network *network = &container->network;
	struct spares single = { 0 };

	container_tidy_later(container);
	return spares_take(view == network->own
				   ? &network->spares[family_index(family)][type == SOCK_DGRAM]
				   : &single,
			   view->netns, family, type);
}

void network_recycle(struct b4ns_container *container, int *fd, int family)
{
	struct spares *spares = &container->network.spares[family_index(family)][0];

	if (spares->count < SPARES_MAX && socket_dissolve(*fd) == 0)
		spares->fds[spares->count++] = fd_take(fd);
	socket_abort(fd);
	container_tidy_later(container);
}
