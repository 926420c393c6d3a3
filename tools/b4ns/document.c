/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "document.h"

#include <err.h>
#include <string.h>

static void need(bool allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
}

static bool is_string(struct json_object *value, const char *string)
{
	const char *text = json_text(value);

	return text && !strcmp(text, string);
}

void array_remove(struct json_object *array, const char *string)
{
	for (size_t i = array_length(array); i-- > 0;)
		if (is_string(json_object_array_get_idx(array, i), string))
			json_object_array_del_idx(array, i, 1);
}

struct json_object *member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

uint64_t member_number(struct json_object *object, const char *key)
{
	return json_object_get_uint64(json_member(object, key, json_type_int));
}

bool member_is(struct json_object *object, const char *key, const char *string)
{
	return is_string(member(object, key), string);
}

struct json_object *new_object(void)
{
	struct json_object *object = json_object_new_object();

	need(object);
	return object;
}

struct json_object *new_array(void)
{
	struct json_object *array = json_object_new_array();

	need(array);
	return array;
}

struct json_object *new_copy(struct json_object *value)
{
	struct json_object *copy = NULL;

	need(json_object_deep_copy(value, &copy, NULL) == 0);
	return copy;
}

struct json_object *member_set(struct json_object *object, const char *key,
			       struct json_object *value)
{
	need(json_set(object, key, value));
	return value;
}

void member_set_string(struct json_object *object, const char *key, const char *string)
{
	member_set(object, key, json_object_new_string(string));
}

void member_set_number(struct json_object *object, const char *key, uint64_t number)
{
	member_set(object, key, json_object_new_uint64(number));
}

struct json_object *array_add(struct json_object *array, struct json_object *value)
{
	need(json_push(array, value));
	return value;
}

void array_add_string(struct json_object *array, const char *string)
{
	array_add(array, json_object_new_string(string));
}

struct json_object *ensure_array(struct json_object *object, const char *key)
{
	return json_member(object, key, json_type_array) ?: member_set(object, key, new_array());
}

struct json_object *ensure_object(struct json_object *object, const char *key)
{
	return json_member(object, key, json_type_object) ?: member_set(object, key, new_object());
}

const char *document_format(struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(
		value,
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);

	need(text);
	return text;
}
