/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * How one node's supervisor reaches another's, and what they say. A host socket shows only the
 * nodes' addresses, so a connection between pods starts with a hello that names the pods. One byte
 * in reply says that the server's node lets it through; a reset says that it does not.
 */

#include "base/address.h"

#define KEY_SIZE 32

/* As text, IP:PORT/KEY. Pods can dial that port too, but they do not know the key. */
struct contact {
	struct endpoint at;
	char key[KEY_SIZE];
};

struct contact_text {
	char text[ENDPOINT_TEXT_MAX + 1 + KEY_SIZE];
};

/* Gives @contact a new key. */
int contact_make_key(struct contact *contact);

int contact_parse(const char *text, struct contact *ret, struct b4ns_error *err);
struct contact_text contact_format(const struct contact *contact);

struct hello {
	char version[4];
	char key[KEY_SIZE];
	struct ip client, server;
	uint16_t port; /* the server's, in network byte order */
};

#define WELCOME '+'

struct hello hello_write(const struct contact *to, const struct ip *client,
			 const struct endpoint *server);

/* False unless it is of our version, has the key of @own, and names two IPv4 pods. */
bool hello_read(const struct hello *hello, const struct contact *own, struct ip *client,
		struct endpoint *server);
