/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "settings.h"

#include <string.h>
#include <sys/param.h>

void settings_clear(struct settings *settings)
{
	free(settings->publish);
	free(settings->ignore);
	free(settings->outbound_address);
	*settings = (struct settings){ 0 };
}

int settings_copy(struct settings *to, const struct settings *from)
{
	settings_clear(to);
	to->any = from->any;
	to->disabled = from->disabled;
	to->flags = from->flags;
	if ((from->publish && comma_list_append(&to->publish, from->publish) < 0) ||
	    (from->ignore && comma_list_append(&to->ignore, from->ignore) < 0) ||
	    (from->outbound_address &&
	     comma_list_append(&to->outbound_address, from->outbound_address) < 0))
		return -ENOMEM;
	return 0;
}

static bool claims_key(const char *key)
{
	return !strncasecmp(key + strspn(key, BLANKS), ANNOTATION, strlen(ANNOTATION));
}

struct json_object *settings_select(struct json_object *annotations)
{
	scoped_json ours = json_object_new_object();

	if (!json_object_is_type(annotations, json_type_object))
		return json_object_get(ours);
	json_object_object_foreach(annotations, key, value) {
		/* A null would pass for a failed allocation, so another value that is no string stands for it. */
		if (claims_key(key) &&
		    !json_set(ours, key, value ? json_object_get(value) : json_object_new_int(0)))
			return NULL;
	}
	return json_object_get(ours);
}

static int set_enabled(struct settings *settings, const char *value, unsigned int flag,
		       struct b4ns_error *err)
{
	int on = parse_boolean(value, err);

	if (on >= 0)
		settings->disabled = !on;
	return MIN(on, 0);
}

static int set_flag(struct settings *settings, const char *value, unsigned int flag,
		    struct b4ns_error *err)
{
	int on = parse_boolean(value, err);

	if (on >= 0)
		settings->flags = on ? settings->flags | flag : settings->flags & ~flag;
	return MIN(on, 0);
}

static int set_publish(struct settings *settings, const char *value, unsigned int flag,
		       struct b4ns_error *err)
{
	int r = b4ns_publish_check(value, err);

	return r < 0 ? r : comma_list_append(&settings->publish, value);
}

static int set_ignore(struct settings *settings, const char *value, unsigned int flag,
		      struct b4ns_error *err)
{
	return comma_list_append(&settings->ignore, value);
}

static int set_outbound(struct settings *settings, const char *value, unsigned int flag,
			struct b4ns_error *err)
{
	free(settings->outbound_address);
	settings->outbound_address = NULL;
	return comma_list_append(&settings->outbound_address, value);
}

static const struct annotation {
	const char *key;
	int (*set)(struct settings *settings, const char *value, unsigned int flag,
		   struct b4ns_error *err);
	unsigned int flag;
} known[] = {
	{ ANNOTATION, set_enabled },
	{ ANNOTATION ".publish", set_publish },
	{ ANNOTATION ".ignore", set_ignore },
	{ ANNOTATION ".direct", set_flag, B4NS_CONTAINER_DIRECT },
	{ ANNOTATION ".nested", set_flag, B4NS_CONTAINER_NESTED },
	{ ANNOTATION ".pod", set_flag, B4NS_CONTAINER_POD },
	{ ANNOTATION ".export", set_flag, B4NS_CONTAINER_EXPORT },
	{ ANNOTATION ".outbound-address", set_outbound },
};

static int blame(struct b4ns_error *err, int code, const char *key, const struct b4ns_error *cause)
{
	return fail(err, code, "annotation %s: %s", key,
		    code == -ENOMEM ? "out of memory" : cause->message);
}

int settings_set(struct settings *settings, const char *key, const char *value,
		 struct b4ns_error *err)
{
	scoped_string key_copy = NULL;
	scoped_string value_copy = NULL;
	const char *name, *text;
	struct b4ns_error cause = { "it has no value" };

	if (!claims_key(key))
		return 0;
	key_copy = strdup(key);
	value_copy = strdup(value);
	if (!key_copy || !value_copy)
		return blame(err, -ENOMEM, key, &cause);
	name = text_trim(key_copy);
	text = text_trim(value_copy);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		int r;

		if (strcasecmp(name, known[i].key) != 0)
			continue;
		r = *text ? known[i].set(settings, text, known[i].flag, &cause) : -EINVAL;
		if (r < 0)
			return blame(err, r, name, &cause);
		settings->any = true;
		return 0;
	}
	return fail(err, -EINVAL,
		    "unknown annotation %.80s; there are " ANNOTATION " and " ANNOTATION
		    ".{publish,ignore,direct,nested,pod,export,outbound-address}",
		    name);
}

int settings_parse(struct settings *settings, struct json_object *annotations,
		   struct b4ns_error *err)
{
	if (!annotations)
		return 0;
	if (!json_object_is_type(annotations, json_type_object))
		return fail(err, -EINVAL, "the annotations are not a JSON object");

	json_object_object_foreach(annotations, key, value) {
		const char *text = json_text(value);
		int r;

		if (!text && claims_key(key))
			return fail(err, -EINVAL, "annotation %.80s: its value is no string", key);
		r = text ? settings_set(settings, key, text, err) : 0;
		if (r < 0)
			return r;
	}
	return 0;
}

static int apply_outbound(struct b4ns_container *container, const char *list,
			  struct b4ns_error *err)
{
	scoped_string copy = strdup(list);
	char *rest;
	int r = 0;

	if (!copy)
		return -ENOMEM;
	for (char *address = strtok_r(copy, LIST_SEPARATORS, &rest); address && r == 0;
	     address = strtok_r(NULL, LIST_SEPARATORS, &rest))
		r = b4ns_container_set_outbound_address(container, address, err);
	return r;
}

static int apply(const struct settings *settings, struct b4ns_ctx *ctx,
		 struct b4ns_container *container, struct b4ns_error *err)
{
	struct b4ns_error cause = { "" };
	const char *key = NULL;
	int r = 0;

	if (settings->disabled)
		return b4ns_container_ignore(container, "0.0.0.0/0,::/0", err);
	if (settings->ignore) {
		key = ANNOTATION ".ignore";
		r = b4ns_container_ignore(container, settings->ignore, &cause);
	}
	if (r == 0 && settings->outbound_address) {
		key = ANNOTATION ".outbound-address";
		r = apply_outbound(container, settings->outbound_address, &cause);
	}
	if (r == 0 && settings->publish) {
		key = ANNOTATION ".publish";
		r = b4ns_publish_add(ctx, container, settings->publish, &cause);
	}
	if (r == 0)
		return 0;
	/* Settings that came from a command line have no annotation to blame. */
	if (!settings->any && r != -ENOMEM)
		return fail(err, r, "%s", cause.message);
	return blame(err, r, key, &cause);
}

int settings_new_container(const struct settings *settings, struct b4ns_ctx *ctx, const char *name,
			   struct b4ns_container **ret, struct b4ns_error *err)
{
	struct b4ns_container *container;
	int r = b4ns_container_new(
		ctx, name, settings->disabled ? B4NS_CONTAINER_NO_SHARED_PORTS : settings->flags,
		&container);

	if (r < 0)
		return fail(err, r, "cannot set up the container: %s", strerror(-r));
	r = apply(settings, ctx, container, err);
	if (r < 0) {
		b4ns_container_free(container);
		return r;
	}
	*ret = container;
	return 0;
}
