/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/address.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <stdio.h>

#include "base/text.h"

#define TEXT_MAX 128

struct ip ip_from_data(int family, const void *data)
{
	struct ip ip = { .bytes = { [10] = 0xff, [11] = 0xff } };

	if (family == AF_INET)
		memcpy(ip.bytes + 12, data, 4);
	else
		memcpy(ip.bytes, data, 16);
	return ip;
}

struct ip ip_any(int family)
{
	return ip_from_data(family, &in6addr_any);
}

struct ip ip_loopback(int family)
{
	return family == AF_INET ? ip_from_data(family, "\177\0\0\1")
				 : ip_from_data(family, &in6addr_loopback);
}

bool ip_is_any(const struct ip *ip)
{
	return memcmp(ip_data(ip), &in6addr_any, ip_size(ip)) == 0;
}

bool ip_is_loopback(const struct ip *ip)
{
	return ip_is_v4(ip) ? ip_data(ip)[0] == 127 : memcmp(ip, &in6addr_loopback, 16) == 0;
}

bool ip_is_link_local(const struct ip *ip)
{
	const uint8_t *data = ip_data(ip);

	if (ip_is_v4(ip))
		return data[0] == 169 && data[1] == 254;
	return data[0] == 0xfe && (data[1] & 0xc0) == 0x80;
}

bool ip_is_multicast(const struct ip *ip)
{
	return ip_is_v4(ip) ? ip_data(ip)[0] >> 4 == 0xe : ip_data(ip)[0] == 0xff;
}

const char *ip_flaw(const struct ip *ip)
{
	const uint8_t *data = ip_data(ip);

	if (ip_is_v4(ip) ? data[0] == 0 : ip_is_any(ip))
		return "wildcard";
	if (ip_is_loopback(ip))
		return "loopback";
	if (ip_is_link_local(ip))
		return "link-local";
	if (ip_is_multicast(ip))
		return "multicast";
	if (ip_is_v4(ip) ? data[0] >= 240 : memcmp(data, &in6addr_any, 12) == 0)
		return "reserved";
	return NULL;
}

bool ip_is_routable(const struct ip *ip)
{
	return !ip_flaw(ip);
}

bool prefix_contains(const struct prefix *prefix, const struct ip *ip)
{
	size_t whole = prefix->length / 8, rest = prefix->length % 8;

	if (ip_is_v4(&prefix->ip) != ip_is_v4(ip) || memcmp(&prefix->ip, ip, whole) != 0)
		return false;
	return rest == 0 || (prefix->ip.bytes[whole] ^ ip->bytes[whole]) >> (8 - rest) == 0;
}

bool endpoint_from_socket(struct endpoint *ret, const union socket_address *address, size_t size)
{
	if (size >= sizeof(address->v4) && address->any.sa_family == AF_INET) {
		ret->ip = ip_from_data(AF_INET, &address->v4.sin_addr);
		ret->port = ntohs(address->v4.sin_port);
		return true;
	}
	/* The kernel still takes RFC 2133's form, which has no scope. */
	if (size >= offsetof(struct sockaddr_in6, sin6_scope_id) &&
	    address->any.sa_family == AF_INET6) {
		ret->ip = ip_from_data(AF_INET6, &address->v6.sin6_addr);
		ret->port = ntohs(address->v6.sin6_port);
		return true;
	}
	return false;
}

struct endpoint endpoint_from_sockaddr(const struct sockaddr *address)
{
	union socket_address copy = { 0 };
	struct endpoint endpoint = { 0 };

	memcpy(&copy, address, address->sa_family == AF_INET ? sizeof(copy.v4) : sizeof(copy.v6));
	endpoint_from_socket(&endpoint, &copy, sizeof(copy));
	return endpoint;
}

struct endpoint endpoint_from_diag(const struct inet_diag_msg *socket, bool peer)
{
	const struct inet_diag_sockid *id = &socket->id;

	return (struct endpoint){ ip_from_data(socket->idiag_family,
					       peer ? id->idiag_dst : id->idiag_src),
				  ntohs(peer ? id->idiag_dport : id->idiag_sport) };
}

socklen_t endpoint_to_socket(const struct endpoint *endpoint, int family, union socket_address *ret)
{
	memset(ret, 0, sizeof(*ret));
	ret->any.sa_family = family;
	if (family == AF_INET) {
		ret->v4.sin_port = htons(endpoint->port);
		memcpy(&ret->v4.sin_addr, endpoint->ip.bytes + 12, 4);
		return sizeof(ret->v4);
	}
	ret->v6.sin6_port = htons(endpoint->port);
	memcpy(&ret->v6.sin6_addr, &endpoint->ip, 16);
	return sizeof(ret->v6);
}

static char *copy_trimmed(char buffer[TEXT_MAX], const char *text)
{
	if (snprintf(buffer, TEXT_MAX, "%s", text) >= TEXT_MAX)
		buffer[0] = '\0';
	return text_trim(buffer);
}

bool ip_parse(const char *text, struct ip *ret)
{
	char buffer[TEXT_MAX], *bare = copy_trimmed(buffer, text);
	size_t length = strlen(bare);
	uint8_t data[16];
	int family;

	if (length > 2 && bare[0] == '[' && bare[length - 1] == ']') {
		bare[length - 1] = '\0';
		bare++;
	}
	family = strchr(bare, ':') ? AF_INET6 : AF_INET;
	if (inet_pton(family, bare, data) != 1)
		return false;
	*ret = ip_from_data(family, data);
	return true;
}

bool prefix_parse(const char *text, struct prefix *ret)
{
	char buffer[TEXT_MAX], *length_text = copy_trimmed(buffer, text);
	const char *address = strsep(&length_text, "/");
	unsigned long bits = strchr(address, ':') ? 128 : 32, length = bits;

	if (!ip_parse(address, &ret->ip))
		return false;
	if (length_text && !text_to_number(length_text, bits, &length))
		return false;
	ret->length = length + 128 - bits;
	return true;
}

bool endpoint_parse(const char *text, struct endpoint *ret)
{
	char buffer[TEXT_MAX], *address = copy_trimmed(buffer, text),
			       *colon = strrchr(address, ':');
	unsigned long port;

	if (!colon || !text_to_number(colon + 1, UINT16_MAX, &port) || port == 0)
		return false;
	*colon = '\0';
	if (strchr(address, ':') && address[0] != '[')
		return false;
	ret->port = port;
	return ip_parse(address, &ret->ip);
}

struct address_text ip_format(const struct ip *ip)
{
	struct address_text out;

	inet_ntop(ip_family(ip), ip_data(ip), out.text, INET6_ADDRSTRLEN);
	return out;
}

struct address_text endpoint_format(const struct endpoint *endpoint)
{
	struct address_text out;

	snprintf(out.text, sizeof(out.text), ip_is_v4(&endpoint->ip) ? "%.45s:%u" : "[%.45s]:%u",
		 ip_format(&endpoint->ip).text, endpoint->port);
	return out;
}
