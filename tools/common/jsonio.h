/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <json.h>

#include "util.h"

/* The largest JSON document that a tool takes, from a file or a socket. */
#define JSON_SIZE_MAX (4 << 20)

static inline void json_drop(struct json_object **object)
{
	json_object_put(*object);
}

#define scoped_json __attribute__((cleanup(json_drop))) struct json_object *

/*
 * Each reads one JSON object, after an optional byte-order mark, and returns 0 or a negative
 * errno.  The caller owns *@ret.  A message starts with @name or @path.
 */
int json_parse(const char *text, size_t length, const char *name, struct json_object **ret,
	       struct b4ns_error *err);
int json_read_fd(int fd, const char *name, struct json_object **ret, struct b4ns_error *err);
int json_read_file(const char *path, struct json_object **ret, struct b4ns_error *err);

/* A document that arrives in parts.  Start from all zeroes, and free @text. */
struct json_buffer {
	char *text; /* not terminated */
	size_t length, room;
};

/* Returns 0, -ENOMEM, or -E2BIG past JSON_SIZE_MAX. */
int json_buffer_append(struct json_buffer *buffer, const char *data, size_t length);

/* Returns a file in memory that holds @object, which may be NULL from a failed allocation. */
int json_to_memfd(struct json_object *object);

/* A borrowed member, or NULL if @object is no object or has no such member of that type. */
struct json_object *json_member(struct json_object *object, const char *key, enum json_type type);
const char *json_member_string(struct json_object *object, const char *key);

/* A member as a number: true is 1, a string is read for its digits, and a missing one is 0. */
long long json_member_number(struct json_object *object, const char *key);

/* The text of a string, or NULL if @value is no string or holds a NUL. */
const char *json_text(struct json_object *value);

/* These take NULL, or a value of another type, as empty. */
#define array_foreach(item, array) \
	for (struct json_object *item##_array = (array), *(item) = NULL; item##_array; \
	     item##_array = NULL) \
		for (size_t item##_index = 0; array_get(item##_array, item##_index, &(item)); \
		     item##_index++)

size_t array_length(struct json_object *array);
bool array_get(struct json_object *array, size_t index, struct json_object **ret);

/* Whether @array is an array that holds @string. */
bool json_has_string(struct json_object *array, const char *string);

/*
 * Add a new @value to an object or an array, which takes it over even on failure.  Either may be
 * NULL from a failed allocation.  They return whether it worked.
 */
bool json_set(struct json_object *object, const char *key, struct json_object *value);
bool json_push(struct json_object *array, struct json_object *value);

/* The same for plain values. With a @text of NULL, nothing is added, and that counts as working. */
bool json_set_string(struct json_object *object, const char *key, const char *text);
bool json_set_number(struct json_object *object, const char *key, long long number);
bool json_set_boolean(struct json_object *object, const char *key, bool value);
