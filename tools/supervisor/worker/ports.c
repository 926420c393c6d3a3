/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ports.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "log.h"

#define RETRY_MS 100

/* The rest of a shared port's detail names the container that has it, by those bits of its key. */
#define FLAG_BITS UINT64_C(0xffff)

struct survey {
	struct worker *worker;
	struct port_set now;
};

static int set_add(struct port_set *set, const struct item *item)
{
	if (set->count == set->room) {
		struct kept_port *ports =
			reallocarray(set->ports, 2 * set->room + 8, sizeof(*ports));

		if (!ports)
			return -ENOMEM;
		set->ports = ports;
		set->room = 2 * set->room + 8;
	}
	set->ports[set->count++] = (struct kept_port){ item->key, item->detail };
	return 0;
}

static void set_sort(struct port_set *set)
{
	if (set->count)
		qsort(set->ports, set->count, sizeof(*set->ports), compare_u64);
}

static const struct kept_port *set_find(const struct port_set *set, uint64_t key)
{
	return set->count ? bsearch(&key, set->ports, set->count, sizeof(*set->ports), compare_u64)
			  : NULL;
}

static struct served *holder_of(struct worker *worker, const struct b4ns_port *port)
{
	struct served *served;

	if (!port->owner)
		return NULL;
	TAILQ_FOREACH(served, &worker->containers, link)
		if (served->container == port->owner)
			break;
	return served;
}

static int report_if_new(void *userdata, const struct b4ns_port *port)
{
	struct survey *survey = userdata;
	struct served *holder = holder_of(survey->worker, port);
	struct served *owner = port->flags & B4NS_PORT_SHARED ? NULL : holder;
	struct item item = {
		.kind = ITEM_PORT,
		.owner = owner ? owner->owner : OWNER_SUPERVISOR,
		.detail = port->flags | (holder && !owner ? holder->owner & ~FLAG_BITS : 0),
	};
	const struct kept_port *kept;
	struct stat status = { 0 };

	fstat(port->fd, &status);
	snprintf(item.text, sizeof(item.text), "%s", port->spec);
	item.key =
		hash_text(port->spec) + item.owner + (uint64_t)status.st_ino * 0x9e3779b97f4a7c15;
	if (set_add(&survey->now, &item) < 0)
		return -ENOMEM;
	kept = set_find(&survey->worker->ports, item.key);
	if (!kept || kept->detail != item.detail)
		worker_report(survey->worker, VERB_ADD, &item, port->fd);
	if (!kept && port->flags & B4NS_PORT_PICKED)
		log_message(port->flags & B4NS_PORT_EXPORTED ? LOG_DEBUG : LOG_INFO,
			    "%s%spublished %s", owner ? owner->name : "", owner ? ": " : "",
			    port->spec);
	return 0;
}

static void on_retry(struct timer *timer)
{
	ports_report(container_of(timer, struct worker, ports_retry));
}

void ports_report(struct worker *worker)
{
	struct survey survey = { .worker = worker };
	struct port_set *before = &worker->ports;
	bool dropped = false;

	cluster_changed(worker->cluster, NULL);
	set_sort(before);
	if (b4ns_publish_foreach(worker->ctx, NULL, report_if_new, &survey) < 0) {
		free(survey.now.ports);
		worker->ports_retry.expired = on_retry;
		timer_start(&worker->loop, &worker->ports_retry, RETRY_MS);
		return;
	}
	set_sort(&survey.now);
	for (size_t i = 0; i < before->count; i++) {
		if (set_find(&survey.now, before->ports[i].key))
			continue;
		worker_report(worker, VERB_DROP, &(struct item){ .key = before->ports[i].key }, -1);
		dropped = true;
	}
	free(before->ports);
	*before = survey.now;
	if (dropped)
		worker_sync(worker);
}

/* Otherwise it would go to whichever container is first to be looked at. */
static int return_to_holder(struct worker *worker, const struct item *item, struct b4ns_error *err)
{
	uint64_t holder = item->detail & ~FLAG_BITS;
	struct served *served;

	TAILQ_FOREACH(served, &worker->containers, link)
		if (holder && served->container && (served->owner & ~FLAG_BITS) == holder)
			return b4ns_publish_assign(worker->ctx, served->container, item->text, err);
	return 0;
}

void ports_restore(struct worker *worker, struct served *served, const struct item *item, int fd)
{
	struct b4ns_container *container = served ? served->container : NULL;
	unsigned int flags = item->detail & FLAG_BITS;
	struct b4ns_error err = { "out of descriptors or memory" };
	int r = set_add(&worker->ports, item);

	if (!container && item->owner != OWNER_SUPERVISOR)
		return;
	/* An activated socket has been offered already. */
	if (r == 0 && fd >= 0 && !(flags & B4NS_PORT_ACTIVATED))
		r = b4ns_publish_offer_socket(worker->ctx, fd, flags);
	if (r == 0)
		r = b4ns_publish_add(worker->ctx, container, item->text, &err);
	if (r == 0)
		r = return_to_holder(worker, item, &err);
	if (r == 0)
		return;
	log_error("cannot publish %s again: %s", item->text, err.message);
	/* The keeper still has the port, so the next worker can try again. */
	if (is_shortage(r))
		worker->stopping = worker->failed = true;
}

struct specs {
	FILE *stream;
	unsigned int shared;
};

static int collect(void *userdata, const struct b4ns_port *port)
{
	struct specs *specs = userdata;

	if ((port->flags & B4NS_PORT_SHARED) == specs->shared)
		fprintf(specs->stream, "%s\n", port->spec);
	return 0;
}

void ports_release(struct worker *worker, struct b4ns_container *container)
{
	scoped_string text = NULL;
	size_t length = 0;
	struct specs specs = { open_memstream(&text, &length), container ? 0 : B4NS_PORT_SHARED };
	char *rest;

	/* Where memory is short, the ports go a little later, with their container. */
	if (!specs.stream)
		return;
	b4ns_publish_foreach(worker->ctx, container, collect, &specs);
	if (fclose(specs.stream) != 0 || !text || !length)
		return;
	for (char *spec = strtok_r(text, "\n", &rest); spec; spec = strtok_r(NULL, "\n", &rest))
		b4ns_publish_remove(worker->ctx, container, spec, NULL);
	ports_report(worker);
}
