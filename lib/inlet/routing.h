/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Adding routes, policy rules and an address to a namespace, and asking what its own ones say. */

#include <linux/rtnetlink.h>

#include "inlet/slots.h"

/* The container's routes or rules do not admit a client. No system call gives this error. */
#define KEPT_OUT (-EKEYREJECTED)

struct own_route {
	uint32_t table;
	struct ip to; /* one address, or the wildcard for all */
	int device;
	bool local;
	const struct ip *gateway, *source;
};

/* @type is RTM_NEWROUTE or RTM_DELROUTE. */
int own_route_put(const struct slot *slot, uint16_t type, const struct own_route *route);

/* Leads to @table what one port of the server's sends. */
struct own_rule {
	uint32_t priority, table;
	int protocol;
	uint16_t port;		/* for ICMP, a type of message */
	struct endpoint client; /* the wildcard for all of its family */
};

/* @type is RTM_NEWRULE or RTM_DELRULE. */
int own_rule_put(const struct slot *slot, uint16_t type, const struct own_rule *rule);
/* The first of two priorities. */
uint32_t own_rules_priority(const struct slot *slot);

int spare_address_put(const struct slot *slot, bool present);

/* As entries_judge(), but it always asks the kernel. */
int routing_judge(const struct slot *slot, const struct ip *client, const struct ip *server);
