/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "publish/publish.h"

#include "base/text.h"
#include "publish/claim.h"

#define PORT_FLAGS (B4NS_PORT_SHARED | B4NS_PORT_EXPORTED | B4NS_PORT_PICKED | B4NS_PORT_ACTIVATED)

/* The place of @port in @range, or -1. */
static int place_in_range(const struct port *port, const struct port_range *range)
{
	unsigned int step = range->host ? port->host.port - range->host
					: port->container_port - range->container;

	return step < range->count && port->protocol == range->protocol &&
			       port->container_port ==
				       range->container + (range->one_container_port ? 0 : step) &&
			       (range->any_address || ip_equal(&port->host.ip, &range->address))
		       ? (int)step
		       : -1;
}

static bool is_of(const struct port *port, const struct port_owner *owner)
{
	return owner ? port->owner == owner : port->flags & B4NS_PORT_SHARED;
}

static bool is_meant(const struct port *port, const struct port_owner *owner,
		     const struct spec *spec)
{
	for (size_t i = 0; is_of(port, owner) && i < spec->count; i++)
		if (place_in_range(port, &spec->ranges[i]) >= 0)
			return true;
	return false;
}

/* Claims the ports of @range that @owner lacks. */
static int claim_missing(struct port_table *table, const struct port_owner *owner,
			 const struct port_range *range, struct list *claimed,
			 struct b4ns_error *err)
{
	uint8_t present[(UINT16_MAX + 1) / 8] = { 0 };
	int r = 0;

	list_for_each(struct port, port, &table->ports, link) {
		int step = is_of(port, owner) ? place_in_range(port, range) : -1;

		/* A port on one address does not stand for one on all. */
		if (step >= 0 && !(port->flags & B4NS_PORT_EXPORTED) &&
		    (!range->any_address || ip_is_any(&port->host.ip) ||
		     port->flags & B4NS_PORT_ACTIVATED))
			setbit(present, step);
	}
	for (unsigned int i = 0; i < range->count && r == 0; i++) {
		struct port_range one = *range;

		one.count = 1;
		one.host += range->host ? i : 0;
		one.container += range->one_container_port ? 0 : i;
		if (isclr(present, i))
			r = claim_range(table, &one, claimed, err);
	}
	return r;
}

/* All or nothing, with the lock held. The new ports are the table's last. */
static int publish(struct port_table *table, struct port_owner *owner, const struct spec *spec,
		   unsigned int flags, bool only_missing, struct b4ns_error *err)
{
	struct list claimed;
	int r = 0;

	list_init(&claimed);
	for (size_t i = 0; i < spec->count && r == 0; i++)
		r = only_missing ? claim_missing(table, owner, &spec->ranges[i], &claimed, err)
				 : claim_range(table, &spec->ranges[i], &claimed, err);
	if (r < 0) {
		claim_undo(table, &claimed);
		return r;
	}
	list_for_each(struct port, port, &claimed, link) {
		port->flags |= flags | (owner ? 0 : B4NS_PORT_SHARED);
		port_insert(table, port, owner);
	}
	port_table_announce(table, owner);
	return 0;
}

static struct port *last_port(struct port_table *table)
{
	return container_of(table->ports.previous, struct port, link);
}

static int publish_text(struct port_table *table, struct port_owner *owner, const char *spec,
			bool only_missing, struct b4ns_error *err)
{
	scoped_spec parsed = { 0 };
	int r = spec_parse(spec, &parsed, err);
	scoped_lock(&table->lock);

	return r ?: publish(table, owner, &parsed, 0, only_missing, err);
}

int publish_add(struct port_table *table, struct port_owner *owner, const char *spec,
		struct b4ns_error *err)
{
	return publish_text(table, owner, spec, false, err);
}

int publish_ensure(struct port_table *table, struct port_owner *owner, const char *spec,
		   struct b4ns_error *err)
{
	return publish_text(table, owner, spec, true, err);
}

int publish_add_port(struct port_table *table, struct port_owner *owner, struct port_range *range,
		     struct b4ns_error *err)
{
	scoped_lock(&table->lock);

	return publish(table, owner, &(struct spec){ range, 1 }, 0, false, err)
		       ?: last_port(table)->host.port;
}

int publish_export(struct port_owner *owner, uint16_t container_port, struct b4ns_error *err)
{
	struct port_range range = { .any_address = true,
				    .container = container_port,
				    .count = 1,
				    .protocol = IPPROTO_TCP };
	scoped_lock(&owner->table->lock);

	return publish(owner->table, owner, &(struct spec){ &range, 1 }, B4NS_PORT_EXPORTED, false,
		       err);
}

int publish_restore(struct port_table *table, struct port_owner *owner,
		    const struct b4ns_port *saved, struct b4ns_error *err)
{
	scoped_spec parsed = { 0 };
	struct port *offer = NULL, *port;
	int r = spec_parse(saved->spec, &parsed, err);
	scoped_lock(&table->lock);

	if (r != 0)
		return r;
	if (parsed.count > 1 || parsed.ranges->count > 1 || parsed.ranges->any_address)
		return error_set(err, -EINVAL, "'%.80s' is more than one socket", saved->spec);
	/* An activated socket comes from the service manager again, as an offer. */
	if (!(saved->flags & B4NS_PORT_ACTIVATED) &&
	    is_shortage(r = claim_adopt(saved->fd, 0, &offer)))
		return error_from_code(err, r);
	if (offer)
		list_prepend(&table->offers, &offer->link);
	r = publish(table, owner, &parsed, saved->flags & PORT_FLAGS & ~B4NS_PORT_ACTIVATED, false,
		    err);
	port = r == 0 ? last_port(table) : NULL;
	if (offer && offer != port) {
		list_remove(&offer->link);
		port_release_locked(offer);
	}
	if (!port)
		return r;
	port->id = saved->id;
	port->was_taken = true;
	if (port == offer)
		port_forget_change(port);
	return 0;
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

void publish_clear(struct port_table *table, struct port_owner *owner)
{
	scoped_lock(&table->lock);

	list_for_each(struct port, port, &table->ports, link)
		if (port->flags & B4NS_PORT_SHARED ? !owner : port->owner == owner)
			port_remove(table, port);
	port_table_announce(table, owner);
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
