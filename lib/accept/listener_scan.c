/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeping the services in step with the publish map and with the container's listeners. */

#include "accept/inbound.h"

#include <linux/netlink.h>

struct mnl_socket *inbound_diag(struct inbound *inbound)
{
	netns_netlink(inbound->network->own->netns, NETLINK_SOCK_DIAG, &inbound->diag);
	return inbound->diag;
}

/* What one dump of the container's listeners has found. */
struct listener_scan {
	struct inbound *inbound;
	struct listener_info *listeners;
	size_t count;
	int error;
};

static void note_listener(void *userdata, const struct listener_info *listener)
{
	struct listener_scan *scan = userdata;
	struct listener_info *entry;

	if (!inbound_reaches(scan->inbound, &listener->local.ip))
		return;
	entry = ARRAY_APPEND(scan->listeners, scan->count);
	if (entry)
		*entry = *listener;
	else
		scan->error = -ENOMEM;
}

static int take_scan(struct listener_scan *scan, uint16_t port)
{
	struct mnl_socket *diag = inbound_diag(scan->inbound);
	int r = diag ? diag_listeners(diag, port, note_listener, scan) ?: scan->error : -EMFILE;

	if (is_shortage(r))
		timer_start(scan->inbound->loop, &scan->inbound->recheck, SEC);
	return r;
}

/* Without sock_diag, what listen(2) has told us stands. */
void service_rediscover(struct service *service)
{
	struct listener_scan scan = { service->inbound };

	if (take_scan(&scan, service->key.port) == 0) {
		service->listens[0] = service->listens[1] = false;
		for (size_t i = 0; i < scan.count; i++)
			service_note_listener(service, &scan.listeners[i]);
	}
	free(scan.listeners);
	service_update_ports(service);
}

/* Which vacant ports the container is to take. */
struct wanted_ports {
	struct inbound *inbound;
	uint8_t ports[(UINT16_MAX + 1) / 8];
	bool failed;
};

static void want(struct wanted_ports *wanted, uint16_t port)
{
	wanted->ports[port / 8] |= 1 << port % 8;
}

static bool on_offer(void *userdata, struct port *port)
{
	struct wanted_ports *wanted = userdata;
	struct inbound *inbound = wanted->inbound;
	uint16_t number = port->container_port;
	struct service *service;

	if (!port->owner && port->protocol == IPPROTO_TCP &&
	    !inbound->callers->listeners->foreign && !(wanted->ports[number / 8] & 1 << number % 8))
		return false;
	service = service_get(inbound, number, port->protocol);
	if (service && host_listener_new(service, port))
		return true;
	wanted->failed = true;
	return false;
}

static void take_ports(struct wanted_ports *wanted)
{
	struct inbound *inbound = wanted->inbound;

	if (ports_offer(&inbound->owner, on_offer, wanted) > 0)
		report_change(inbound->reporter);
	if (wanted->failed)
		timer_start(inbound->loop, &inbound->recheck, SEC);
}

static void drop_lost_ports(struct inbound *inbound)
{
	inbound->n_exported = 0;
	list_for_each(struct service, service, &inbound->services, link) {
		list_for_each(struct host_listener, outer, &service->host_listeners, link) {
			if (!port_belongs_to(&inbound->owner, outer->port))
				host_listener_free(outer);
			else if (outer->port->flags & B4NS_PORT_EXPORTED)
				inbound->n_exported += ip_is_v4(&outer->port->host.ip);
		}
		if (service_is_unused(service))
			service_unpublish(service);
	}
}

static void scan_all(struct inbound *inbound)
{
	struct listener_scan scan = { inbound };
	struct wanted_ports wanted = { inbound };
	bool scanned = false;

	drop_lost_ports(inbound);
	take_ports(&wanted);
	if (inbound->by_port.count > 0 || inbound->owner.table->n_vacant > 0)
		scanned = take_scan(&scan, 0) == 0;
	for (size_t i = 0; i < scan.count; i++)
		want(&wanted, scan.listeners[i].local.port);
	if (scan.count > 0)
		take_ports(&wanted);

	list_for_each(struct service, service, &inbound->services, link)
		if (scanned)
			service->listens[0] = service->listens[1] = false;
	for (size_t i = 0; i < scan.count; i++) {
		struct service *service =
			service_find(inbound, scan.listeners[i].local.port, IPPROTO_TCP);

		if (service)
			service_note_listener(service, &scan.listeners[i]);
	}
	free(scan.listeners);
	list_for_each(struct service, service, &inbound->services, link)
		service_update_ports(service);
}

void inbound_sync(struct inbound *inbound)
{
	bool first = !inbound->synced;

	if (!inbound_is_served(inbound) ||
	    (inbound->synced && inbound->generation == inbound->owner.table->generation &&
	     inbound->saw_listen == inbound_sees_listen(inbound)))
		return;
	if (first)
		ports_join(&inbound->owner);
	inbound->synced = true;
	inbound->saw_listen = inbound_sees_listen(inbound);
	inbound->generation = inbound->owner.table->generation;
	if (first) {
		take_ports(&(struct wanted_ports){ inbound });
		if (inbound->callers->journal->inherited)
			inlet_sweep(inbound->relay->inlet);
		inbound->started(inbound);
	}
	scan_all(inbound);
}

static void on_recheck(struct timer *timer)
{
	struct inbound *inbound = container_of(timer, struct inbound, recheck);

	if (inbound_is_served(inbound))
		scan_all(inbound);
}

void listener_scan_init(struct inbound *inbound)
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
		struct wanted_ports wanted = { inbound };

		want(&wanted, port);
		take_ports(&wanted);
	}
	return service_find(inbound, port, protocol);
}
