/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The syntax of -p. */

#include "base/address.h"

struct port_range {
	bool any_address;
	struct ip address;
	uint16_t host, container; /* the first of each; the host's is 0 if one is to be picked */
	unsigned int count;
	bool one_container_port;
	int protocol;
};

/* Start from all zeroes. */
struct spec {
	struct port_range *ranges;
	size_t count;
};

static inline void spec_drop(struct spec *spec)
{
	free(spec->ranges);
}

#define scoped_spec __attribute__((cleanup(spec_drop))) struct spec

int spec_parse(const char *text, struct spec *ret, struct b4ns_error *err);

int range_from_numbers(int protocol, const char *address, unsigned int host_port,
		       unsigned int container_port, struct port_range *ret, struct b4ns_error *err);

static inline const char *protocol_name(int protocol)
{
	return protocol == IPPROTO_UDP ? "udp" : "tcp";
}
