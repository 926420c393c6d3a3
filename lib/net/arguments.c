/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Reading the command line of slirp4netns, pasta or RootlessKit. The first two use getopt_long(3),
 * so they take abbreviated and bundled options. We cannot: its state belongs to the embedder.
 */

#include "net/stack.h"

#include "base/text.h"

enum effect {
	UNKNOWN,
	HARMLESS,
	NO_IPV4 = 1 << 1,
	NO_IPV6 = 1 << 2,
	NO_TCP = NO_IPV4 | NO_IPV6,
	ENABLES_IPV6 = 1 << 3,
	SOURCE,
	SUBNET,
	TRANSLATED,
	KEEPS_GATEWAY,
	NAMESPACE,
};

/* Long names are separated by spaces. A name or letter that takes a value is followed by a colon. */
struct group {
	enum effect effect;
	const char *letters, *names;
};

/* All that any version up to 1.3 has had. */
static const struct group slirp_options[] = {
	{ HARMLESS, "ce:r:m:a:",
	  "configure exit-fd: ready-fd: mtu: api-socket: disable-host-loopback no-host-loopback "
	  "netns-type: userns-path: enable-sandbox create-sandbox enable-seccomp disable-dns "
	  "macaddress: target-type:" },
	{ ENABLES_IPV6, "6", "enable-ipv6" },
	{ SOURCE, "", "outbound-addr: outbound-addr6:" },
	{ SUBNET, "", "cidr:" },
	{ UNKNOWN },
};

/* The same, up to the releases that have --conf-path and --chroot-fallback. */
static const struct group pasta_options[] = {
	{ HARMLESS, "dqfel:c:F:I:p:P:m:a:n:M:g:i:D:S:H:t:u:T:U:",
	  "runas: debug trace quiet foreground stderr log-file: log-size: stats: conf-path: fd: ns-ifname: "
	  "pcap: pid: mtu: address: netmask: mac-addr: ns-mac-addr: gateway: interface: dns: "
	  "dns-host: search: hostname: fqdn: dhcp-dns dhcp-search no-udp no-icmp no-dhcp no-dhcpv6 "
	  "no-ndp no-ra no-splice freebind tcp-ports: udp-ports: tcp-ns: udp-ns: userns: netns-only "
	  "no-netns-quit config-net no-copy-routes no-copy-addrs host-lo-to-ns-lo chroot-fallback" },
	{ NO_IPV4, "6", "ipv6-only outbound-if4:" },
	{ NO_IPV6, "4", "ipv4-only outbound-if6:" },
	{ NO_TCP, "", "no-tcp splice-only" },
	{ SOURCE, "o:", "outbound:" },
	{ TRANSLATED, "", "dns-forward: map-guest-addr: map-host-loopback:" },
	{ KEEPS_GATEWAY, "", "no-map-gw" },
	{ NAMESPACE, "", "netns:" },
	{ UNKNOWN },
};

struct option {
	enum effect effect;
	bool has_value;
};

struct parser {
	const struct group *groups;
	const char *next, *end;
	struct stack *stack;
	struct stack_target *target;
	bool has_ipv6;
};

static const char *take_argument(struct parser *parser)
{
	const char *argument = parser->next;

	if (argument >= parser->end)
		return NULL;
	parser->next += strlen(argument) + 1;
	return argument;
}

static struct option find_letter(const struct group *group, char letter)
{
	for (; group->effect; group++) {
		const char *found = letter == ':' ? NULL : strchr(group->letters, letter);

		if (found)
			return (struct option){ group->effect, found[1] == ':' };
	}
	return (struct option){ UNKNOWN };
}

/* The program did start, so what is ambiguous here was not in its version. That may not matter. */
static struct option find_name(const struct group *group, const char *name, size_t length)
{
	struct option found = { UNKNOWN };
	bool ambiguous = false;

	for (; group->effect; group++) {
		for (const char *at = group->names; *at; at += strspn(at, ": ")) {
			size_t size = strcspn(at, ": ");
			struct option option = { group->effect, at[size] == ':' };

			if (length <= size && memcmp(at, name, length) == 0) {
				if (length == size)
					return option;
				ambiguous |= found.effect && (found.effect != option.effect ||
							      found.has_value != option.has_value);
				found = option;
			}
			at += size;
		}
	}
	return ambiguous ? (struct option){ UNKNOWN } : found;
}

static void decline(struct stack *stack, enum effect families)
{
	stack->declines[0] |= families & NO_IPV4;
	stack->declines[1] |= families & NO_IPV6;
}

static void read_subnet(struct stack *stack, const char *value, int gateway)
{
	struct prefix network;

	if (!prefix_parse(value, &network)) {
		decline(stack, NO_TCP);
		return;
	}
	stack->gateway = network.ip;
	stack->gateway.bytes[15] += gateway;
}

static void apply(struct parser *parser, enum effect effect, const char *value)
{
	struct stack *stack = parser->stack;
	struct ip ip;

	switch (effect) {
	case HARMLESS:
		break;
	case ENABLES_IPV6:
		parser->has_ipv6 = true;
		break;
	case SOURCE:
		/* slirp4netns also takes a device's name. */
		if (ip_parse(value, &ip))
			stack->source[family_index(ip_family(&ip))] = ip;
		else
			decline(stack, NO_TCP);
		break;
	case SUBNET:
		read_subnet(stack, value, 2);
		break;
	case TRANSLATED:
		if (ip_parse(value, &ip) && stack->n_special < STACK_SPECIAL_MAX)
			stack->special[stack->n_special++] = ip;
		else if (strcmp(value, "none") != 0)
			decline(stack, NO_TCP);
		break;
	case KEEPS_GATEWAY:
		stack->maps_gateway = false;
		break;
	case NAMESPACE:
		parser->target->path = value;
		break;
	default:
		decline(stack, effect ?: NO_TCP);
	}
}

static void read_long(struct parser *parser, const char *name)
{
	size_t length = strcspn(name, "=");
	struct option option = find_name(parser->groups, name, length);
	const char *value = name[length]       ? name + length + 1
			    : option.has_value ? take_argument(parser)
					       : NULL;

	apply(parser, option.effect, value ?: "");
}

static void read_bundle(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		struct option option = find_letter(parser->groups, *letters);

		if (option.has_value) {
			apply(parser, option.effect,
			      (letters[1] ? letters + 1 : take_argument(parser)) ?: "");
			return;
		}
		apply(parser, option.effect, "");
	}
}

/* Returns the first argument that is no option, or NULL. */
static const char *read_options(struct parser *parser)
{
	const char *argument, *first = NULL;

	while ((argument = take_argument(parser))) {
		if (strcmp(argument, "--") == 0)
			return first ?: take_argument(parser);
		if (argument[0] != '-' || !argument[1])
			first = first ?: argument;
		else if (argument[1] == '-')
			read_long(parser, argument + 2);
		else
			read_bundle(parser, argument + 1);
	}
	return first;
}

/* Go's flags have one dash or two, and are never shortened. */
static const char *flag_value(struct parser *parser, const char *argument, const char *name)
{
	size_t dashes = strspn(argument, "-"), length = strlen(name);

	if (dashes == 0 || strncmp(argument + dashes, name, length) != 0)
		return NULL;
	argument += dashes + length;
	return *argument == '=' ? argument + 1 : *argument ? NULL : take_argument(parser);
}

/* Only this driver is built in. It works as slirp4netns does, with the gateway at .1. */
static bool read_rootlesskit(struct parser *parser)
{
	const char *argument, *value, *driver = "";

	read_subnet(parser->stack, "10.0.2.0/24", 1);
	parser->stack->special[parser->stack->n_special++] = parser->stack->gateway;
	while ((argument = take_argument(parser)) && strcmp(argument, "--") != 0) {
		if ((value = flag_value(parser, argument, "net")))
			driver = value;
		else if ((value = flag_value(parser, argument, "cidr")) && *value)
			read_subnet(parser->stack, value, 1);
	}
	return strcmp(driver, "gvisor-tap-vsock") == 0;
}

bool stack_read_arguments(struct stack *ret, struct stack_target *target, enum stack_kind kind,
			  const char *arguments, size_t size)
{
	struct parser parser = { kind == STACK_PASTA ? pasta_options : slirp_options,
				 arguments,
				 arguments + size,
				 ret,
				 target,
				 .has_ipv6 = kind == STACK_PASTA };
	const char *first = NULL;
	bool is_stack = true;
	unsigned long pid;

	*ret = (struct stack){ kind, .maps_gateway = true };
	*target = (struct stack_target){ 0 };
	read_subnet(ret, "10.0.2.0/24", 2);
	take_argument(&parser);
	if (kind == STACK_GVISOR)
		is_stack = read_rootlesskit(&parser);
	else
		first = read_options(&parser);
	ret->declines[1] |= !parser.has_ipv6;
	if (first && text_to_number(first, INT32_MAX, &pid))
		target->pid = pid;
	else if (kind == STACK_SLIRP)
		target->path = first;
	return is_stack;
}
