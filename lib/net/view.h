/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* What we know of one network namespace. The kernel's change notices say when to read it again. */

#include "base/list.h"
#include "net/legacy.h"
#include "net/nft/ruleset.h"
#include "net/route.h"
#include "net/stack.h"

/* Where a device leads. */
struct way_out {
	int device;
	enum {
		LEADS_NOWHERE,
		LEADS_TO_STACK,
		LEADS_TO_NAMESPACE
	} leads;
	struct stack stack;
	struct view *parent;
};

struct view {
	struct list link;
	int netns; /* -1 for the host, of which only routes, devices and addresses are read */
	ino_t inode;
	uint64_t cookie;
	bool nested, used;

	struct mnl_socket *rtnl;
	struct notices {
		struct view *view;
		int fd;
	} notices[3];
	bool stale;

	struct devices devices;
	struct route_summary routes;
	struct ruleset ruleset;
	bool unreadable_rules, has_ipsec;
	struct legacy legacy;
	struct way_out *ways;
	size_t n_ways;
};

/* Takes *@netns on success. Each notice makes @epoll ready, with a struct notices as its data. */
int view_new(int *netns, int epoll, struct view **ret);
void view_free(struct view *view);

void view_drain(struct notices *notices);

/* Reads the namespace again if it has changed. */
int view_refresh(struct view *view);
