/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeping the services in step with the publish map and with the container's listeners. */

#include "accept/inbound.h"

#include <linux/netlink.h>

struct mnl_socket *inbound_diag(struct inbound *inbound)
{
	struct netns_order order = { AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG };

	if (!inbound->diag && netns_open(inbound->network->own->netns, &order, 1) == 0 &&
	    netlink_adopt(&order.fd, &inbound->diag) < 0)
		fd_drop(&order.fd);
	return inbound->diag;
}

/* What one dump of the container's listeners has found. */
struct census {
	struct inbound *inbound;
	struct listener_info *listeners;
	size_t count;
	int error;
};

static void count_listener(void *userdata, const struct listener_info *listener)
{
	struct census *census = userdata;
	struct listener_info *entry;

	if (!inbound_reaches(census->inbound, &listener->local.ip))
		return;
	entry = ARRAY_APPEND(census->listeners, census->count);
	if (entry)
		*entry = *listener;
	else
		census->error = -ENOMEM;
}

static int take_census(struct census *census, uint16_t port)
{
	struct mnl_socket *diag = inbound_diag(census->inbound);
	int r = diag ? diag_listeners(diag, port, count_listener, census) ?: census->error
		     : -EMFILE;

	if (is_shortage(r))
		timer_start(census->inbound->loop, &census->inbound->recheck, SEC);
	return r;
}

/* Without sock_diag, what listen(2) has told us stands. */
void service_rediscover(struct service *service)
{
	struct census census = { service->inbound };

	if (take_census(&census, service->key.port) == 0) {
		service->listens[0] = service->listens[1] = false;
		for (size_t i = 0; i < census.count; i++)
			service_note_listener(service, &census.listeners[i]);
	}
	free(census.listeners);
	service_update_gates(service);
}

/* Which vacant ports the container is to take. */
struct wish {
	struct inbound *inbound;
	uint8_t ports[(UINT16_MAX + 1) / 8];
	bool failed;
};

static void wish_for(struct wish *wish, uint16_t port)
{
	wish->ports[port / 8] |= 1 << port % 8;
}

static bool on_offer(void *userdata, struct port *port)
{
	struct wish *wish = userdata;
	struct inbound *inbound = wish->inbound;
	uint16_t number = port->container_port;
	struct service *service;

	if (!port->owner && port->protocol == IPPROTO_TCP &&
	    !inbound->callers->listeners->foreign && !(wish->ports[number / 8] & 1 << number % 8))
		return false;
	service = service_get(inbound, number, port->protocol);
	if (service && gate_new(service, port))
		return true;
	wish->failed = true;
	return false;
}

static void take_ports(struct wish *wish)
{
	struct inbound *inbound = wish->inbound;

	if (ports_offer(&inbound->owner, on_offer, wish) > 0)
		report_change(inbound->reporter);
	if (wish->failed)
		timer_start(inbound->loop, &inbound->recheck, SEC);
}

static void drop_lost_gates(struct inbound *inbound)
{
	inbound->n_exported = 0;
	list_for_each(struct service, service, &inbound->services, link) {
		list_for_each(struct gate, gate, &service->gates, link) {
			if (!port_belongs_to(&inbound->owner, gate->port))
				gate_free(gate);
			else if (gate->port->flags & B4NS_PORT_EXPORTED)
				inbound->n_exported += ip_is_v4(&gate->port->host.ip);
		}
		if (list_empty(&service->gates))
			service_free(service);
	}
}

static void survey_all(struct inbound *inbound)
{
	struct census census = { inbound };
	struct wish wish = { inbound };
	bool counted = false;

	drop_lost_gates(inbound);
	take_ports(&wish);
	if (inbound->by_port.count > 0 || inbound->owner.table->n_vacant > 0)
		counted = take_census(&census, 0) == 0;
	for (size_t i = 0; i < census.count; i++)
		wish_for(&wish, census.listeners[i].local.port);
	if (census.count > 0)
		take_ports(&wish);

	list_for_each(struct service, service, &inbound->services, link)
		if (counted)
			service->listens[0] = service->listens[1] = false;
	for (size_t i = 0; i < census.count; i++) {
		struct service *service =
			service_find(inbound, census.listeners[i].local.port, IPPROTO_TCP);

		if (service)
			service_note_listener(service, &census.listeners[i]);
	}
	free(census.listeners);
	list_for_each(struct service, service, &inbound->services, link)
		service_update_gates(service);
}

void inbound_sync(struct inbound *inbound)
{
	bool first = !inbound->synced;

	if (!inbound_is_served(inbound) ||
	    (inbound->synced && inbound->generation == inbound->owner.table->generation))
		return;
	if (first)
		ports_join(&inbound->owner);
	inbound->synced = true;
	inbound->generation = inbound->owner.table->generation;
	if (first) {
		take_ports(&(struct wish){ inbound });
		inbound->started(inbound);
	}
	survey_all(inbound);
}

static void on_recheck(struct timer *timer)
{
	struct inbound *inbound = container_of(timer, struct inbound, recheck);

	if (inbound_is_served(inbound))
		survey_all(inbound);
}

void census_init(struct inbound *inbound)
{
	inbound->recheck.expired = on_recheck;
}

/* The kernel reports no listener's end, but that of its process is a good hint. */
void inbound_recheck(struct inbound *inbound)
{
	int64_t now = time_now();

	/* Some servers start a process for each client. */
	timer_start(inbound->loop, &inbound->recheck,
		    now - inbound->rechecked_at > SEC ? 0 : 50 * MSEC);
	inbound->rechecked_at = now;
}

struct service *service_claim(struct inbound *inbound, uint16_t port, int protocol)
{
	inbound_sync(inbound);
	if (inbound_is_served(inbound) && inbound->owner.table->n_vacant > 0 &&
	    protocol == IPPROTO_TCP) {
		struct wish wish = { inbound };

		wish_for(&wish, port);
		take_ports(&wish);
	}
	return service_find(inbound, port, protocol);
}
