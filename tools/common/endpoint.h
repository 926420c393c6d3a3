/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <arpa/inet.h>

#include "util.h"

#define ENDPOINT_TEXT_MAX (INET6_ADDRSTRLEN + sizeof("[]:65535"))

/* An address, with IPv4 in mapped form, and a port in host byte order. */
struct endpoint {
	struct in6_addr address;
	uint16_t port;
};

/* Reads an IP address, which may have brackets and white space around it. */
bool address_read(const char *text, size_t length, struct in6_addr *ret);

/* These write the one usual spelling, and return @text. */
char *address_format(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);
char *endpoint_format(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_MAX]);

struct endpoint endpoint_from_sockaddr(const struct sockaddr *sockaddr);
int endpoint_compare(const void *a, const void *b);

bool address_is_loopback(const struct in6_addr *address);
bool address_is_wildcard(const struct in6_addr *address);

/* "loopback" or the like if @address does not mean the same machine everywhere; else NULL. */
const char *address_flaw(const struct in6_addr *address);
