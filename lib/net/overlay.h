/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A pod's node is the namespace at the other end of its veth. These say whether the node would pass
 * a connection, untouched, between the pod and its overlay. Each takes in every earlier change.
 */

#include "net/network.h"

/* From the pod in @view, which would use the address *@client, to another node's @server. */
enum b4ns_reason overlay_judge_departure(struct network *network, struct view *view,
					 const struct endpoint *server, struct ip *client);

/* From another node's @client to the container's own @server. */
enum b4ns_reason overlay_judge_arrival(struct network *network, const struct endpoint *client,
				       const struct endpoint *server);
