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

long long number_at(struct json_object *object, const char *key)
{
	return json_object_get_int64(json_object_object_get(object, key));
}

struct title title_of(struct json_object *container)
{
	struct title title;

	short_name(json_member_string(container, "name") ?: json_member_string(container, "id") ?: "-", title.text);
	return title;
}

static void range_format(long long first, long long count, char ret[16])
{
	if (count > 1)
		snprintf(ret, 16, "%hu-%hu", (unsigned short)first,
			 (unsigned short)(first + count - 1));
	else
		snprintf(ret, 16, "%hu", (unsigned short)first);
}

void port_format(struct json_object *port, char ret[PORT_SPEC_MAX])
{
	const char *address = text_at(port, "host_address");
	bool is_v6 = strchr(address, ':');
	char host[16];
	char container[16];

	range_format(number_at(port, "host_port"), number_at(port, "count"), host);
	range_format(number_at(port, "container_port"), number_at(port, "container_count"),
		     container);
	snprintf(ret, PORT_SPEC_MAX, "%s%.46s%s:%s:%s/%.3s", is_v6 ? "[" : "", address,
		 is_v6 ? "]" : "", host, container, text_at(port, "protocol"));
}
