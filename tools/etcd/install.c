/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Telling the library the redirects, pods and peers that follow from the entries. */

#include "records.h"

#include <stdio.h>
#include <string.h>

static int compare_addresses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct ip));
}

/* When a container moves, its old entry lasts until that lease expires, so the newest counts. */
static const struct record *newest_port(const struct place *place)
{
	const struct record *newest = NULL;

	list_for_each(struct record, record, &place->claims, claim_link)
		if (record->item.kind == ITEM_PORT &&
		    (!newest || record->created > newest->created))
			newest = record;
	return newest;
}

static void warn_of_rival(struct table *table, const struct record *winner)
{
	list_for_each(struct record, record, &winner->from->claims, claim_link) {
		if (record->item.kind != ITEM_PORT ||
		    ip_equal(&record->item.target.ip, &winner->item.target.ip))
			continue;
		note(table->notes, LOG_WARNING,
		     "%s is registered at both %s and, earlier, %s; give each node its own subnet",
		     endpoint_format(&winner->item.dialled).text,
		     endpoint_format(&winner->item.target).text,
		     endpoint_format(&record->item.target).text);
		return;
	}
}

static bool is_local(const struct table *table, const struct record *port)
{
	return ip_equal(&port->item.target.ip, &table->node) ||
	       (table->n_local && bsearch(&port->item.dialled.ip, table->local, table->n_local,
					  sizeof(*table->local), compare_addresses));
}

struct targets {
	size_t count, length;
	char text[SERVICE_BACKENDS_MAX * ENDPOINT_TEXT_MAX];
};

static void add_target(struct targets *targets, const struct endpoint *endpoint)
{
	if (targets->count == SERVICE_BACKENDS_MAX)
		return;
	if (targets->count++)
		targets->text[targets->length++] = ',';
	targets->length +=
		sprintf(targets->text + targets->length, "%s", endpoint_format(endpoint).text);
}

/*
 * A backend is resolved here, as the library has no entries for this node's containers.  One whose
 * container has gone is left out: dialled from the host, its address would lead nowhere.
 */
static void collect_targets(struct table *table, const struct place *place, struct targets *targets)
{
	const struct record *port;

	list_for_each(struct record, record, &place->claims, claim_link) {
		if (!record->backend)
			continue;
		port = newest_port(record->backend);
		if (port || !record->backend->container)
			add_target(targets, &(port ?: record)->item.target);
	}
	port = newest_port(place);
	if (targets->count || !port)
		return;
	warn_of_rival(table, port);
	if (!is_local(table, port))
		add_target(targets, &port->item.target);
}

static int install(struct table *table, struct place *place)
{
	struct address_text dialled = endpoint_format(&place->endpoint);
	struct targets targets;
	struct b4ns_error err;

	targets.count = targets.length = 0;
	collect_targets(table, place, &targets);
	if (targets.count) {
		int r = b4ns_redirect_set(table->ctx, dialled.text, targets.text, 0, &err);

		if (r == 0)
			place->installed = true;
		if (r == 0 || r == -ENOMEM)
			return r;
		note(table->notes, LOG_WARNING, "ignoring etcd's entries for %s: %s", dialled.text,
		     err.message);
	}
	if (place->installed)
		b4ns_redirect_remove(table->ctx, dialled.text, NULL);
	place->installed = false;
	return 0;
}

/*
 * A supervisor that has crashed leaves entries until its lease expires, so a node's newest counts.
 * Where two nodes have the address, only the overlay knows which is meant.
 */
static int install_pod(struct table *table, const struct place *place)
{
	const struct record *newest = list_first(&place->claims, struct record, claim_link);
	struct b4ns_error err;
	int r;

	list_for_each(struct record, record, &place->claims, claim_link) {
		if (!ip_equal(&record->item.target.ip, &newest->item.target.ip)) {
			newest = NULL;
			break;
		}
		if (record->created > newest->created)
			newest = record;
	}
	r = b4ns_pods_set(table->ctx, ip_format(&place->endpoint.ip).text,
			  newest ? newest->item.contact : NULL, &err);
	if (r < 0 && r != -ENOMEM)
		note(table->notes, LOG_WARNING, "ignoring a pod in etcd: %s", err.message);
	return r == -ENOMEM ? r : 0;
}

static int install_peers(struct table *table)
{
	scoped_string list = NULL;
	struct b4ns_error err;
	size_t size;
	FILE *out = open_memstream(&list, &size);
	int r;

	if (!out)
		return -ENOMEM;
	fputs(ip_format(&table->node).text, out);
	list_for_each(struct record, node, &table->nodes, claim_link)
		fprintf(out, ",%s", ip_format(&node->item.target.ip).text);
	r = ferror(out);
	if (fclose(out) != 0 || r || !list)
		return -ENOMEM;
	r = b4ns_publish_set_peers(table->ctx, list, &err);
	if (r == -ENOMEM)
		return r;
	if (r < 0)
		note(table->notes, LOG_WARNING, "keeping the old list of nodes: %s", err.message);
	table->nodes_dirty = false;
	return 0;
}

int table_flush(struct table *table)
{
	scoped_lock(&table->lock);
	struct place *place;

	while ((place = list_first(&table->dirty, struct place, dirty_link))) {
		if (!place->reserved &&
		    (place->endpoint.port ? install(table, place) : install_pod(table, place)) < 0)
			return -ENOMEM;
		list_remove(&place->dirty_link);
		if (!place->reserved && list_empty(&place->claims) && list_empty(&place->users)) {
			map_remove(&table->places, place);
			free(place);
		}
	}
	return table->nodes_dirty ? install_peers(table) : 0;
}

void table_set_local(struct table *table, struct ip *local, size_t count)
{
	scoped_lock(&table->lock);

	qsort(local, count, sizeof(*local), compare_addresses);
	if (count == table->n_local &&
	    (!count || !memcmp(local, table->local, count * sizeof(*local)))) {
		free(local);
		return;
	}
	free(table->local);
	table->local = local;
	table->n_local = count;
	list_for_each(struct record, record, &table->all, all_link)
		if (record->item.kind == ITEM_PORT &&
		    is_local(table, record) == record->from->installed)
			mark_one(table, record->from);
}
