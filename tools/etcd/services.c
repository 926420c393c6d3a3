/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "services.h"

#include <stdio.h>
#include <string.h>

#include "log.h"
#include "store.h"

/* One service: the backends that the user named, and what is to be written for them. */
struct edit {
	struct item service;
	char name[ENDPOINT_TEXT_MAX];

	char named[SERVICE_BACKENDS_MAX][ENDPOINT_TEXT_MAX];
	bool present[SERVICE_BACKENDS_MAX];
	size_t n_named;

	char keys[SERVICE_BACKENDS_MAX][LAYOUT_KEY_MAX]; /* of those that are present */
	size_t n_keys, n_stored;
};

static int find_named(const struct edit *edit, const char *backend)
{
	for (size_t i = 0; i < edit->n_named; i++)
		if (!strcmp(edit->named[i], backend))
			return (int)i;
	return -1;
}

static int parse_backends(struct edit *edit, const char *backends, struct b4ns_error *err)
{
	scoped_string list = strdup(backends);
	char *rest = list, *item;

	if (!list)
		return fail(err, -ENOMEM, "out of memory");
	while ((item = strtok_r(rest, LIST_SEPARATORS, &rest))) {
		struct address_text name;
		struct endpoint backend;

		if (layout_parse_endpoint(item, &backend, err) < 0)
			return -EINVAL;
		name = endpoint_format(&backend);
		if (find_named(edit, name.text) >= 0)
			continue;
		if (edit->n_named == SERVICE_BACKENDS_MAX)
			return fail(err, -EINVAL, "a service has %d backends at most",
				    SERVICE_BACKENDS_MAX);
		memcpy(edit->named[edit->n_named++], name.text, sizeof(name.text));
	}
	return edit->n_named ? 0 : fail(err, -EINVAL, "no backend is given for %s", edit->name);
}

/* With no backend named, every key of the service matches, a malformed one too. */
static int on_stored(void *userdata, const struct pair *pair)
{
	char backend[LAYOUT_VALUE_MAX];
	struct edit *edit = userdata;
	struct item item;
	int index = -1;

	edit->n_stored++;
	if (layout_parse(pair->key, pair->value, &item, NULL) == 0)
		index = find_named(edit, layout_value(&item, backend));
	if (index >= 0)
		edit->present[index] = true;
	if ((index >= 0 || !edit->n_named) && edit->n_keys < SERVICE_BACKENDS_MAX)
		snprintf(edit->keys[edit->n_keys++], LAYOUT_KEY_MAX, "%s", pair->key);
	return 0;
}

static int begin_edit(struct edit *edit, struct store *store, const struct cluster_options *options,
		      const char *service, const char *backends, struct b4ns_error *err)
{
	char folder[LAYOUT_KEY_MAX];
	int64_t r;

	edit->service.kind = ITEM_SERVICE;
	if (layout_parse_endpoint(service, &edit->service.dialled, err) < 0)
		return -EINVAL;
	snprintf(edit->name, sizeof(edit->name), "%s",
		 endpoint_format(&edit->service.dialled).text);
	r = (backends ? parse_backends(edit, backends, err) : 0) ?: store_open(store, options, err);
	r = r ?: store_list(store, layout_key(&edit->service, "", folder), on_stored, edit, err);
	return r < 0 ? (int)r : 0;
}

static int write_pairs(struct store *store, const struct pair *pairs, size_t count,
		       struct b4ns_error *err)
{
	int r = 0;

	for (size_t done = 0; r == 0 && done < count; done += STORE_BATCH_MAX)
		r = store_write(store, pairs + done,
				count - done < STORE_BATCH_MAX ? count - done : STORE_BATCH_MAX, 0,
				err);
	return r;
}

int services_add(const struct cluster_options *options, const char *service, const char *backends,
		 struct b4ns_error *err)
{
	struct pair pairs[SERVICE_BACKENDS_MAX];
	scoped_store store = { 0 };
	struct edit edit = { 0 };
	size_t count = 0;
	int r = begin_edit(&edit, &store, options, service, backends ?: "", err);

	if (r < 0)
		return r;
	if (find_named(&edit, edit.name) >= 0)
		return fail(err, -EINVAL, "%s cannot be its own backend", edit.name);
	for (size_t i = 0; i < edit.n_named; i++) {
		if (edit.present[i])
			continue;
		pairs[count].key = layout_key(&edit.service, edit.named[i], edit.keys[count]);
		pairs[count++].value = edit.named[i];
	}
	if (edit.n_stored + count > SERVICE_BACKENDS_MAX)
		return fail(err, -E2BIG, "%s would have more than %d backends", edit.name,
			    SERVICE_BACKENDS_MAX);
	return write_pairs(&store, pairs, count, err);
}

int services_remove(const struct cluster_options *options, const char *service,
		    const char *backends, struct b4ns_error *err)
{
	struct pair pairs[SERVICE_BACKENDS_MAX];
	scoped_store store = { 0 };
	struct edit edit = { 0 };
	int r = begin_edit(&edit, &store, options, service, backends, err);

	if (r < 0)
		return r;
	if (!edit.n_stored)
		return fail(err, -ENOENT, "there is no service %s", edit.name);
	for (size_t i = 0; i < edit.n_named; i++)
		if (!edit.present[i])
			return fail(err, -ENOENT, "%s is no backend of %s", edit.named[i],
				    edit.name);
	for (size_t i = 0; i < edit.n_keys; i++)
		pairs[i] = (struct pair){ .key = edit.keys[i] };
	return write_pairs(&store, pairs, edit.n_keys, err);
}

struct listing {
	backend_fn fn;
	void *userdata;
};

static int on_listed(void *userdata, const struct pair *pair)
{
	char backend[LAYOUT_VALUE_MAX];
	struct listing *listing = userdata;
	struct b4ns_error err;
	struct item item;

	if (layout_parse(pair->key, pair->value, &item, &err) < 0)
		log_warning("ignoring the etcd entry '%.160s': %s", pair->key, err.message);
	else
		listing->fn(listing->userdata, endpoint_format(&item.dialled).text,
			    layout_value(&item, backend));
	return 0;
}

int services_list(const struct cluster_options *options, backend_fn fn, void *userdata,
		  struct b4ns_error *err)
{
	struct listing listing = { fn, userdata };
	scoped_store store = { 0 };
	int64_t r = store_open(&store, options, err)
			    ?: store_list(&store, LAYOUT_SERVICES, on_listed, &listing, err);

	return r < 0 ? (int)r : 0;
}
