/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * What is sent from inside a namespace arrives on its loopback device, which most firewalls trust,
 * and passes its OUTPUT chain first. For rules to hold as they would under pasta, a client's packets
 * must arrive on the uplink, and the replies leave by it.
 *
 * The annex is an empty namespace of ours in which every address is local. Its one device is a macvlan
 * on the container's uplink, and so does not show in the container. Two filters on that uplink turn
 * each outgoing frame from or to the annex's hardware address into an incoming one, so none reaches
 * the wire. The kernel itself thus applies all rules: sets, rate limits and legacy iptables too.
 */

#include <net/ethernet.h>

#include "inlet/slots.h"

struct annex {
	int netns;	 /* -1 if there is none */
	struct slot own; /* a socket in it */
	int device;	 /* in it */
	int uplink;	 /* in the container */
	uint8_t address[ETH_ALEN];
	struct ip server[2]; /* by family: what it has a route to */
};

/* @slot is one in @netns, the container's. */
int annex_open(struct annex *annex, const struct slot *slot, int netns, int uplink);
void annex_close(struct annex *annex, const struct slot *slot);

/* Puts back what the container has removed. Fails if the uplink has gone. */
int annex_renew(struct annex *annex, const struct slot *slot);

/* Makes @server reachable from the annex, and the annex from the container in that family. */
int annex_lead_to(struct annex *annex, const struct slot *slot, const struct ip *server);

void annex_remove_filters(const struct slot *slot, int uplink);
