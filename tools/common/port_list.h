/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Ports as the supervisor lists them, and in the syntax of -p. */

#include "base/address.h"
#include "jsonio.h"

/* Ports in a row on the host. */
struct port_row {
	const struct ip *address; /* NULL for every address of both families */
	unsigned int host, host_count;
	unsigned int container, container_count;
	const char *protocol;
};

/* Reads an element of a status's "ports".  The row borrows from @port and from @address. */
struct port_row port_row_read(struct json_object *port, struct ip *address);

/* The container's port that @host leads to, or -1 if the row does not have it. */
int port_row_target(const struct port_row *row, const char *protocol, unsigned int host);

struct port_text {
	char text[ENDPOINT_TEXT_MAX + sizeof("-65535:65535-65535/tcp")];
};

struct port_text port_row_format(const struct port_row *row);

/* Appends one port to a list of comma_list_append()'s. */
int port_list_append(char **list, const struct ip *address, unsigned int host,
		     unsigned int container, const char *protocol);
