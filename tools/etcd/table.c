/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "table.h"

#include <search.h>
#include <stdio.h>
#include <string.h>

#include "base/list.h"
#include "base/map.h"

#define RECORDS_MAX 1000000

/* An endpoint that containers dial, or that a service names as a backend; with no port, a pod. */
struct place {
	struct map_link map_link;
	struct endpoint endpoint;
	struct list claims; /* the records that lead from here */
	struct list users;  /* the service records that lead here */
	struct list dirty_link;
	bool installed, reserved;
	bool container; /* a node has registered it, if only in the past */
};

/* One key. */
struct record {
	const char *key; /* first, for compare_keys() */
	struct item item;
	int64_t created;
	unsigned int generation;
	struct place *from, *backend;
	struct list all_link, claim_link, user_link;
	char key_text[]; /* followed by a pod's contact */
};

struct table {
	pthread_mutex_t lock;
	struct b4ns_ctx *ctx;
	struct notes *notes;
	struct ip node;
	struct ip *local; /* sorted */
	size_t n_local;

	void *records; /* a tree of tsearch(3), since keys differ in length */
	struct map places;
	size_t n_records;
	struct list all;
	struct list nodes; /* by claim_link */
	unsigned int generation;
	struct list dirty;
	bool nodes_dirty;
};

static int compare_keys(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_addresses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct ip));
}

static void mark_one(struct table *table, struct place *place)
{
	if (!list_linked(&place->dirty_link))
		list_prepend(&table->dirty, &place->dirty_link);
}

static void mark_dirty(struct table *table, struct place *place)
{
	mark_one(table, place);
	list_for_each(struct record, user, &place->users, user_link)
		mark_one(table, user->from);
}

/* A new place is dirty, so that the next flush frees it if nothing has come to use it. */
static struct place *place_get(struct table *table, const struct endpoint *endpoint)
{
	struct place *place = map_find(&table->places, endpoint);

	if (place)
		return place;
	place = calloc(1, sizeof(*place));
	if (!place)
		return NULL;
	place->endpoint = *endpoint;
	list_init(&place->claims);
	list_init(&place->users);
	if (map_add(&table->places, place) < 0) {
		free(place);
		return NULL;
	}
	mark_one(table, place);
	return place;
}

static struct record *record_find(struct table *table, const char *key)
{
	struct record **found = tfind(&key, &table->records, compare_keys);

	return found ? *found : NULL;
}

static void record_remove(struct table *table, struct record *record)
{
	tdelete(record, &table->records, compare_keys);
	table->n_records--;
	list_remove(&record->all_link);
	list_remove(&record->claim_link);
	if (record->backend) {
		list_remove(&record->user_link);
		mark_one(table, record->backend);
	}
	if (record->from)
		mark_dirty(table, record->from);
	else
		table->nodes_dirty = true;
	free(record);
}

static int record_add(struct table *table, const struct pair *pair, const struct item *item)
{
	struct place *from = NULL, *backend = NULL;
	size_t size = strlen(pair->key) + 1, extra = item->contact ? strlen(item->contact) + 1 : 0;
	struct record *record;

	if ((item->kind != ITEM_NODE && !(from = place_get(table, &item->dialled))) ||
	    (item->kind == ITEM_SERVICE && !(backend = place_get(table, &item->target))) ||
	    !(record = malloc(sizeof(*record) + size + extra)))
		return -ENOMEM;
	*record = (struct record){ record->key_text,  *item, pair->created,
				   table->generation, from,  backend };
	memcpy(record->key_text, pair->key, size);
	if (item->contact)
		record->item.contact = memcpy(record->key_text + size, item->contact, extra);
	if (!tsearch(record, &table->records, compare_keys)) {
		free(record);
		return -ENOMEM;
	}
	table->n_records++;
	list_prepend(&table->all, &record->all_link);
	list_prepend(from ? &from->claims : &table->nodes, &record->claim_link);
	if (backend)
		list_prepend(&backend->users, &record->user_link);
	if (from) {
		from->container |= item->kind == ITEM_PORT;
		mark_dirty(table, from);
	} else {
		table->nodes_dirty = true;
	}
	return 0;
}

static int update(struct table *table, const struct pair *pair)
{
	struct record *old = record_find(table, pair->key);
	struct b4ns_error err;
	struct item item;
	int r = pair->value ? layout_parse(pair->key, pair->value, &item, &err) : -ENOENT;

	if (old && r == 0 && old->created == pair->created &&
	    endpoint_equal(&old->item.target, &item.target) &&
	    strcmp(old->item.contact ?: "", item.contact ?: "") == 0) {
		old->generation = table->generation;
		return 0;
	}
	if (old)
		record_remove(table, old);
	if (r == 0 && table->n_records == RECORDS_MAX)
		r = fail(&err, -E2BIG, "there are more than %d entries", RECORDS_MAX);
	if (r == 0)
		return record_add(table, pair, &item);
	if (pair->value)
		note(table->notes, LOG_WARNING, "ignoring the etcd entry '%.160s': %s", pair->key,
		     err.message);
	return 0;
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

static int flush(struct table *table)
{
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

struct table *table_new(struct b4ns_ctx *ctx, const struct ip *node, struct notes *notes)
{
	struct table *table = malloc(sizeof(*table));

	if (!table)
		return NULL;
	*table = (struct table){ PTHREAD_MUTEX_INITIALIZER, ctx, notes, *node,
				 .places = MAP_OF(struct place, map_link, endpoint) };
	list_init(&table->all);
	list_init(&table->nodes);
	list_init(&table->dirty);
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	tdestroy(table->records, free);
	map_clear(&table->places, free);
	free(table->local);
	free(table);
}

int table_reserve(struct table *table, const struct endpoint *dialled)
{
	scoped_lock(&table->lock);
	struct place *place = place_get(table, dialled);

	if (!place)
		return -ENOMEM;
	place->reserved = true;
	return 0;
}

int table_update(struct table *table, const struct pair *pair)
{
	scoped_lock(&table->lock);

	return update(table, pair);
}

void table_mark(struct table *table)
{
	scoped_lock(&table->lock);

	table->generation++;
}

void table_sweep(struct table *table)
{
	scoped_lock(&table->lock);

	list_for_each(struct record, record, &table->all, all_link) {
		if (record->generation != table->generation)
			record_remove(table, record);
	}
}

bool table_has(struct table *table, const char *key)
{
	scoped_lock(&table->lock);

	return record_find(table, key);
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

int table_flush(struct table *table)
{
	scoped_lock(&table->lock);

	return flush(table);
}
