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
	int netns; /* -1 for the host, of which only policy rules, devices and addresses are read */
	ino_t inode;
	uint64_t cookie;
	bool nested, used;

	struct mnl_socket *rtnl;
	struct notices {
		struct view *view;
		int fd;
	} notices[3];
	bool stale;
	uint64_t readings; /* how often it has been read */

	struct devices devices;
	struct route_summary routes;
	struct ruleset ruleset;
	int rules_error; /* -E2BIG, or -EINTR during a change of which a notice will follow */
	bool has_ipsec;
	struct legacy legacy;
	struct ruleset legacy_rules; /* only after view_load_legacy() */
	uint64_t legacy_epoch;
	struct way_out *ways;
	size_t n_ways;
};

/* Takes *@netns on success. Each notice makes @epoll ready, with a struct notices as its data. */
int view_new(int *netns, int epoll, struct view **ret);
void view_free(struct view *view);

/* Returns whether the change can matter to a connection that is open. */
bool view_drain(struct notices *notices);

/* Reads the namespace again if it has changed. */
int view_refresh(struct view *view);

/* Reads the rules of legacy iptables, unless that was done with the same @epoch. */
int view_load_legacy(struct view *view, uint64_t epoch);

/* What the rules of both kinds do to a connection. This fills in its routes and disguise. */
enum passage view_judge(const struct view *view, struct transit transit);
