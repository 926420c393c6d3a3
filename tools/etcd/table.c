/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "records.h"

#include <search.h>
#include <string.h>

#define RECORDS_MAX 1000000

static int compare_keys(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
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
