/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "store.h"

#include <inttypes.h>
#include <resolv.h>
#include <stdio.h>
#include <string.h>

#define PAGE_KEYS 4096

int store_open(struct store *store, const struct cluster_options *options, struct b4ns_error *err)
{
	return layout_root(options->prefix, store->root, err)
		       ?: gateway_new(options, &store->gateway, err);
}

void store_close(struct store *store)
{
	gateway_free(store->gateway);
	store->gateway = NULL;
}

/* The gateway writes bytes in base64, and 64-bit numbers as strings, which it omits if zero. */
static char *get_bytes(struct json_object *object, const char *key, size_t *ret_length)
{
	const char *text = json_member_string(object, key) ?: "";
	size_t size = strlen(text) + 1;
	char *bytes = malloc(size);
	int length;

	if (!bytes)
		return NULL;
	length = b64_pton(text, (unsigned char *)bytes, size);
	*ret_length = length < 0 ? 0 : length;
	bytes[*ret_length] = '\0';
	return bytes;
}

static char *get_text(struct json_object *object, const char *key)
{
	size_t length;
	char *text = get_bytes(object, key, &length);

	for (size_t i = 0; text && i < length; i++)
		text[i] = text[i] ?: '?';
	return text;
}

static bool set_bytes(struct json_object *object, const char *key, const char *bytes, size_t length)
{
	size_t size = length / 3 * 4 + 5;
	scoped_string text = malloc(size);

	return text && b64_ntop((const unsigned char *)bytes, length, text, size) >= 0 &&
	       json_set_string(object, key, text);
}

static bool set_key(struct json_object *object, const struct store *store, const char *key)
{
	char full[LAYOUT_ROOT_MAX + LAYOUT_KEY_MAX];

	snprintf(full, sizeof(full), "%s%s", store->root, key);
	return set_bytes(object, "key", full, strlen(full));
}

static struct json_object *new_range(const struct store *store, const char *folder)
{
	scoped_json range = json_object_new_object();
	char end[LAYOUT_ROOT_MAX + LAYOUT_KEY_MAX];
	int length = snprintf(end, sizeof(end), "%s%s", store->root, folder);

	end[length - 1]++;
	if (!set_key(range, store, folder) || !set_bytes(range, "range_end", end, length))
		return NULL;
	return json_object_get(range);
}

static int call(struct store *store, const char *method, struct json_object *request,
		struct json_object **ret, struct b4ns_error *err)
{
	const char *body = json_object_to_json_string_ext(request, JSON_C_TO_STRING_PLAIN);

	if (!body)
		return fail(err, -ENOMEM, "out of memory");
	return gateway_call(store->gateway, method, body, ret, err);
}

static int deliver(const char *root, struct json_object *kv, bool deleted, pair_fn fn,
		   void *userdata, struct b4ns_error *err)
{
	scoped_string key = get_text(kv, "key");
	scoped_string value = get_text(kv, "value");
	struct pair pair = { .value = deleted ? NULL : value };
	int r;

	if (!key || !value)
		return fail(err, -ENOMEM, "out of memory");
	if (strncmp(key, root, strlen(root)) != 0)
		return fail(err, -EPROTO, "etcd sent a key that we did not ask for");
	pair.key = key + strlen(root);
	pair.created = json_member_number(kv, "create_revision");
	r = fn(userdata, &pair);
	return r < 0 ? fail(err, r, "cannot keep etcd's entries: %s", strerror(-r)) : 0;
}

/* Returns 1 if @range has been moved on to another page. */
static int take_page(struct store *store, struct json_object *range, struct json_object *page,
		     pair_fn fn, void *userdata, struct b4ns_error *err)
{
	struct json_object *kvs = json_member(page, "kvs", json_type_array), *kv = NULL;
	scoped_string last = NULL;
	size_t length;

	for (size_t i = 0; i < array_length(kvs); i++) {
		int r;

		kv = json_object_array_get_idx(kvs, i);
		r = deliver(store->root, kv, false, fn, userdata, err);
		if (r < 0)
			return r;
	}
	if (!kv || !json_object_get_boolean(json_member(page, "more", json_type_boolean)))
		return 0;
	/* The smallest key after the last is that key with its terminating NUL. */
	last = get_bytes(kv, "key", &length);
	if (!last || !set_bytes(range, "key", last, length + 1))
		return fail(err, -ENOMEM, "out of memory");
	return 1;
}

int64_t store_list(struct store *store, const char *folder, pair_fn fn, void *userdata,
		   struct b4ns_error *err)
{
	scoped_json range = new_range(store, folder);
	int64_t revision = 0;
	int limit = PAGE_KEYS, r;

	do {
		scoped_json page = NULL;

		if (!json_set_number(range, "limit", limit) ||
		    !json_set_number(range, "revision", revision))
			return fail(err, -ENOMEM, "out of memory");
		r = call(store, "kv/range", range, &page, err);
		if (r == -EMSGSIZE && limit > 1) {
			limit /= 4;
			r = 1;
		} else if (r == 0) {
			limit = limit < PAGE_KEYS ? limit * 4 : limit;
			revision = revision
					   ?: json_member_number(
						      json_object_object_get(page, "header"),
						      "revision");
			/* Any JSON would otherwise pass for an empty table. */
			if (revision <= 0 || revision == INT64_MAX)
				return fail(err, -EPROTO, "the answer is not etcd's");
			r = take_page(store, range, page, fn, userdata, err);
		}
	} while (r > 0);
	return r < 0 ? r : revision;
}

int store_watch_message(void *userdata, struct json_object *message, struct b4ns_error *err)
{
	struct json_object *result = json_member(message, "result", json_type_object);
	struct json_object *events = json_member(result, "events", json_type_array);
	struct watch *watch = userdata;
	int r = 0;

	if (!result)
		return fail(err, -EHOSTUNREACH, "%s",
			    json_member_string(json_object_object_get(message, "error"), "message")
				    ?: "the watch has failed");
	if (json_object_get_boolean(json_member(result, "canceled", json_type_boolean)))
		return fail(err, -ESTALE, "%s",
			    json_member_string(result, "cancel_reason") ?: "history was compacted");
	for (size_t i = 0; r == 0 && i < array_length(events); i++) {
		struct json_object *event = json_object_array_get_idx(events, i);

		r = deliver(watch->root, json_object_object_get(event, "kv"),
			    !strcmp(json_member_string(event, "type") ?: "PUT", "DELETE"),
			    watch->fn, watch->userdata, err);
	}
	watch->flush(watch->userdata);
	return r;
}

int store_watch(struct store *store, int64_t revision, struct watch *watch, struct b4ns_error *err)
{
	scoped_json request = json_object_new_object();
	struct json_object *range = new_range(store, "");
	const char *body;

	if (!json_set(request, "create_request", range) ||
	    !json_set_number(range, "start_revision", revision + 1) ||
	    !(body = json_object_to_json_string_ext(request, JSON_C_TO_STRING_PLAIN)))
		return fail(err, -ENOMEM, "out of memory");
	return gateway_stream(store->gateway, "watch", body, store_watch_message, watch, err);
}

static bool add_operation(struct json_object *operations, const struct store *store,
			  const struct pair *pair, int64_t lease)
{
	struct json_object *operation = json_object_new_object(), *request;

	if (!json_push(operations, operation))
		return false;
	request = json_object_new_object();
	if (!json_set(operation, pair->value ? "request_put" : "request_delete_range", request) ||
	    !set_key(request, store, pair->key))
		return false;
	return !pair->value || (set_bytes(request, "value", pair->value, strlen(pair->value)) &&
				json_set_number(request, "lease", lease));
}

int store_write(struct store *store, const struct pair *pairs, size_t count, int64_t lease,
		struct b4ns_error *err)
{
	scoped_json request = json_object_new_object();
	struct json_object *operations = json_object_new_array();
	bool built = json_set(request, "success", operations);

	for (size_t i = 0; built && i < count; i++)
		built = add_operation(operations, store, &pairs[i], lease);
	if (!built)
		return fail(err, -ENOMEM, "out of memory");
	return call(store, "kv/txn", request, NULL, err);
}

int store_grant(struct store *store, int64_t lease, unsigned int ttl, struct b4ns_error *err)
{
	char body[64];
	int r;

	snprintf(body, sizeof(body), "{\"ID\":\"%" PRId64 "\",\"TTL\":%u}", lease, ttl);
	r = gateway_call(store->gateway, "lease/grant", body, NULL, err);
	return r == -EEXIST ? 0 : r;
}

#define LEASE_BODY "{\"ID\":\"%" PRId64 "\"}"

int store_renew(struct store *store, int64_t lease, struct b4ns_error *err)
{
	scoped_json answer = NULL;
	char body[64];
	int r;

	snprintf(body, sizeof(body), LEASE_BODY, lease);
	r = gateway_call(store->gateway, "lease/keepalive", body, &answer, err);
	if (r == 0 && json_member_number(json_object_object_get(answer, "result"), "TTL") <= 0)
		return fail(err, -ENOENT, "our lease has gone");
	return r;
}

void store_revoke(struct store *store, int64_t lease)
{
	char body[64];

	snprintf(body, sizeof(body), LEASE_BODY, lease);
	gateway_last_call(store->gateway, "lease/revoke", body);
}
