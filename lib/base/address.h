/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <netinet/in.h>

#include "base/util.h"

/* An address of either family. IPv4 is kept in its mapped form, so each has one spelling. */
struct ip {
	uint8_t bytes[16];
};

struct endpoint {
	struct ip ip;
	uint16_t port; /* in host byte order */
};

struct prefix {
	struct ip ip;
	uint8_t length; /* of all 128 bits */
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

#define ENDPOINT_TEXT_MAX (INET6_ADDRSTRLEN + sizeof("[]:65535"))

struct address_text {
	char text[ENDPOINT_TEXT_MAX];
};

static inline bool ip_is_v4(const struct ip *ip)
{
	return memcmp(ip->bytes, "\0\0\0\0\0\0\0\0\0\0\377\377", 12) == 0;
}

static inline bool ip_equal(const struct ip *a, const struct ip *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && ip_equal(&a->ip, &b->ip);
}

static inline int ip_family(const struct ip *ip)
{
	return ip_is_v4(ip) ? AF_INET : AF_INET6;
}

/* The address as it is on the wire: 4 or 16 bytes. */
static inline size_t ip_size(const struct ip *ip)
{
	return ip_is_v4(ip) ? 4 : 16;
}

static inline const uint8_t *ip_data(const struct ip *ip)
{
	return ip->bytes + sizeof(ip->bytes) - ip_size(ip);
}

/* The kernel does not tell whether bind(2) picked a port, so this goes by a new namespace's range. */
static inline bool port_looks_picked(unsigned int port)
{
	return port == 0 || (port >= 32768 && port <= 60999);
}

/* For things that are kept for each family. */
static inline int family_index(int family)
{
	return family == AF_INET6;
}

struct ip ip_from_data(int family, const void *data);
struct ip ip_any(int family);
struct ip ip_loopback(int family);

bool ip_is_any(const struct ip *ip);
bool ip_is_loopback(const struct ip *ip);
bool ip_is_link_local(const struct ip *ip);

/* False for addresses whose meaning depends on who uses them, and for groups. */
bool ip_is_routable(const struct ip *ip);

/* "loopback" or the like if @ip is not routable; else NULL. */
const char *ip_flaw(const struct ip *ip);

bool ip_is_multicast(const struct ip *ip);

bool prefix_contains(const struct prefix *prefix, const struct ip *ip);

/* False if @address is not of an IP family, or is too short for the kernel to accept. */
bool endpoint_from_socket(struct endpoint *ret, const union socket_address *address, size_t size);

/* For an address that is known to be whole, and of an IP family. */
struct endpoint endpoint_from_sockaddr(const struct sockaddr *address);

/* One end of a socket that sock_diag(7) has described. */
struct inet_diag_msg;
struct endpoint endpoint_from_diag(const struct inet_diag_msg *socket, bool peer);

/* With AF_INET6, an IPv4 endpoint comes out mapped. Returns the size. */
socklen_t endpoint_to_socket(const struct endpoint *endpoint, int family,
			     union socket_address *ret);

/* These accept surrounding white space, and brackets around IPv6. */
bool ip_parse(const char *text, struct ip *ret);
bool prefix_parse(const char *text, struct prefix *ret);
bool endpoint_parse(const char *text, struct endpoint *ret);

struct address_text ip_format(const struct ip *ip);
struct address_text endpoint_format(const struct endpoint *endpoint);
