/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/view.h"

#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <linux/xfrm.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "net/netns.h"
#include "socket/socket.h"

#define GROUP(number) (1U << ((number)-1))

static const struct {
	int protocol;
	uint32_t groups;
} subjects[] = {
	{ NETLINK_ROUTE, GROUP(RTNLGRP_LINK) | GROUP(RTNLGRP_TC) | GROUP(RTNLGRP_NEXTHOP) |
				 GROUP(RTNLGRP_IPV4_IFADDR) | GROUP(RTNLGRP_IPV4_ROUTE) |
				 GROUP(RTNLGRP_IPV4_RULE) | GROUP(RTNLGRP_IPV4_NETCONF) |
				 GROUP(RTNLGRP_IPV6_IFADDR) | GROUP(RTNLGRP_IPV6_ROUTE) |
				 GROUP(RTNLGRP_IPV6_RULE) | GROUP(RTNLGRP_IPV6_NETCONF) },
	{ NETLINK_NETFILTER, GROUP(NFNLGRP_NFTABLES) },
	{ NETLINK_XFRM, GROUP(XFRMNLGRP_POLICY) | GROUP(XFRMNLGRP_EXPIRE) },
};

static int join(int fd, uint32_t groups)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = groups };

	return fd < 0 ? fd : checked(bind(fd, (struct sockaddr *)&address, sizeof(address)));
}

static int subscribe(struct notices *notices, uint32_t groups, int epoll)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = notices };

	if (notices->fd == -EPROTONOSUPPORT)
		return 0;
	/* One notice says as much as a thousand, and an overflow counts as one. */
	socket_set(notices->fd, SOL_SOCKET, SO_RCVBUF, 0);
	return join(notices->fd, groups)
		       ?: checked(epoll_ctl(epoll, EPOLL_CTL_ADD, notices->fd, &event));
}

static int open_sockets(struct view *view, int netns, int epoll)
{
	size_t count = netns < 0 ? 1 : ARRAY_SIZE(subjects);
	struct netns_order orders[1 + ARRAY_SIZE(subjects)];
	int r;

	for (size_t i = 0; i <= count; i++)
		orders[i] = (struct netns_order){ AF_NETLINK, SOCK_RAW,
						  i ? subjects[i - 1].protocol : NETLINK_ROUTE };
	r = netns_open(netns, orders, 1 + count);
	for (size_t i = 0; i < count; i++) {
		view->notices[i].fd = orders[1 + i].fd;
		r = r ?: subscribe(&view->notices[i], subjects[i].groups, epoll);
	}
	view->cookie = socket_cookie(orders[0].fd, SO_NETNS_COOKIE);
	r = r ?: join(orders[0].fd, 0);
	r = r ?: netlink_adopt(&orders[0].fd, &view->rtnl);
	fd_drop(&orders[0].fd);
	return r;
}

int view_new(int *netns, int epoll, struct view **ret)
{
	struct view *view = calloc(1, sizeof(*view));
	struct stat info;
	int r;

	if (!view)
		return -ENOMEM;
	view->netns = view->legacy.families[0].fd = view->legacy.families[1].fd = -1;
	view->stale = true;
	for (size_t i = 0; i < ARRAY_SIZE(view->notices); i++)
		view->notices[i] = (struct notices){ view, -1 };
	r = open_sockets(view, *netns, epoll);
	if (r < 0) {
		view_free(view);
		return r;
	}
	view->inode = fstat(*netns, &info) == 0 ? info.st_ino : 0;
	view->netns = fd_take(netns);
	*ret = view;
	return 0;
}

void view_free(struct view *view)
{
	list_remove(&view->link);
	for (size_t i = 0; i < ARRAY_SIZE(view->notices); i++)
		fd_drop(&view->notices[i].fd);
	netlink_close(&view->rtnl);
	devices_clear(&view->devices);
	ruleset_clear(&view->ruleset);
	legacy_clear(&view->legacy);
	fd_drop(&view->netns);
	free(view->ways);
	free(view);
}

static void discard_pending(int fd)
{
	/* Bounded, since the container may be making changes as fast as we read. */
	for (int i = 0; i < 1000 && (recv(fd, NULL, 0, 0) >= 0 || errno == ENOBUFS); i++)
		continue;
}

void view_drain(struct notices *notices)
{
	discard_pending(notices->fd);
	notices->view->stale = true;
}

static int on_ipsec_policy(const struct nlmsghdr *message, void *userdata)
{
	*(bool *)userdata = true;
	return 0;
}

static int on_ipsec_defaults(const struct nlmsghdr *message, void *userdata)
{
	const struct xfrm_userpolicy_default *actions = mnl_nlmsg_get_payload(message);

	*(bool *)userdata |= actions->in == XFRM_USERPOLICY_BLOCK ||
			     actions->fwd == XFRM_USERPOLICY_BLOCK ||
			     actions->out == XFRM_USERPOLICY_BLOCK;
	return 0;
}

/* The action for packets that match no policy is not among the policies. */
static int find_ipsec(struct mnl_socket *xfrm, bool *ret)
{
	union netlink_request policies, defaults;

	netlink_begin(&policies, XFRM_MSG_GETPOLICY, NLM_F_DUMP, 0);
	netlink_begin(&defaults, XFRM_MSG_GETDEFAULT, 0, sizeof(struct xfrm_userpolicy_default));
	return netlink_ask(xfrm, &policies, on_ipsec_policy, ret)
		       ?: netlink_ask(xfrm, &defaults, on_ipsec_defaults, ret);
}

static int load_filters(struct view *view)
{
	struct netns_order orders[] = { { AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER },
					{ AF_NETLINK, SOCK_RAW, NETLINK_XFRM } };
	int r = netns_open(view->netns, orders, ARRAY_SIZE(orders));
	scoped_netlink netfilter = NULL;
	scoped_netlink xfrm = NULL;

	view->has_ipsec = false;
	if (r == 0 && orders[1].fd != -EPROTONOSUPPORT)
		r = netlink_adopt(&orders[1].fd, &xfrm) ?: find_ipsec(xfrm, &view->has_ipsec);
	if (r == 0 && orders[0].fd != -EPROTONOSUPPORT)
		r = netlink_adopt(&orders[0].fd, &netfilter)
			    ?: ruleset_load(&view->ruleset, netfilter);
	fd_drop(&orders[0].fd);
	fd_drop(&orders[1].fd);

	/* Too many rules, or a change under way, of which a notice will follow. */
	view->unreadable_rules = r == -E2BIG || r == -EINTR;
	return view->unreadable_rules ? 0 : r;
}

/* What was found behind a device holds while the device runs. What was not may have come since. */
static void prune_ways(struct view *view)
{
	size_t kept = 0;

	for (size_t i = 0; i < view->n_ways; i++) {
		const struct device *device = devices_find(&view->devices, view->ways[i].device);

		if (device && device->running && view->ways[i].leads == LEADS_TO_STACK)
			view->ways[kept++] = view->ways[i];
	}
	view->n_ways = kept;
}

int view_refresh(struct view *view)
{
	int rtnl = mnl_socket_get_fd(view->rtnl), r;
	bool is_host = view->netns < 0;

	if (!view->stale)
		return 0;
	r = devices_load(&view->devices, rtnl, !is_host);
	if (r < 0) {
		discard_pending(rtnl);
		return r;
	}
	prune_ways(view);
	if (!is_host)
		r = route_summarize(view->rtnl, &view->routes) ?: load_filters(view);
	view->stale = r < 0;
	return r;
}
