/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Showing ports to the embedder. Its callback may block, while every container needs the table's
 * lock to take a client, so the lock is dropped around it.
 */

#include <stdio.h>

#include "publish/publish.h"

/* The caller has a reference to @port. */
static int show(struct port_table *table, struct port *port, b4ns_port_fn fn, void *userdata)
{
	char spec[sizeof(struct address_text) + sizeof(":65535/tcp")];
	struct port_owner *owner = port->owner;
	bool removed = !list_linked(&port->link);
	union socket_address host;
	const struct b4ns_port shown = {
		.spec = spec,
		.host = &host.any,
		.protocol = port->protocol,
		.container_port = port->container_port,
		.flags = port->flags | (removed ? B4NS_PORT_REMOVED : 0),
		.fd = removed ? -1 : port->fd,
		.owner = owner ? owner->handle : NULL,
		.id = port->id,
	};
	int r;

	snprintf(spec, sizeof(spec), "%s:%u/%s", endpoint_format(&port->host).text,
		 port->container_port, protocol_name(port->protocol));
	endpoint_to_socket(&port->host, ip_family(&port->host.ip), &host);
	if (owner)
		owner->viewers++;
	pthread_mutex_unlock(&table->lock);
	r = fn(userdata, &shown);
	pthread_mutex_lock(&table->lock);
	if (owner && --owner->viewers == 0)
		pthread_cond_broadcast(&table->unseen);
	return r;
}

static struct port *port_after(struct port_table *table, const struct port *port)
{
	if (list_linked(&port->link))
		return list_after(&table->ports, (struct port *)port, link);
	list_for_each(struct port, next, &table->ports, link)
		if (next->serial > port->serial)
			return next;
	return NULL;
}

int publish_foreach(struct port_table *table, struct port_owner *owner, b4ns_port_fn fn,
		    void *userdata)
{
	int r = 0;
	scoped_lock(&table->lock);

	for (struct port *port = list_first(&table->ports, struct port, link), *next;
	     port && r == 0; port = next) {
		port->references++;
		if (!owner || port->owner == owner)
			r = show(table, port, fn, userdata);
		next = port_after(table, port);
		port_release_locked(port);
	}
	return r;
}

int publish_take_changes(struct port_table *table, b4ns_port_fn fn, void *userdata)
{
	struct port *port;
	int r = 0;
	scoped_lock(&table->lock);

	while (r == 0 && (port = list_first(&table->changes, struct port, change))) {
		list_remove(&port->change);
		port->was_taken = true;
		r = show(table, port, fn, userdata);
		port_release_locked(port);
	}
	return r;
}
