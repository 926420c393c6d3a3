/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/devices.h"

#include <linux/if.h>
#include <linux/if_arp.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>

static enum device_kind kind_of(struct rtnl_link *link)
{
	const char *type = rtnl_link_get_type(link) ?: "";

	if (rtnl_link_get_flags(link) & IFF_LOOPBACK)
		return DEVICE_LOOPBACK;
	if (strcmp(type, "tun") == 0)
		return DEVICE_TAP;
	if (strcmp(type, "vxlan") == 0 || strcmp(type, "geneve") == 0 || strcmp(type, "ipip") == 0)
		return DEVICE_OVERLAY;
	return strcmp(type, "veth") == 0 ? DEVICE_VETH : DEVICE_OTHER;
}

static bool is_tunnel(struct rtnl_link *link)
{
	static const char *const with_ethernet[] = { "tun",    "vxlan",	    "geneve",
						     "gretap", "ip6gretap", "l2tpeth" };
	unsigned int hardware = rtnl_link_get_arptype(link);

	for (size_t i = 0; i < ARRAY_SIZE(with_ethernet); i++)
		if (strcmp(rtnl_link_get_type(link) ?: "", with_ethernet[i]) == 0)
			return true;
	return rtnl_link_get_flags(link) & IFF_POINTOPOINT ||
	       (hardware != ARPHRD_ETHER && hardware != ARPHRD_INFINIBAND);
}

static int add_device(struct devices *devices, struct nl_object *object)
{
	struct device *device = ARRAY_APPEND(devices->devices, devices->n_devices);
	struct rtnl_link *link = (struct rtnl_link *)object;
	int32_t peer_namespace = -1;

	if (!device)
		return -ENOMEM;
	rtnl_link_get_link_netnsid(link, &peer_namespace);
	device->index = rtnl_link_get_ifindex(link);
	device->master = rtnl_link_get_master(link);
	device->kind = kind_of(link);
	device->is_tunnel = is_tunnel(link);
	/* IFF_RUNNING follows up to a second later. */
	device->running = rtnl_link_get_flags(link) & IFF_LOWER_UP;
	device->peer = rtnl_link_get_link(link);
	device->peer_namespace = peer_namespace;
	snprintf(device->name, sizeof(device->name), "%s", rtnl_link_get_name(link) ?: "");
	return 0;
}

static int add_address(struct devices *devices, struct nl_object *object)
{
	struct rtnl_addr *entry = (struct rtnl_addr *)object;
	struct nl_addr *local = rtnl_addr_get_local(entry);
	unsigned int flags = rtnl_addr_get_flags(entry);
	int family = rtnl_addr_get_family(entry);
	struct device_address *address;

	if (!local || (family != AF_INET && family != AF_INET6) ||
	    nl_addr_get_len(local) != (family == AF_INET ? 4 : 16))
		return 0;
	address = ARRAY_APPEND(devices->addresses, devices->n_addresses);
	if (!address)
		return -ENOMEM;
	address->prefix.ip = ip_from_data(family, nl_addr_get_binary_addr(local));
	address->prefix.length = rtnl_addr_get_prefixlen(entry) + (family == AF_INET ? 96 : 0);
	address->device = rtnl_addr_get_ifindex(entry);
	address->usable = !(flags & IFA_F_TENTATIVE) || flags & IFA_F_OPTIMISTIC;
	return 0;
}

/* The kernel's own disciplines have no handle. */
static int on_queue(const struct nlmsghdr *message, void *userdata)
{
	const struct tcmsg *queue = mnl_nlmsg_get_payload(message);
	struct devices *devices = userdata;
	struct attributes a;

	attributes_of_message(&a, message, sizeof(*queue));
	if (!queue->tcm_handle || is_own_id(attribute_u32(a.of[TCA_EGRESS_BLOCK])))
		return 0;
	for (size_t i = 0; i < devices->n_devices; i++)
		if (devices->devices[i].index == queue->tcm_ifindex)
			devices->devices[i].shaped = true;
	return 0;
}

static int load_queues(struct devices *devices, struct mnl_socket *rtnl)
{
	union netlink_request request;
	int r;

	netlink_begin(&request, RTM_GETQDISC, NLM_F_DUMP, sizeof(struct tcmsg));
	r = netlink_ask(rtnl, &request, on_queue, devices);
	return r == -EOPNOTSUPP ? 0 : r;
}

static int link_cache(struct nl_sock *socket, struct nl_cache **ret)
{
	return rtnl_link_alloc_cache(socket, AF_UNSPEC, ret);
}

static int load(struct devices *devices, struct nl_sock *socket,
		int (*fetch)(struct nl_sock *, struct nl_cache **),
		int (*add)(struct devices *, struct nl_object *))
{
	struct nl_cache *cache = NULL;
	int r = fetch(socket, &cache);

	if (r < 0)
		return -ENOMEM;
	for (struct nl_object *object = nl_cache_get_first(cache); object && r == 0;
	     object = nl_cache_get_next(object))
		r = add(devices, object);
	nl_cache_free(cache);
	return r;
}

int devices_load(struct devices *devices, struct mnl_socket *rtnl, bool with_queues)
{
	struct nl_sock *socket = nl_socket_alloc();
	scoped_fd fd = fd_copy(mnl_socket_get_fd(rtnl));
	int r = -ENOMEM;

	devices_clear(devices);
	if (socket && fd >= 0 && nl_socket_set_fd(socket, NETLINK_ROUTE, fd) == 0) {
		fd_take(&fd);
		nl_socket_disable_auto_ack(socket);
		r = load(devices, socket, link_cache, add_device);
		r = r ?: load(devices, socket, rtnl_addr_alloc_cache, add_address);
		if (with_queues)
			r = r ?: load_queues(devices, rtnl);
	}
	nl_socket_free(socket);
	return r;
}

void devices_clear(struct devices *devices)
{
	free(devices->devices);
	free(devices->addresses);
	*devices = (struct devices){ 0 };
}

const struct device *devices_find(const struct devices *devices, int index)
{
	for (size_t i = 0; i < devices->n_devices; i++)
		if (devices->devices[i].index == index)
			return &devices->devices[i];
	return NULL;
}

const struct device_address *devices_find_address(const struct devices *devices,
						  const struct ip *ip)
{
	for (size_t i = 0; i < devices->n_addresses; i++)
		if (ip_equal(&devices->addresses[i].prefix.ip, ip))
			return &devices->addresses[i];
	return NULL;
}

bool devices_on_subnet(const struct devices *devices, const struct ip *ip, int device, bool other)
{
	for (size_t i = 0; i < devices->n_addresses; i++) {
		const struct device_address *address = &devices->addresses[i];
		const struct device *owner;

		if ((address->device != device) != other || !prefix_contains(&address->prefix, ip))
			continue;
		owner = devices_find(devices, address->device);
		if (!other || (owner && owner->running))
			return true;
	}
	return false;
}

const struct device_address *devices_address_on(const struct devices *devices, int device,
						int family)
{
	for (size_t i = 0; i < devices->n_addresses; i++) {
		const struct device_address *address = &devices->addresses[i];

		if (address->device == device && ip_is_routable(&address->prefix.ip) &&
		    (family == AF_UNSPEC || ip_family(&address->prefix.ip) == family))
			return address;
	}
	return NULL;
}

bool devices_have_several_ways_in(const struct devices *devices)
{
	size_t count = 0;

	for (size_t i = 0; i < devices->n_devices; i++) {
		const struct device *device = &devices->devices[i];

		count += device->running && !device->master && device->kind != DEVICE_LOOPBACK;
	}
	return count > 1;
}

const struct device_address *devices_first_address(const struct devices *devices, int family,
						   bool link_local)
{
	const struct device_address *best = NULL;

	for (size_t i = 0; i < devices->n_addresses; i++) {
		const struct device_address *address = &devices->addresses[i];
		const struct ip *ip = &address->prefix.ip;
		const struct device *owner;

		if (ip_family(ip) != family || !address->usable ||
		    (family == AF_INET6 && ip_is_link_local(ip) != link_local) ||
		    (best && best->device <= address->device))
			continue;
		owner = devices_find(devices, address->device);
		if (owner && owner->kind != DEVICE_LOOPBACK)
			best = address;
	}
	return best;
}
