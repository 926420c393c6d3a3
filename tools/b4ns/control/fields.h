/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Reads the parts of a supervisor's reply, as they are shown. */

#include "document.h"
#include "port_list.h"

/* Its name, or else the start of its id, as plain text. */
struct title {
	char text[SHORT_NAME_MAX];
};
struct title title_of(struct json_object *container);

/* A member of a "ports" array, in the syntax of -p. */
struct port_text port_format(struct json_object *port);

/* The element @index of the array @key of @object, or NULL past its end. */
struct json_object *element_at(struct json_object *object, const char *key, size_t index);

/* A member, or "" where there is none. */
const char *text_at(struct json_object *object, const char *key);
