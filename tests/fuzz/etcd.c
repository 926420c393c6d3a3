/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Each line is a message of etcd's watch, "KEY=VALUE", or a KEY to delete.  Whatever the layout
 * accepts, the library accepts too, and it reads back the same.
 */

#include "fuzz.h"
#include "table.h"

static void check_item(const struct pair *pair)
{
	char key[LAYOUT_KEY_MAX], value[LAYOUT_VALUE_MAX];
	struct item item, again;

	if (!pair->value || layout_parse(pair->key, pair->value, &item, NULL) < 0)
		return;
	require(layout_parse(layout_key(&item, "x", key), layout_value(&item, value), &again,
			     NULL) == 0);
	require(endpoint_equal(&item.dialled, &again.dialled) &&
		endpoint_equal(&item.target, &again.target));
	require(item.kind == ITEM_NODE || item.kind == ITEM_POD ||
		b4ns_redirect_set(NULL, endpoint_format(&item.dialled).text, value, 0, NULL) == 0);
}

static int on_pair(void *table, const struct pair *pair)
{
	check_item(pair);
	return table_update(table, pair);
}

static void on_flush(void *table)
{
	require(table_flush(table) == 0);
}

static void take_line(struct table *table, char *line, int64_t revision)
{
	struct watch watch = { "/bypass4netns/v1/", on_pair, on_flush, table };
	scoped_json message = NULL;
	const char *key;

	if (json_parse(line, strlen(line), "", &message, NULL) == 0) {
		store_watch_message(&watch, message, NULL);
	} else if (!*line) {
		table_sweep(table);
		table_mark(table);
		on_flush(table);
	} else {
		key = strsep(&line, "=");
		on_pair(table, &(struct pair){ key, line, revision });
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct b4ns_ctx *ctx;
	struct notes notes = { .lock = PTHREAD_MUTEX_INITIALIZER };
	scoped_string text = fuzz_string(data, size);
	struct ip node;
	struct table *table;
	int64_t revision = 0;

	require(ctx || b4ns_ctx_new(&ctx, NULL) == 0);
	layout_parse_ip("192.0.2.1", &node, NULL);
	table = table_new(ctx, &node, &notes);
	for (char *rest = text; rest;)
		take_line(table, strsep(&rest, "\n"), ++revision);

	/* This leaves the context empty for the next input. */
	table_mark(table);
	table_sweep(table);
	on_flush(table);
	table_free(table);
	return 0;
}
