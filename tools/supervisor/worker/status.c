/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "status.h"

#include <stdio.h>

#include "base/address.h"
#include "ports.h"

/* Host ports in a row that lead to container ports in a row, or to one, are shown as a range. */
struct range {
	char address[INET6_ADDRSTRLEN];
	unsigned int host_port;
	unsigned int container_port;
	unsigned int count;
	unsigned int container_count;
	unsigned int flags;
	int protocol;
};

struct listing {
	struct json_object *array;
	bool unowned_only;
	struct range open[2]; /* the two families take turns */
};

static bool flush_range(struct json_object *array, const struct range *range)
{
	struct json_object *port;

	if (!range->count)
		return true;
	port = json_object_new_object();
	return json_push(array, port) &&
	       json_set_string(port, "protocol", range->protocol == IPPROTO_UDP ? "udp" : "tcp") &&
	       json_set_string(port, "host_address", range->address) &&
	       json_set_number(port, "host_port", range->host_port) &&
	       json_set_number(port, "container_port", range->container_port) &&
	       json_set_number(port, "container_count", range->container_count) &&
	       json_set_number(port, "count", range->count) &&
	       json_set_boolean(port, "shared", range->flags & B4NS_PORT_SHARED) &&
	       json_set_boolean(port, "exported", range->flags & B4NS_PORT_EXPORTED);
}

static bool extend(struct range *range, const struct range *next)
{
	bool in_step = range->container_count == range->count &&
		       next->container_port == range->container_port + range->count;
	bool same_port =
		range->container_count == 1 && next->container_port == range->container_port;

	if (strcmp(next->address, range->address) != 0 || next->flags != range->flags ||
	    next->protocol != range->protocol ||
	    next->host_port != range->host_port + range->count || !(in_step || same_port))
		return false;
	range->count++;
	range->container_count += in_step;
	return true;
}

static int list_port(void *userdata, const struct b4ns_port *port)
{
	struct listing *listing = userdata;
	struct endpoint host = endpoint_from_sockaddr(port->host);
	struct range *open = &listing->open[port->host->sa_family == AF_INET6];
	struct range next = {
		.host_port = host.port,
		.container_port = port->container_port,
		.count = 1,
		.container_count = 1,
		.flags = port->flags,
		.protocol = port->protocol,
	};

	if (listing->unowned_only && port->owner)
		return 0;
	snprintf(next.address, sizeof(next.address), "%.45s", ip_format(&host.ip).text);
	if (extend(open, &next))
		return 0;
	if (!flush_range(listing->array, open))
		return -ENOMEM;
	*open = next;
	return 0;
}

static bool add_ports(struct json_object *to, const char *key, struct worker *worker,
		      struct served *served)
{
	struct listing listing = { json_object_new_array(), .unowned_only = !served };

	return json_set(to, key, listing.array) &&
	       b4ns_publish_foreach(worker->ctx, served ? served->container : NULL, list_port,
				    &listing) == 0 &&
	       flush_range(listing.array, &listing.open[0]) &&
	       flush_range(listing.array, &listing.open[1]);
}

static bool add_count(struct json_object *array, struct b4ns_container *container,
		      enum b4ns_path path, enum b4ns_reason reason)
{
	uint64_t count = b4ns_container_get_count(container, path, reason);
	struct json_object *row;

	if (!count)
		return true;
	row = json_object_new_object();
	if (!json_push(array, row) || !json_set_string(row, "path", b4ns_path_name(path)) ||
	    !json_set_number(row, "count", count))
		return false;
	return reason == B4NS_REASON_NONE ||
	       (json_set_string(row, "reason", b4ns_reason_name(reason)) &&
		json_set_string(row, "description", b4ns_reason_description(reason)));
}

static bool add_identity(struct json_object *to, struct json_object *description)
{
	struct json_object *name = json_object_object_get(description, "name");

	return json_set(to, "id", json_object_get(json_object_object_get(description, "id"))) &&
	       (!name || json_set(to, "name", json_object_get(name)));
}

static bool add_member(struct json_object *array, struct json_object *description, pid_t pid)
{
	struct json_object *row = json_object_new_object();

	return json_push(array, row) && add_identity(row, description) &&
	       json_set_number(row, "pid", pid);
}

/* It goes by its eldest member. */
static bool add_members(struct json_object *to, struct served *served)
{
	scoped_json members = json_object_new_array();

	list_for_each(struct member, member, &served->members, link)
		if (member->description &&
		    !add_member(members, member->description, member->saved.pid))
			return false;
	/* Version 0.1 stored none. */
	if (list_empty(&served->members) && served->pid &&
	    !add_member(members, served->description, served->pid))
		return false;
	return add_identity(to, array_length(members) ? json_object_array_get_idx(members, 0)
						      : served->description) &&
	       json_set(to, "members", json_object_get(members)) &&
	       json_set_boolean(to, "opted_out", served->opted_out);
}

static bool add_left_ports(struct json_object *to, struct served *served)
{
	struct json_object *array = json_object_new_array();

	if (!json_set(to, "left_ports", array))
		return false;
	if (!served->left_ports)
		return true;
	json_object_object_foreach(served->left_ports, spec, reason) {
		if (!ports_append_left(array, spec, json_object_get_string(reason)))
			return false;
	}
	return true;
}

static bool add_container(struct json_object *array, struct served *served)
{
	struct json_object *container = json_object_new_object();
	struct json_object *counts;

	if (!json_push(array, container) || !add_members(container, served) ||
	    !add_ports(container, "ports", served->worker, served) ||
	    !add_left_ports(container, served))
		return false;
	counts = json_object_new_array();
	if (!json_set(container, "connections", counts))
		return false;
	for (enum b4ns_path path = 0; b4ns_path_name(path); path++)
		for (enum b4ns_reason reason = 0; b4ns_reason_name(reason); reason++)
			if (!add_count(counts, served->container, path, reason))
				return false;
	return true;
}

struct json_object *status_describe(struct worker *worker)
{
	scoped_json status = json_object_new_object();
	struct json_object *containers = json_object_new_array();

	if (!json_set(status, "containers", containers) ||
	    !json_set_number(status, "pid", worker->args->keeper) ||
	    !json_set_number(status, "worker_pid", getpid()) ||
	    !json_set_string(status, "program", worker->options->program) ||
	    !json_set_string(status, "version", b4ns_version()) ||
	    !add_ports(status, "ports", worker, NULL))
		return NULL;
	list_for_each(struct served, served, &worker->containers, link)
		if (status_lists(served) && !add_container(containers, served))
			return NULL;
	return json_object_get(status);
}

struct json_object *status_list_names(struct worker *worker)
{
	scoped_json names = json_object_new_object();

	list_for_each(struct served, served, &worker->containers, link)
		list_for_each(struct member, member, &served->members, link)
			if (!member->description && served->container &&
			    !add_ports(names, member->saved.text, worker, served))
				return NULL;
	return json_object_get(names);
}
