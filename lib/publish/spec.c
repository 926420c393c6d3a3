/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "publish/spec.h"

#include <strings.h>

#include "base/text.h"

#define RANGES_MAX 131072

static int parse_protocol(char *text)
{
	text = text_trim(text);
	return strcasecmp(text, "tcp") == 0   ? IPPROTO_TCP
	       : strcasecmp(text, "udp") == 0 ? IPPROTO_UDP
					      : 0;
}

/* Returns the number of ports, or 0. */
static unsigned int parse_ports(char *text, uint16_t *ret)
{
	const char *first_text = strsep(&text, "-");
	unsigned long first, last;

	if (!text_to_number(first_text, UINT16_MAX, &first) ||
	    !text_to_number(text ?: first_text, UINT16_MAX, &last) || first == 0 || last < first)
		return 0;
	*ret = first;
	return last - first + 1;
}

/* Cuts off the last field, which may be all there is. */
static char *cut_last(char **text)
{
	char *whole = *text, *colon = whole ? strrchr(whole, ':') : NULL;

	if (!colon) {
		*text = NULL;
		return whole;
	}
	*colon = '\0';
	return colon + 1;
}

/* These two return what is wrong, or NULL. */
static const char *parse_address(const char *text, struct ip *ret)
{
	if (!ip_parse(text, ret))
		return "the host address is not an IP address";
	/* bind(2) takes these, though no client can connect to them. */
	if (ip_is_multicast(ret) || (ip_is_v4(ret) && !memcmp(ip_data(ret), "\377\377\377\377", 4)))
		return "the host address is a multicast or broadcast address";
	return NULL;
}

static const char *parse_range(char *text, struct port_range *range)
{
	char *address = strsep(&text, "/"), *container = cut_last(&address),
	     *host = cut_last(&address);
	unsigned int n_host = 0;

	range->protocol = text ? parse_protocol(text) : IPPROTO_TCP;
	if (!range->protocol)
		return "the protocol must be tcp or udp";
	range->count = parse_ports(container, &range->container);
	if (range->count == 0)
		return "the container port must be from 1 to 65535, or a rising range of such";
	host = host ? text_trim(host) : "";
	if (*host && strcmp(host, "0") != 0 && !(n_host = parse_ports(host, &range->host)))
		return strpbrk(host, ".]")
			       ? "a host port, or an empty one, must follow the address (IP:HOST:CONTAINER)"
			       : "the host port must be from 1 to 65535, or a rising range of such";
	range->one_container_port = range->count == 1;
	if (n_host && n_host != range->count && !range->one_container_port)
		return "the host and container ranges differ in length";
	range->count = MAX(range->count, n_host);

	address = address ? text_trim(address) : "";
	range->any_address = !*address;
	if (strchr(address, ':') && *address != '[')
		return "write [IP:]HOST:CONTAINER, with an IPv6 address in brackets";
	return *address ? parse_address(address, &range->address) : NULL;
}

int range_from_numbers(int protocol, const char *address, unsigned int host_port,
		       unsigned int container_port, struct port_range *ret, struct b4ns_error *err)
{
	const char *problem;

	*ret = (struct port_range){ !address, .host = host_port, .container = container_port,
				    .count = 1, .protocol = protocol };
	problem = address ? parse_address(address, &ret->address) : NULL;
	if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP)
		problem = "the protocol must be tcp or udp";
	if (host_port > UINT16_MAX || container_port > UINT16_MAX || container_port == 0)
		problem = "a port must be from 1 to 65535";
	if (problem)
		return error_set(err, -EINVAL, "cannot publish %u:%u: %s", host_port,
				 container_port, problem);
	return 0;
}

int spec_parse(const char *text, struct spec *ret, struct b4ns_error *err)
{
	scoped_free char *copy = strdup(text ?: "");
	char *rest = copy, *word;

	if (!copy)
		return error_from_code(err, -ENOMEM);
	while ((word = strsep(&rest, ","))) {
		struct port_range *range;
		const char *problem;
		int length;

		word = text_trim(word);
		length = MIN(strlen(word), 80);
		if (length == 0)
			continue;
		if (ret->count == RANGES_MAX)
			return error_set(err, -EINVAL, "more than %d ports", RANGES_MAX);
		range = ARRAY_APPEND(ret->ranges, ret->count);
		if (!range)
			return error_from_code(err, -ENOMEM);
		/* As in 53:53/tcp,udp. */
		if (ret->count > 1 && parse_protocol(word)) {
			*range = range[-1];
			range->protocol = parse_protocol(word);
			continue;
		}
		problem = parse_range(word, range);
		if (problem)
			return error_set(err, -EINVAL, "cannot publish '%.*s': %s", length,
					 text + (word - copy), problem);
	}
	if (ret->count == 0)
		return error_set(err, -EINVAL, "no port to publish was given, such as 8080:80");
	return 0;
}

EXPORT int b4ns_publish_check(const char *spec, struct b4ns_error *err)
{
	scoped_spec parsed = { 0 };

	return spec_parse(spec, &parsed, err);
}
