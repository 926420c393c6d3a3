/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/view.h"

#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <linux/xfrm.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "base/socket.h"
#include "net/netns.h"

/* An overflow counts as a change of everything, so this need only hold an ordinary burst. */
#define NOTICES_SIZE 32768

static const struct {
	int protocol;
	uint32_t groups;
} subjects[] = {
	{ NETLINK_ROUTE,
	  NETLINK_GROUP(RTNLGRP_LINK) | NETLINK_GROUP(RTNLGRP_TC) | NETLINK_GROUP(RTNLGRP_NEXTHOP) |
		  NETLINK_GROUP(RTNLGRP_IPV4_IFADDR) | NETLINK_GROUP(RTNLGRP_IPV4_ROUTE) |
		  NETLINK_GROUP(RTNLGRP_IPV4_RULE) | NETLINK_GROUP(RTNLGRP_IPV4_NETCONF) |
		  NETLINK_GROUP(RTNLGRP_IPV6_IFADDR) | NETLINK_GROUP(RTNLGRP_IPV6_ROUTE) |
		  NETLINK_GROUP(RTNLGRP_IPV6_RULE) | NETLINK_GROUP(RTNLGRP_IPV6_NETCONF) },
	{ NETLINK_NETFILTER, NETLINK_GROUP(NFNLGRP_NFTABLES) },
	{ NETLINK_XFRM, NETLINK_GROUP(XFRMNLGRP_POLICY) | NETLINK_GROUP(XFRMNLGRP_EXPIRE) },
};

static int subscribe(struct notices *notices, uint32_t groups, int epoll)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = notices };

	if (notices->fd == -EPROTONOSUPPORT)
		return 0;
	socket_set(notices->fd, SOL_SOCKET, SO_RCVBUF, NOTICES_SIZE);
	return netlink_join(notices->fd, groups)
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
	if (netns >= 0)
		netlink_ignore_own_changes(view->notices[0].fd);
	view->cookie = socket_cookie(orders[0].fd, SO_NETNS_COOKIE);
	r = r ?: netlink_join(orders[0].fd, 0);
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
	view->netns = -1;
	legacy_init(&view->legacy);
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
	route_summary_clear(&view->routes);
	ruleset_clear(&view->ruleset);
	ruleset_clear(&view->legacy_rules);
	legacy_clear(&view->legacy);
	fd_drop(&view->netns);
	free(view->ways);
	free(view);
}

/* Engines add and remove a device for each container, and it has no address. */
static bool notice_matters(const struct view *view, const struct nlmsghdr *message)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);

	switch (message->nlmsg_type) {
	case RTM_NEWROUTE:
	case RTM_DELROUTE:
		return route_notice_matters(message);
	/* A device that goes down takes its IPv4 routes along, with no notice of theirs. */
	case RTM_NEWLINK:
	case RTM_DELLINK:
		return devices_address_on(&view->devices, link->ifi_index, AF_UNSPEC);
	/* An address comes and goes with routes. */
	case RTM_NEWADDR:
	case RTM_DELADDR:
	case RTM_NEWNETCONF:
	case RTM_DELNETCONF:
	case RTM_NEWQDISC:
	case RTM_DELQDISC:
		return false;
	default:
		return true;
	}
}

/* @view is NULL if each message matters. */
static bool discard_pending(int fd, const struct view *view)
{
	union netlink_request start = { 0 };
	bool matters = false;

	/* Bounded, since the container may be making changes as fast as we read. */
	for (int i = 0; i < 1000; i++) {
		int r = checked(recv(fd, &start, sizeof(start), 0));

		if (r < 0 && r != -ENOBUFS)
			break;
		start.header.nlmsg_len = MIN(start.header.nlmsg_len, sizeof(start));
		matters = matters || r < 0 || !view || notice_matters(view, &start.header);
	}
	return matters;
}

bool view_drain(struct notices *notices)
{
	struct view *view = notices->view;

	view->stale = true;
	return discard_pending(notices->fd, notices == view->notices ? view : NULL);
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

	view->rules_error = r == -E2BIG || r == -EINTR ? r : 0;
	return view->rules_error ? 0 : r;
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
	bool is_host = view->netns < 0;
	int r;

	if (!view->stale && (!view->ruleset.expiry || time_now() < view->ruleset.expiry))
		return 0;
	view->stale = true;
	r = devices_load(&view->devices, view->rtnl, !is_host);
	if (r < 0) {
		discard_pending(mnl_socket_get_fd(view->rtnl), NULL);
		return r;
	}
	prune_ways(view);
	r = route_summarize(view->rtnl, !is_host, &view->routes);
	if (!is_host)
		r = r ?: load_filters(view);
	view->stale = r < 0;
	view->readings++;
	return r;
}

int view_load_legacy(struct view *view, uint64_t epoch)
{
	int r;

	if (view->legacy_epoch == epoch)
		return 0;
	ruleset_clear(&view->legacy_rules);
	r = legacy_load(&view->legacy, view->netns, &view->legacy_rules);
	if (r < 0)
		ruleset_clear(&view->legacy_rules);
	view->legacy_epoch = r < 0 ? 0 : epoch;
	return r;
}

enum passage view_judge(const struct view *view, struct transit transit)
{
	int family = ip_family(&transit.to.ip);
	const struct device_address *address =
		transit.out ? devices_address_on(&view->devices, transit.out->index, family) : NULL;
	enum passage passage, legacy = PASSAGE_OPEN;

	if (view->rules_error || view->has_ipsec)
		return PASSAGE_UNSURE;
	transit.routes = &view->routes;
	transit.disguise = address ? address->prefix.ip : transit.from.ip;
	passage = ruleset_judge(&view->ruleset, &transit);
	/* A new connection is refused for any rule of that kind, by the question that each one asks. */
	if (transit.established)
		legacy = ruleset_judge(&view->legacy_rules, &transit);
	return MIN(passage, legacy) < PASSAGE_OPEN ? MIN(passage, legacy) : MAX(passage, legacy);
}
