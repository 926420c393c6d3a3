/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Editing JSON documents.  Functions that read take NULL, or a value of another type, as empty. */

#include "jsonio.h"

void array_remove(struct json_object *array, const char *string);

/* Borrowed, or NULL. */
struct json_object *member(struct json_object *object, const char *key);
uint64_t member_number(struct json_object *object, const char *key);
bool member_is(struct json_object *object, const char *key, const char *string);

/*
 * The rest end the program when memory runs out: a profile that lacks a rule must never be used.
 * Those that take a @value take it over, and return it borrowed.
 */
struct json_object *new_object(void);
struct json_object *new_array(void);
struct json_object *new_copy(struct json_object *value);
struct json_object *member_set(struct json_object *object, const char *key,
			       struct json_object *value);
void member_set_string(struct json_object *object, const char *key, const char *string);
void member_set_number(struct json_object *object, const char *key, uint64_t number);
struct json_object *array_add(struct json_object *array, struct json_object *value);
void array_add_string(struct json_object *array, const char *string);

/* The member, which is added empty if it is missing. */
struct json_object *ensure_array(struct json_object *object, const char *key);
struct json_object *ensure_object(struct json_object *object, const char *key);

/* Indented text, which belongs to @value. */
const char *document_format(struct json_object *value);
