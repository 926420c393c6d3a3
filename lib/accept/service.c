/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The container's ports that are published, and which of their gates are open. */

#include "accept/inbound.h"

void inbound_init(struct inbound *inbound)
{
	inbound->by_port = MAP_OF(struct service, map_link, key);
	list_init(&inbound->services);
	census_init(inbound);
	doorbells_init(inbound);
	waiters_init(inbound);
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
	list_init(&service->gates);
	list_init(&service->waiting);
	list_init(&service->rung);
	if (map_add(&inbound->by_port, service) < 0) {
		free(service);
		return NULL;
	}
	list_append(&inbound->services, &service->link);
	return service;
}

/* A client that has come this far is still passed on. */
void service_free(struct service *service)
{
	struct inbound *inbound = service->inbound;

	list_for_each(struct gate, gate, &service->gates, link)
		gate_free(gate);
	if (!inbound->left) {
		service->untrapped = true;
		doorbells_ring(service);
	}
	list_for_each(struct client, client, &service->waiting, link)
		client_refuse(client, B4NS_REASON_NO_LISTENER);
	list_for_each(struct client, client, &service->rung, link)
		(inbound->left ? client_refuse : client_relay)(client, B4NS_REASON_NO_LISTENER);
	bell_unprime(service);
	list_remove(&service->busy_link);
	list_remove(&service->link);
	map_remove(&inbound->by_port, service);
	free(service);
}

void inbound_clear(struct inbound *inbound)
{
	inbound->left = true;
	ports_leave(&inbound->owner);
	list_for_each(struct service, service, &inbound->services, link)
		service_free(service);
	map_clear(&inbound->by_port, NULL);
	waiters_clear(inbound);
	netlink_close(&inbound->diag);
	free(inbound->inheritance);
	inbound->inheritance = NULL;
}

static bool should_be_open(const struct gate *gate)
{
	const struct service *service = gate->service;

	if (gate->port->protocol == IPPROTO_UDP)
		return true;
	if (gate->loans > 0)
		return false;
	/* We cannot stop a service manager's socket from listening, so its clients need an answer. */
	if (listeners_may_miss_listen(service->inbound->callers->listeners) ||
	    gate->port->flags & B4NS_PORT_ACTIVATED)
		return true;
	/* IPv6 clients can be relayed to a server that has only IPv4. */
	return service->listens[0] || (service->listens[1] && !ip_is_v4(&gate->port->host.ip));
}

void service_update_gates(struct service *service)
{
	struct inbound *inbound = service->inbound;
	bool withdrawn = false;

	list_for_each(struct gate, gate, &service->gates, link) {
		int r = 0;

		if (should_be_open(gate)) {
			r = gate_open(gate);
		} else if (gate->port->flags & B4NS_PORT_EXPORTED && !service->listens[1]) {
			port_withdraw(&inbound->owner, gate->port);
			withdrawn = true;
		} else {
			port_close(&inbound->owner, gate->port);
		}
		if (r == 0)
			continue;
		errno = -r;
		report(inbound->reporter, LOG_WARNING, "cannot serve %s: %m",
		       endpoint_format(&gate->port->host).text);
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
