/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The container's ports that are published, and which of them are open on the host. */

#include "accept/inbound.h"

void inbound_init(struct inbound *inbound)
{
	inbound->by_port = MAP_OF(struct service, map_link, key);
	list_init(&inbound->services);
	listener_scan_init(inbound);
	announce_init(inbound);
	doorbells_init(&inbound->doorbells);
	waiters_init(&inbound->waiters);
}

struct service *service_find(struct inbound *inbound, uint16_t port, int protocol)
{
	return map_find(&inbound->by_port, &(struct service_key){ port, protocol });
}

struct service *service_get(struct inbound *inbound, uint16_t port, int protocol)
{
	struct service *service = service_find(inbound, port, protocol);

	if (service || !(service = calloc(1, sizeof(*service))))
		return service;
	service->inbound = inbound;
	service->key = (struct service_key){ port, protocol };
	list_init(&service->host_listeners);
	client_queues_init(&service->clients);
	service->holds = 1;
	if (map_add(&inbound->by_port, service) < 0) {
		free(service);
		return NULL;
	}
	list_append(&inbound->services, &service->link);
	return service;
}

void service_release(struct service **service)
{
	if (--(*service)->holds > 0)
		return;
	announce_last(*service);
	doorbells_forget(*service);
	free(*service);
}

void service_unpublish(struct service *service)
{
	list_for_each(struct host_listener, outer, &service->host_listeners, link)
		host_listener_free(outer);
	list_remove(&service->link);
	map_remove(&service->inbound->by_port, service);
	service_release(&service);
}

void inbound_clear(struct inbound *inbound)
{
	inbound->left = true;
	ports_leave(&inbound->owner);
	list_for_each(struct service, service, &inbound->services, link)
		service_unpublish(service);
	map_clear(&inbound->by_port, NULL);
	waiters_clear(&inbound->waiters);
	netlink_close(&inbound->diag);
	recent_options_clear(inbound);
}

/* Whether direct mode has given the program a host socket of the family with this index. */
static bool is_lent(const struct service *service, int index)
{
	list_for_each(struct host_listener, outer, &service->host_listeners, link)
		if (outer->loans > 0 && family_index(ip_family(&outer->port->host.ip)) == index)
			return true;
	return false;
}

/* A client could get from here to such a socket only under the host's address. */
static bool leads_to_lent_socket(const struct host_listener *outer)
{
	const struct service *service = outer->service;
	int index = family_index(ip_family(&outer->port->host.ip));

	if (!is_lent(service, index))
		return index == 1 && !service->listens[1] && is_lent(service, 0);
	if (outer->loans == 0)
		report(service->inbound->reporter, LOG_WARNING,
		       "%s stays closed until the server restarts: in direct mode it has a host "
		       "socket for another port",
		       endpoint_format(&outer->port->host).text);
	return true;
}

static bool should_be_open(const struct host_listener *outer)
{
	const struct service *service = outer->service;

	if (outer->port->protocol == IPPROTO_UDP)
		return true;
	if (leads_to_lent_socket(outer))
		return false;
	/* We cannot stop a service manager's socket from listening, so its clients need an answer. */
	if (!inbound_sees_listen(service->inbound) || outer->port->flags & B4NS_PORT_ACTIVATED)
		return true;
	/* IPv6 clients can be relayed to a server that has only IPv4. */
	return service->listens[0] || (service->listens[1] && !ip_is_v4(&outer->port->host.ip));
}

void service_update_ports(struct service *service)
{
	struct inbound *inbound = service->inbound;
	bool withdrawn = false;

	list_for_each(struct host_listener, outer, &service->host_listeners, link) {
		int r = 0;

		if (should_be_open(outer)) {
			r = host_listener_open(outer);
		} else if (outer->port->flags & B4NS_PORT_EXPORTED && !service->listens[1]) {
			port_withdraw(&inbound->owner, outer->port);
			withdrawn = true;
		} else {
			port_close(&inbound->owner, outer->port);
		}
		if (r == 0)
			continue;
		errno = -r;
		report(inbound->reporter, LOG_WARNING, "cannot serve %s: %m",
		       endpoint_format(&outer->port->host).text);
		if (is_shortage(r))
			timer_start(inbound->loop, &inbound->recheck, SEC);
	}
	if (withdrawn)
		report_change(inbound->reporter);
}

bool inbound_reaches(struct inbound *inbound, const struct ip *ip)
{
	const struct device_address *own;

	if (ip_is_any(ip))
		return true;
	own = network_own_address(inbound->network, ip_family(ip), false);
	return own && ip_equal(&own->prefix.ip, ip);
}

void service_note_listener(struct service *service, const struct listener_info *listener)
{
	const struct ip *ip = &listener->local.ip;

	service->listens[family_index(ip_family(ip))] = true;
	service->listens[0] |= listener->dual_stack && ip_is_any(ip);
	service->backlog = listener->backlog;
}

bool inbound_is_served(const struct inbound *inbound)
{
	return inbound->network->own && !inbound->network->is_host && !inbound->left;
}

bool inbound_sees_listen(const struct inbound *inbound)
{
	return !listeners_may_miss_listen(inbound->callers->listeners) && !inbound->cannot_fetch;
}

bool inbound_serves_accept(const struct inbound *inbound)
{
	return !inbound->callers->listeners->unhelpful && inbound->installs != INSTALLS_NONE;
}
