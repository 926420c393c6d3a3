/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pods/contact.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/text.h"

#define VERSION "pod1"

static const char digits[] = "0123456789abcdef";

int contact_make_key(struct contact *contact)
{
	/* Up to 256 bytes come whole, or not at all. */
	int r = checked(getrandom(contact->key, KEY_SIZE, 0));

	for (size_t i = 0; i < KEY_SIZE; i++)
		contact->key[i] = digits[contact->key[i] & 15];
	return MIN(r, 0);
}

/* A message never shows the text, which may hold a key. */
int contact_parse(const char *text, struct contact *ret, struct b4ns_error *err)
{
	char copy[2 * sizeof(struct contact_text)], *key = copy;
	bool fits = snprintf(copy, sizeof(copy), "%s", text) < (int)sizeof(copy);

	if (!fits || !endpoint_parse(strsep(&key, "/"), &ret->at) || !key)
		return error_set(err, -EINVAL, "a node's contact is not IP:PORT/KEY");
	if (!ip_is_v4(&ret->at.ip) || !ip_is_routable(&ret->at.ip))
		return error_set(err, -EINVAL,
				 "a node's contact needs a routable IPv4 address, not %s",
				 ip_format(&ret->at.ip).text);
	key = text_trim(key);
	for (char *at = key; *at; at++)
		*at = tolower((unsigned char)*at);
	if (strlen(key) != KEY_SIZE || strspn(key, digits) != KEY_SIZE)
		return error_set(err, -EINVAL, "a node's key is not %d hexadecimal digits",
				 KEY_SIZE);
	memcpy(ret->key, key, KEY_SIZE);
	return 0;
}

struct contact_text contact_format(const struct contact *contact)
{
	struct contact_text ret;

	snprintf(ret.text, sizeof(ret.text), "%s/%.*s", endpoint_format(&contact->at).text,
		 KEY_SIZE, contact->key);
	return ret;
}

struct hello hello_write(const struct contact *to, const struct ip *client,
			 const struct endpoint *server)
{
	struct hello hello = { .client = *client,
			       .server = server->ip,
			       .port = htons(server->port) };

	memcpy(hello.version, VERSION, sizeof(hello.version));
	memcpy(hello.key, to->key, KEY_SIZE);
	return hello;
}

static bool is_pod_address(const struct ip *ip)
{
	return ip_is_v4(ip) && ip_is_routable(ip);
}

bool hello_read(const struct hello *hello, const struct contact *own, struct ip *client,
		struct endpoint *server)
{
	unsigned int difference = 0;

	/* The time that this takes must not tell how much of the key was right. */
	for (size_t i = 0; i < KEY_SIZE; i++)
		difference |= hello->key[i] ^ own->key[i];
	*client = hello->client;
	*server = (struct endpoint){ hello->server, ntohs(hello->port) };
	return difference == 0 && memcmp(hello->version, VERSION, sizeof(hello->version)) == 0 &&
	       is_pod_address(client) && is_pod_address(&server->ip) && server->port != 0;
}
