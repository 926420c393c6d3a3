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

	return port_row_format(&(struct port_row){
		ip_parse(text_at(port, "host_address"), &address) ? &address : NULL,
		json_member_number(port, "host_port"), json_member_number(port, "count"),
		json_member_number(port, "container_port"),
		json_member_number(port, "container_count"), text_at(port, "protocol") });
}
