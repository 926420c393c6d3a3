/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "mappings.h"

#include <stdio.h>

#include "files.h"
#include "port_list.h"

/* Adds @count ports to *@list.  @ip is NULL for every address of both families. */
static bool add(char **list, const struct ip *ip, uint64_t host, uint64_t container, uint64_t count,
		const char *protocol)
{
	struct port_text spec;

	if (MIN(MIN(host, container), count) < 1 || MAX(MAX(host, container), count) > UINT16_MAX ||
	    MAX(host, container) + count - 1 > UINT16_MAX)
		return false;
	spec = port_row_format(&(struct port_row){ ip, host, count, container, count, protocol });
	return b4ns_publish_check(spec.text, NULL) == 0 && comma_list_append(list, spec.text) == 0;
}

/* Podman writes [IP/]FIRST-LAST:FIRST-LAST. */
static bool add_pasta_range(char **list, const char *text, const char *protocol)
{
	const char *slash = strchr(text, '/'), *range = slash ? slash + 1 : text;
	scoped_string address = slash ? text_printf("%.*s", (int)(slash - text), text) : NULL;
	unsigned int port[4];
	struct ip ip;
	int end = 0;

	if (address && !ip_parse(address, &ip))
		return false;
	return sscanf(range, "%5u-%5u:%5u-%5u%n", &port[0], &port[1], &port[2], &port[3], &end) ==
		       4 &&
	       !range[end] && port[1] - port[0] == port[3] - port[2] &&
	       add(list, address ? &ip : NULL, port[0], port[2], (uint64_t)port[1] - port[0] + 1,
		   protocol);
}

/* Options that have no bearing on what a port is, or on how pasta ends. */
#define PASTA_FLAGS "--config-net --no-map-gw --quiet -q --no-ndp --no-dhcp --no-dhcpv6 --no-ra"
#define PASTA_OPTIONS \
	"--netns --dns-forward --map-guest-addr --map-host-loopback -T -U --tcp-ns --udp-ns " \
	"-m --mtu -a --address -n --netmask -g --gateway -I --ns-ifname -D --dns -S --search"

char *mappings_of_pasta(int argc, char **argv, const char **without, const char **netns)
{
	scoped_string list = NULL;

	*netns = NULL;
	*without++ = argv[0];
	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];

		if (is_listed(PASTA_FLAGS, word)) {
			*without++ = word;
			continue;
		}
		if (++i == argc)
			return NULL;
		if (is_listed("-t -u", word)) {
			if (strcmp(argv[i], "none") != 0 &&
			    !add_pasta_range(&list, argv[i], word[1] == 't' ? "tcp" : "udp"))
				return NULL;
			continue;
		}
		if (!is_listed(PASTA_OPTIONS, word))
			return NULL;
		if (!strcmp(word, "--netns"))
			*netns = argv[i];
		*without++ = word;
		*without++ = argv[i];
	}
	memcpy(without, (const char *[]){ "-t", "none", "-u", "none", NULL }, 5 * sizeof(*without));
	return list && *netns ? text_printf("%s", list) : NULL;
}

/* Go's listener on a wildcard address takes both families, unless the protocol names one. */
static bool add_as_go(char **list, const char *address, const char *protocol, uint64_t host,
		      uint64_t container, uint64_t count)
{
	scoped_string name = text_printf("%.3s", protocol);
	struct ip ip;

	if (!is_listed("tcp udp tcp4 udp4 tcp6 udp6", protocol))
		return false;
	if (!address || !*address)
		ip = ip_any(protocol[3] == '6' ? AF_INET6 : AF_INET);
	else if (!ip_parse(address, &ip))
		return false;
	return add(list, ip_is_any(&ip) && !protocol[3] ? NULL : &ip, host, container, count, name);
}

static bool has_only(struct json_object *object, const char *keys)
{
	if (!json_object_is_type(object, json_type_object))
		return false;

	json_object_object_foreach(object, key, value) {
		if (value && !is_listed(keys, key))
			return false;
	}
	return true;
}

char *mappings_of_rootlessport(struct json_object *config)
{
	scoped_string list = NULL;

	if (!has_only(config,
		      "Mappings NetNSPath ExitFD ReadyFD TmpDir ChildIP ContainerID RootlessCNI") ||
	    member_number(config, "ExitFD") != 3 || member_number(config, "ReadyFD") != 4 ||
	    !json_member_string(config, "NetNSPath") || !json_member_string(config, "TmpDir") ||
	    !json_member_string(config, "ContainerID"))
		return NULL;
	array_foreach(mapping, member(config, "Mappings")) {
		const char *protocols = json_member_string(mapping, "protocol");

		if (!protocols ||
		    !has_only(mapping, "host_ip host_port container_port range protocol"))
			return NULL;
		for (size_t length; (length = next_word(&protocols, ",")); protocols += length) {
			scoped_string protocol = text_printf("%.*s", (int)length, protocols);

			if (!add_as_go(&list, json_member_string(mapping, "host_ip"), protocol,
				       member_number(mapping, "host_port"),
				       member_number(mapping, "container_port"),
				       member_number(mapping, "range")))
				return NULL;
		}
	}
	return list ? text_printf("%s", list) : NULL;
}

struct json_object *rootlesskit_reply(const char *text)
{
	const char *body = strstr(text, "\r\n\r\n");

	if (!body || strncmp(text, "HTTP/1.0 20", strlen("HTTP/1.0 20")) != 0)
		return NULL;
	return json_tokener_parse(body) ?: new_array();
}

char *mappings_of_rootlesskit(struct json_object *spec, unsigned int container_port)
{
	char *list = NULL;

	add_as_go(&list, json_member_string(spec, "parentIP"),
		  json_member_string(spec, "proto") ?: "", member_number(spec, "parentPort"),
		  container_port, 1);
	return list;
}

static bool read_port(const char *text, uint16_t *ret)
{
	unsigned long port;

	if (!text_to_number(text, UINT16_MAX, &port))
		return false;
	*ret = (uint16_t)port;
	return true;
}

bool mappings_of_docker_proxy(int argc, char **argv, struct proxy_arguments *ret)
{
	*ret = (struct proxy_arguments){ .has_socket = !strcmp(argv[argc - 1], "-use-listen-fd") };
	if (argc != 11 + ret->has_socket)
		return false;
	ret->protocol = argv[2];
	return !strcmp(argv[1], "-proto") && is_listed("tcp udp", argv[2]) &&
	       !strcmp(argv[3], "-host-ip") && ip_parse(argv[4], &ret->host.ip) &&
	       !strcmp(argv[5], "-host-port") && read_port(argv[6], &ret->host.port) &&
	       !strcmp(argv[7], "-container-ip") && ip_parse(argv[8], &ret->container.ip) &&
	       !strcmp(argv[9], "-container-port") && read_port(argv[10], &ret->container.port);
}

bool mappings_of_nerdctl(struct json_object *mapping, struct proxy_arguments *ret)
{
	*ret = (struct proxy_arguments){
		.protocol = json_member_string(mapping, "Protocol"),
		.host.port = (uint16_t)member_number(mapping, "HostPort"),
		.container.port = (uint16_t)member_number(mapping, "ContainerPort"),
	};
	return ret->protocol &&
	       ip_parse(json_member_string(mapping, "HostIP") ?: "", &ret->host.ip);
}

bool proxy_is_behind(const struct proxy_arguments *proxy, struct json_object *spec)
{
	const char *address = json_member_string(spec, proxy->has_socket ? "childIP" : "parentIP");
	struct ip ip;

	return !strncasecmp(json_member_string(spec, "proto") ?: "", proxy->protocol, 3) &&
	       member_number(spec, "childPort") == proxy->host.port && address &&
	       ip_parse(address, &ip) && ip_equal(&ip, &proxy->host.ip);
}
