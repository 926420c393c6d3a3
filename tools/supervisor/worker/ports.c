/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ports.h"

#include <stdio.h>

#include "log.h"

/* The rest of a shared port's detail names the container that has it, by those bits of its key. */
#define FLAG_BITS UINT64_C(0xffff)

#define LEFT_MAX 64 /* that the status names */

static struct served *served_of(struct worker *worker, const struct b4ns_container *container)
{
	list_for_each(struct served, served, &worker->containers, link)
		if (served->container == container)
			return served;
	return NULL;
}

static struct served *find_holder(struct worker *worker, uint64_t holder)
{
	list_for_each(struct served, served, &worker->containers, link)
		if ((served->owner & ~FLAG_BITS) == holder)
			return served;
	return NULL;
}

static int report_change(void *userdata, const struct b4ns_port *port)
{
	struct worker *worker = userdata;
	struct saved_fd saved = { .kind = SAVED_PORT, .key = port->id, .detail = port->flags };
	bool shared = port->flags & B4NS_PORT_SHARED;
	struct served *served = port->owner ? served_of(worker, port->owner) : NULL;

	cluster_changed(worker->cluster, NULL);
	if (port->flags & B4NS_PORT_REMOVED) {
		worker_report(worker, VERB_DROP, &saved, -1);
		worker->dropped_port = true;
		return 0;
	}
	if (served && shared)
		saved.detail |= served->owner & ~FLAG_BITS;
	else if (served)
		saved.owner = served->owner;
	snprintf(saved.text, sizeof(saved.text), "%s", port->spec);
	worker_report(worker, VERB_ADD, &saved, port->fd);
	if (port->flags & B4NS_PORT_PICKED)
		log_message(port->flags & B4NS_PORT_EXPORTED || (served && shared) ? LOG_DEBUG
										   : LOG_INFO,
			    "%s%spublished %s", served ? served->name : "", served ? ": " : "",
			    port->spec);
	return 0;
}

void ports_report(struct worker *worker)
{
	worker->dropped_port = false;
	b4ns_publish_take_changes(worker->ctx, report_change, worker);
	if (worker->dropped_port)
		worker_sync(worker);
}

void ports_restore(struct worker *worker, struct served *served, const struct saved_fd *saved,
		   int fd)
{
	struct b4ns_port port = {
		.spec = saved->text, .flags = saved->detail & FLAG_BITS, .fd = fd, .id = saved->key
	};
	uint64_t holder = saved->detail & ~FLAG_BITS;
	struct b4ns_error err = { "its container is not served" };
	int r = -ENOENT;

	if (holder)
		served = find_holder(worker, holder);
	port.owner = served ? served->container : NULL;
	if (port.owner || saved->owner == OWNER_SUPERVISOR)
		r = b4ns_publish_restore(worker->ctx, &port, &err);
	if (r == 0)
		return;
	log_error("cannot publish %s again: %s", saved->text, err.message);
	/* After a shortage the keeper is to keep the port, so that the next worker can try again. */
	if (is_shortage(r))
		worker->stopping = worker->failed = true;
	else
		worker_report(worker, VERB_DROP, saved, -1);
}

void ports_release(struct worker *worker, struct b4ns_container *container)
{
	b4ns_publish_clear(worker->ctx, container);
	ports_report(worker);
}

bool ports_append_left(struct json_object *array, const char *spec, const char *reason)
{
	struct json_object *row = json_object_new_object();

	return json_push(array, row) && json_set_string(row, "spec", spec) &&
	       json_set_string(row, "reason", reason);
}

static void report_left(struct served *served)
{
	struct saved_fd saved = { left_ports_key(served->owner), served->owner,
				  .kind = SAVED_LEFT_PORTS };
	scoped_fd file = served->left_ports ? json_to_memfd(served->left_ports) : -1;

	worker_report(served->worker, file < 0 ? VERB_DROP : VERB_ADD, &saved, file);
}

void ports_forget_left(struct served *served, const char *spec)
{
	scoped_string copy = spec && served->left_ports ? strdup(spec) : NULL;

	if (!served->left_ports)
		return;
	for (char *rest = copy, *part; (part = strsep(&rest, ","));)
		json_object_object_del(served->left_ports, text_trim(part));
	if (!spec || !json_object_object_length(served->left_ports)) {
		json_object_put(served->left_ports);
		served->left_ports = NULL;
	}
	report_left(served);
}

int ports_take_what_is_free(struct served *served, const char *spec, const char *cause,
			    struct json_object *left)
{
	scoped_string copy = strdup(spec);

	if (!copy)
		return -ENOMEM;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		const char *part = text_trim(word);
		struct b4ns_error err;

		if (!*part ||
		    b4ns_publish_ensure(served->worker->ctx, served->container, part, &err) == 0)
			continue;
		if (cause)
			error_format(&err, "%s", cause);
		if (!ports_append_left(left, part, err.message))
			return -ENOMEM;
		served->left_ports = served->left_ports ?: json_object_new_object();
		if (!served->left_ports ||
		    json_object_object_length(served->left_ports) >= LEFT_MAX)
			continue;
		log_info("%s: %s stays with the engine's forwarder: %s", served->name, part,
			 err.message);
		json_set_string(served->left_ports, part, err.message);
	}
	if (array_length(left))
		report_left(served);
	return 0;
}
