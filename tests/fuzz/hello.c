/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The input is read as a node's contact, and as the hello of a connection between pods. */

#include "fuzz.h"
#include "pods/contact.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_free char *text = fuzz_string(data, size);
	struct contact own, again;
	struct hello hello = { 0 }, written;
	struct endpoint server;
	struct ip client;

	if (contact_parse(text, &own, NULL) == 0)
		require(contact_parse(contact_format(&own).text, &again, NULL) == 0 &&
			endpoint_equal(&own.at, &again.at) &&
			!memcmp(own.key, again.key, KEY_SIZE));

	memset(own.key, 'a', KEY_SIZE);
	memcpy(&hello, data, MIN(size, sizeof(hello)));
	if (!hello_read(&hello, &own, &client, &server))
		return 0;
	written = hello_write(&own, &client, &server);
	require(memcmp(&written, &hello, sizeof(hello)) == 0);
	require(!ip_is_loopback(&client) && !ip_is_loopback(&server.ip) && server.port);
	return 0;
}
