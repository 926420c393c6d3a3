/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* A namespace's devices and addresses, read with libnl. */

#include "net/netlink.h"

#define DEVICE_NAME_SIZE 16

enum device_kind {
	DEVICE_OTHER,
	DEVICE_LOOPBACK,
	DEVICE_TAP,
	DEVICE_VETH,
	DEVICE_OVERLAY, /* a tunnel that does not encrypt, so skirting it bares nothing */
};

struct device {
	int index, master;
	enum device_kind kind;
	char name[DEVICE_NAME_SIZE];
	bool running;
	bool is_tunnel;		  /* its owner may delete it and make it anew */
	bool shaped;		  /* somebody has given it a queueing discipline */
	int peer, peer_namespace; /* of a veth; the latter is -1 for this one */
};

struct device_address {
	struct prefix prefix; /* with the host bits */
	int device;
	bool usable; /* not tentative */
};

/* Start from all zeroes. */
struct devices {
	struct device *devices;
	struct device_address *addresses;
	size_t n_devices, n_addresses;
};

/* @rtnl is a bound NETLINK_ROUTE socket. */
int devices_load(struct devices *devices, struct mnl_socket *rtnl, bool with_queues);
void devices_clear(struct devices *devices);

const struct device *devices_find(const struct devices *devices, int index);
const struct device_address *devices_find_address(const struct devices *devices,
						  const struct ip *ip);

/* Whether @ip is in the subnet of an address of @device, or of a running one other than it. */
bool devices_on_subnet(const struct devices *devices, const struct ip *ip, int device, bool other);

/* The first routable address of @device, or NULL. @family may be AF_UNSPEC. */
const struct device_address *devices_address_on(const struct devices *devices, int device,
						int family);

/* Whether a packet from outside has more than one device to come in by. */
bool devices_have_several_ways_in(const struct devices *devices);

/* The first address of the first device that has one, loopback aside. It may be NULL. */
const struct device_address *devices_first_address(const struct devices *devices, int family,
						   bool link_local);
