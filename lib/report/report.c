/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "report/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define LOG_BURST 20

static const char *const path_names[] = {
	[B4NS_PATH_OUT_SWITCHED] = "out-switched",   [B4NS_PATH_OUT_REDIRECTED] = "out-redirected",
	[B4NS_PATH_OUT_SLOW] = "out-slow",	     [B4NS_PATH_OUT_REFUSED] = "out-refused",
	[B4NS_PATH_IN_SWITCHED] = "in-switched",     [B4NS_PATH_IN_RELAYED] = "in-relayed",
	[B4NS_PATH_IN_REFUSED] = "in-refused",	     [B4NS_PATH_UDP_RELAYED] = "udp-relayed",
	[B4NS_PATH_BIND_SWITCHED] = "bind-switched", [B4NS_PATH_BIND_SLOW] = "bind-slow",
};

#define REASON(suffix, name, description) [B4NS_REASON_##suffix] = { name, description }

static const struct {
	const char *name, *description;
} reasons[] = {
	REASON(NONE, "none", "nothing stood in the way"),
	REASON(LOCAL, "local", "the address is the container's own, or not a routable one"),
	REASON(ON_LINK, "on-link", "the address is on the container's own network"),
	REASON(OTHER_NETWORK, "other-network", "the address is on another container network"),
	REASON(NO_ROUTE, "no-route", "the container has no route to the address"),
	REASON(OTHER_DEVICE, "other-device", "the route leaves by a tunnel or another router"),
	REASON(NO_UPLINK, "no-uplink", "the route does not lead to slirp4netns or pasta"),
	REASON(UPLINK_OPTIONS, "uplink-options",
	       "slirp4netns or pasta was told to treat the address specially"),
	REASON(INTERNAL_NETWORK, "internal-network", "the container's network has no way out"),
	REASON(FIREWALL, "firewall", "netfilter rules or IPsec policies may apply"),
	REASON(RESTRICTED, "restricted", "routes, rules or traffic control limit the container"),
	REASON(OTHER_NAMESPACE, "other-namespace", "the socket is of another network namespace"),
	REASON(HOST_NETWORK, "host-network", "the container is on the host's network already"),
	REASON(HOST_ROUTE, "host-route", "the host has no single device that leads there"),
	REASON(IGNORED, "ignored", "the address is in an ignored subnet"),
	REASON(POLICY, "policy", "the policy callback said so"),
	REASON(BOUND, "bound", "the socket is bound to an address, a port or a device"),
	REASON(SOCKET_OPTION, "socket-option",
	       "the socket has an option that cannot be carried over"),
	REASON(FAST_OPEN, "fast-open", "the connection was made by a Fast Open send"),
	REASON(EPOLL, "epoll", "an epoll registration could not be carried over in good time"),
	REASON(DUPLICATE, "duplicate", "another descriptor refers to the socket"),
	REASON(NO_ACCESS, "no-access", "SELinux, Yama or the like forbids it; see b4ns check"),
	REASON(RESOURCES, "resources", "the supervisor ran out of descriptors, memory or ports"),
	REASON(IPV6_CLIENT, "ipv6-client",
	       "the client came by IPv6, or through a dual-stack socket"),
	REASON(LOOPBACK_CLIENT, "loopback-client", "the client is on the host's loopback"),
	REASON(ASYMMETRIC_ROUTE, "asymmetric-route",
	       "the peer's packets arrive by another device than the route to it"),
	REASON(ACCEPT_UNTRAPPED, "accept-untrapped",
	       "the server's way of accepting, or how it was started, rules out a hand-over"),
	REASON(NO_LISTENER, "no-listener", "nothing in the container listens on the port"),
	REASON(NOT_A_PEER, "not-a-peer", "an exported port serves registered nodes only"),
	REASON(GRAFT, "graft", "the target is on the host's loopback or is a Unix socket"),
	REASON(UDP, "udp", "UDP always passes through the supervisor"),
	REASON(OWN_ADDRESS, "own-address",
	       "the host would send from another address than the container's"),
	REASON(NODE_DECLINED, "node-declined",
	       "the server's node left it to the overlay: a rule there may drop it, or nothing listens"),
	REASON(HOST_TUNNEL, "host-tunnel",
	       "the host sends it through a tunnel, or may do so by a packet mark"),
	REASON(HOST_NAT, "host-nat", "a NAT rule of the host's leads it to another device"),
	REASON(NODE_SILENT, "node-silent",
	       "the server's node did not answer in time: is its --pod-port open?"),
};

_Static_assert(ARRAY_SIZE(path_names) <= COUNTED_PATHS && ARRAY_SIZE(reasons) <= COUNTED_REASONS,
	       "the journal lacks counters");

EXPORT const char *b4ns_path_name(enum b4ns_path path)
{
	return (size_t)path < ARRAY_SIZE(path_names) ? path_names[path] : NULL;
}

EXPORT const char *b4ns_reason_name(enum b4ns_reason reason)
{
	return (size_t)reason < ARRAY_SIZE(reasons) ? reasons[reason].name : NULL;
}

EXPORT const char *b4ns_reason_description(enum b4ns_reason reason)
{
	return (size_t)reason < ARRAY_SIZE(reasons) ? reasons[reason].description : NULL;
}

static int take_log_credit(struct reporter *reporter)
{
	scoped_lock(&reporter->lock);

	return log_limit_take(&reporter->log_limit, LOG_BURST);
}

void reporter_set_log(struct reporter *reporter, int max_priority, b4ns_log_fn fn, void *userdata)
{
	scoped_lock(&reporter->lock);

	reporter->log = fn;
	reporter->log_userdata = userdata;
	reporter->log_mask = fn && max_priority >= 0 ? LOG_UPTO(MIN(max_priority, LOG_DEBUG)) : 0;
}

static bool is_heard(const struct reporter *reporter, int priority)
{
	return priority <= reporter->callbacks->log_priority ||
	       reporter->log_mask & LOG_MASK(priority);
}

static void tell_own_log(struct reporter *reporter, int priority, const char *line)
{
	scoped_lock(&reporter->lock);

	if (reporter->log_mask & LOG_MASK(priority))
		reporter->log(reporter->log_userdata, priority, line);
}

void report(struct reporter *reporter, int priority, const char *format, ...)
{
	const struct callbacks *to = reporter->callbacks;
	char text[384], line[512];
	va_list arguments;
	int credit = 1;

	if (!is_heard(reporter, priority))
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (priority < LOG_DEBUG && (credit = take_log_credit(reporter)) < 0)
		return;
	snprintf(line, sizeof(line), "%.64s: %s%s", reporter->name, text,
		 credit == 0 ? " (further messages are dropped for a while)" : "");
	text_sanitize(line);
	if (priority <= to->log_priority)
		to->log(to->log_userdata, priority, line);
	tell_own_log(reporter, priority, line);
}

void report_path(struct reporter *reporter, enum b4ns_path path, enum b4ns_reason reason,
		 const struct endpoint *endpoint)
{
	atomic_fetch_add_explicit(&reporter->counters->of[path][reason], 1, memory_order_relaxed);
	if (is_heard(reporter, LOG_DEBUG))
		report(reporter, LOG_DEBUG, "%s %s%s%s", path_names[path],
		       endpoint ? endpoint_format(endpoint).text : "-", reason ? ": " : "",
		       reason ? reasons[reason].description : "");
}

void report_change(struct reporter *reporter)
{
	const struct callbacks *to = reporter->callbacks;

	if (to->changed)
		to->changed(to->changed_userdata, reporter->handle);
}
