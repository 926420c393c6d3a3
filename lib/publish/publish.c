/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "publish/publish.h"

#include <stdio.h>

#include "base/text.h"
#include "publish/claim.h"

#define PORT_FLAGS (B4NS_PORT_SHARED | B4NS_PORT_EXPORTED | B4NS_PORT_PICKED | B4NS_PORT_ACTIVATED)

static int publish(struct port_table *table, struct port_owner *owner, const struct spec *spec,
		   unsigned int flags, struct b4ns_error *err)
{
	struct list claimed;
	int r = 0;
	scoped_lock(&table->lock);

	list_init(&claimed);
	for (size_t i = 0; i < spec->count && r == 0; i++)
		r = claim_range(table, &spec->ranges[i], &claimed, err);
	if (r < 0) {
		claim_undo(table, &claimed);
		return r;
	}
	list_for_each(struct port, port, &claimed, link) {
		port->references = 1;
		port->flags |= flags;
		port->owner = owner;
		table->n_vacant += owner == NULL;
		list_move_to_end(&table->ports, &port->link);
	}
	port_table_announce(table, owner);
	return 0;
}

int publish_add(struct port_table *table, struct port_owner *owner, const char *spec,
		struct b4ns_error *err)
{
	scoped_spec parsed = { 0 };

	return spec_parse(spec, &parsed, err)
		       ?: publish(table, owner, &parsed, owner ? 0 : B4NS_PORT_SHARED, err);
}

int publish_export(struct port_owner *owner, uint16_t container_port, struct b4ns_error *err)
{
	struct port_range range = { .any_address = true,
				    .container = container_port,
				    .count = 1,
				    .protocol = IPPROTO_TCP };

	return publish(owner->table, owner, &(struct spec){ &range, 1 }, B4NS_PORT_EXPORTED, err);
}

static bool is_in_range(const struct port *port, const struct port_range *range)
{
	unsigned int step = range->host ? port->host.port - range->host
					: port->container_port - range->container;

	return step < range->count && port->protocol == range->protocol &&
	       port->container_port == range->container + (range->one_container_port ? 0 : step) &&
	       (range->any_address || ip_equal(&port->host.ip, &range->address));
}

static bool is_meant(const struct port *port, const struct port_owner *owner,
		     const struct spec *spec)
{
	if (owner ? port->owner != owner : !(port->flags & B4NS_PORT_SHARED))
		return false;
	for (size_t i = 0; i < spec->count; i++)
		if (is_in_range(port, &spec->ranges[i]))
			return true;
	return false;
}

int publish_remove(struct port_table *table, struct port_owner *owner, const char *spec,
		   struct b4ns_error *err)
{
	scoped_spec parsed = { 0 };
	int r = spec_parse(spec, &parsed, err);
	bool found = false;
	scoped_lock(&table->lock);

	list_for_each(struct port, port, &table->ports, link) {
		if (r == 0 && is_meant(port, owner, &parsed)) {
			port_remove(table, port);
			found = true;
		}
	}
	if (!found)
		return r ?: error_set(err, -ENOENT, "'%.80s' is not published", spec);
	port_table_announce(table, owner);
	return 0;
}

int publish_assign(struct port_table *table, struct port_owner *owner, const char *spec,
		   struct b4ns_error *err)
{
	scoped_spec parsed = { 0 };
	int r = owner ? spec_parse(spec, &parsed, err) : error_from_code(err, -EINVAL);
	bool found = false;
	scoped_lock(&table->lock);

	if (r < 0)
		return r;
	list_for_each(struct port, port, &table->ports, link) {
		if (!port->owner && is_meant(port, NULL, &parsed)) {
			port_set_owner(table, port, owner);
			found = true;
		}
	}
	if (!found)
		return error_set(err, -ENOENT, "'%.80s' is no shared port without an owner", spec);
	port_table_announce(table, owner);
	return 0;
}

int publish_foreach(struct port_table *table, struct port_owner *owner, b4ns_port_fn fn,
		    void *userdata)
{
	scoped_lock(&table->lock);

	list_for_each(struct port, port, &table->ports, link) {
		char spec[sizeof(struct address_text) + sizeof(":65535/tcp")];
		union socket_address host;
		int r;

		if (owner && port->owner != owner)
			continue;
		snprintf(spec, sizeof(spec), "%s:%u/%s", endpoint_format(&port->host).text,
			 port->container_port, protocol_name(port->protocol));
		endpoint_to_socket(&port->host, ip_family(&port->host.ip), &host);
		r = fn(userdata, &(struct b4ns_port){ spec, &host.any, port->protocol,
						      port->container_port, port->flags, port->fd,
						      port->owner ? port->owner->handle : NULL });
		if (r != 0)
			return r;
	}
	return 0;
}

int publish_offer_socket(struct port_table *table, int fd, unsigned int flags)
{
	struct port *offer = NULL;
	int r = flags & ~PORT_FLAGS ? -EINVAL : claim_adopt(fd, flags, &offer);
	scoped_lock(&table->lock);

	if (r == 0)
		list_append(&table->offers, &offer->link);
	return r;
}

int publish_set_peers(struct port_table *table, const char *cidrs, struct b4ns_error *err)
{
	struct subnets peers = { 0 };
	int r = subnets_add(&peers, cidrs ?: "", err);
	scoped_lock(&table->lock);

	if (r < 0)
		return r;
	subnets_clear(&table->peers);
	table->peers = peers;
	return 0;
}
