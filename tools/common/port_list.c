/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "port_list.h"

#include <stdio.h>
#include <string.h>

struct port_row port_row_read(struct json_object *port, struct ip *address)
{
	const char *text = json_member_string(port, "host_address") ?: "";

	return (struct port_row){
		.address = ip_parse(text, address) ? address : NULL,
		.host = json_member_number(port, "host_port"),
		.host_count = json_member_number(port, "count"),
		.container = json_member_number(port, "container_port"),
		.container_count = json_member_number(port, "container_count"),
		.protocol = json_member_string(port, "protocol") ?: "",
	};
}

int port_row_target(const struct port_row *row, const char *protocol, unsigned int host)
{
	unsigned int step = host - row->host;

	if (step >= row->host_count || strcmp(row->protocol, protocol) != 0)
		return -1;
	return row->container + (row->container_count > 1 ? step : 0);
}

static char *put_range(char *to, unsigned int first, unsigned int count)
{
	to += sprintf(to, "%hu", (unsigned short)first);
	return count > 1 ? to + sprintf(to, "-%hu", (unsigned short)(first + count - 1)) : to;
}

struct port_text port_row_format(const struct port_row *row)
{
	struct port_text out;
	char *end = out.text;

	if (row->address)
		end += sprintf(end, ip_is_v4(row->address) ? "%.45s:" : "[%.45s]:",
			       ip_format(row->address).text);
	end = put_range(end, row->host, row->host_count);
	*end++ = ':';
	sprintf(put_range(end, row->container, row->container_count), "/%.3s", row->protocol);
	return out;
}

int port_list_append(char **list, const struct ip *address, unsigned int host,
		     unsigned int container, const char *protocol)
{
	struct port_row row = { address, host, 1, container, 1, protocol };

	return comma_list_append(list, port_row_format(&row).text);
}
