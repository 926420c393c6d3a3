/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fields.h"

#include <stdio.h>

struct json_object *element_at(struct json_object *object, const char *key, size_t index)
{
	struct json_object *array = json_member(object, key, json_type_array);

	return array ? json_object_array_get_idx(array, index) : NULL;
}

const char *text_at(struct json_object *object, const char *key)
{
	const char *text = json_member_string(object, key);

	return text ? text : "";
}

struct title title_of(struct json_object *container)
{
	struct title title;

	short_name(json_member_string(container, "name") ?: json_member_string(container, "id") ?: "-", title.text);
	return title;
}

struct port_text port_format(struct json_object *port)
{
	struct ip address;
	struct port_row row = port_row_read(port, &address);

	return port_row_format(&row);
}
