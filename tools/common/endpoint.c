/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "endpoint.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static struct in6_addr address_from_ipv4(struct in_addr ipv4)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), ipv4.s_addr } };
}

bool address_read(const char *text, size_t length, struct in6_addr *ret)
{
	char copy[INET6_ADDRSTRLEN];
	struct in_addr ipv4;

	for (; length && isspace((unsigned char)text[0]); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	if (length > 2 && text[0] == '[' && text[length - 1] == ']') {
		text++;
		length -= 2;
	}
	if (length >= sizeof(copy))
		return false;
	snprintf(copy, sizeof(copy), "%.*s", (int)length, text);
	if (inet_pton(AF_INET, copy, &ipv4) != 1)
		return inet_pton(AF_INET6, copy, ret) == 1;
	*ret = address_from_ipv4(ipv4);
	return true;
}

char *address_format(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr32[3], text, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
	return text;
}

char *endpoint_format(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_MAX])
{
	char address[INET6_ADDRSTRLEN];

	snprintf(text, ENDPOINT_TEXT_MAX,
		 IN6_IS_ADDR_V4MAPPED(&endpoint->address) ? "%s:%u" : "[%s]:%u",
		 address_format(&endpoint->address, address), endpoint->port);
	return text;
}

struct endpoint endpoint_from_sockaddr(const struct sockaddr *sockaddr)
{
	const struct sockaddr_in6 *ipv6 = (const void *)sockaddr;
	const struct sockaddr_in *ipv4 = (const void *)sockaddr;

	if (sockaddr->sa_family == AF_INET6)
		return (struct endpoint){ ipv6->sin6_addr, ntohs(ipv6->sin6_port) };
	return (struct endpoint){ address_from_ipv4(ipv4->sin_addr), ntohs(ipv4->sin_port) };
}

int endpoint_compare(const void *a, const void *b)
{
	const struct endpoint *left = a, *right = b;

	return memcmp(&left->address, &right->address, sizeof(left->address))
		       ?: left->port - right->port;
}

bool address_is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address) ? address->s6_addr[12] == IN_LOOPBACKNET
					     : IN6_IS_ADDR_LOOPBACK(address);
}

bool address_is_wildcard(const struct in6_addr *address)
{
	return IN6_IS_ADDR_UNSPECIFIED(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr32[3] == INADDR_ANY);
}

const char *address_flaw(const struct in6_addr *address)
{
	bool mapped = IN6_IS_ADDR_V4MAPPED(address);
	uint32_t ipv4 = ntohl(address->s6_addr32[3]);

	if (mapped ? ipv4 >> 24 == 0 : IN6_IS_ADDR_UNSPECIFIED(address))
		return "wildcard";
	if (address_is_loopback(address))
		return "loopback";
	if (mapped ? ipv4 >> 16 == (169 << 8 | 254) : IN6_IS_ADDR_LINKLOCAL(address))
		return "link-local";
	if (mapped ? IN_MULTICAST(ipv4) : IN6_IS_ADDR_MULTICAST(address))
		return "multicast";
	if (mapped ? IN_BADCLASS(ipv4) : IN6_IS_ADDR_V4COMPAT(address))
		return "reserved";
	return NULL;
}
