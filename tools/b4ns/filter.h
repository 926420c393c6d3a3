/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "settings.h"

/*
 * The smallest filter that serves a container with these @settings, as enum b4ns_filter_flag.
 * @has_ports: its network namespace may have ports beyond those in @settings, or redirects
 * @has_host_address: its network gives it the host's own address, as pasta does
 */
static inline unsigned int filter_choose(const struct settings *settings, bool has_ports,
					 bool has_host_address)
{
	const unsigned int flags = B4NS_FILTER_KILLABLE | B4NS_FILTER_IP_ONLY;

	if (settings->flags & B4NS_CONTAINER_DIRECT)
		return flags | B4NS_FILTER_DIRECT;
	/* Every other flag brings ports, or networks with addresses of their own. */
	if (has_ports || settings->publish || settings->flags)
		return flags;
	return flags | B4NS_FILTER_NO_PORTS |
	       (has_host_address && !settings->outbound_address ? B4NS_FILTER_HOST_ADDRESS : 0);
}
