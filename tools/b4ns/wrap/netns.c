/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "netns.h"

#include <ifaddrs.h>
#include <sched.h>

void own_addresses(struct addresses *ret)
{
	struct ifaddrs *list;

	ret->count = 0;
	if (getifaddrs(&list) < 0)
		return;
	for (struct ifaddrs *at = list; at && ret->count < ADDRESSES_MAX; at = at->ifa_next) {
		int family = at->ifa_addr ? at->ifa_addr->sa_family : AF_UNSPEC;
		struct ip ip;

		if (family != AF_INET && family != AF_INET6)
			continue;
		ip = endpoint_from_sockaddr(at->ifa_addr).ip;
		if (ip_is_routable(&ip))
			ret->ips[ret->count++] = ip;
	}
	freeifaddrs(list);
}

struct visit {
	int netns;
	struct addresses *addresses;
};

static void *visit_namespace(void *argument)
{
	const struct visit *visit = argument;

	if (setns(visit->netns, CLONE_NEWNET) == 0)
		own_addresses(visit->addresses);
	return NULL;
}

/* There is no way back into the host's namespace, so a thread goes there and ends. */
void netns_addresses(int netns, struct addresses *ret)
{
	struct visit visit = { netns, ret };
	pthread_t thread;

	ret->count = 0;
	if (netns >= 0 && thread_start(&thread, visit_namespace, &visit) == 0)
		pthread_join(thread, NULL);
}

bool addresses_include(const struct addresses *addresses, const struct ip *ip)
{
	for (size_t i = 0; i < addresses->count; i++)
		if (ip_equal(&addresses->ips[i], ip))
			return true;
	return false;
}

bool netns_mirrors_ours(int netns)
{
	struct addresses theirs, ours;

	netns_addresses(netns, &theirs);
	own_addresses(&ours);
	for (size_t i = 0; i < theirs.count; i++)
		if (!addresses_include(&ours, &theirs.ips[i]))
			return false;
	return theirs.count > 0;
}
