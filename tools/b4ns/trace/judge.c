/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "judge.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The library's counters pass over other protocols, so it has no name for this. */
#define NOT_TCP "not-tcp"
#define REASON(name) b4ns_reason_name(B4NS_REASON_##name)

/* The options that a host socket cannot be given; see lib/socket/options.c. */
static const char stubborn_options[] =
	"SO_MARK SO_DONTROUTE SO_ATTACH_FILTER SO_ATTACH_BPF IP_OPTIONS IP_TRANSPARENT "
	"IP_LOCAL_PORT_RANGE IPV6_TRANSPARENT IPV6_FLOWINFO_SEND IPV6_HOPOPTS IPV6_DSTOPTS "
	"IPV6_RTHDR TCP_MD5SIG TCP_MD5SIG_EXT TCP_REPAIR TCP_SAVE_SYN";

PRINTF(3, 4)
static int add_flag(struct list *flags, const char *reason, const char *format, ...)
{
	struct flag *flag;
	va_list args;
	int r;

	list_for_each(struct flag, known, flags, link)
		if (!strcmp(known->reason, reason))
			return 0;
	flag = malloc(sizeof(*flag));
	if (!flag)
		return -ENOMEM;
	flag->reason = reason;
	va_start(args, format);
	r = vasprintf(&flag->detail, format, args);
	va_end(args);
	if (r < 0) {
		free(flag);
		return -ENOMEM;
	}
	list_append(flags, &flag->link);
	return 0;
}

static bool is_inet(const struct traced_socket *socket)
{
	return has_word("AF_INET AF_INET6", socket->domain) ||
	       (!*socket->domain && (socket->peer.family || socket->local.family));
}

static int judge_creation(struct traced_socket *socket, bool nested)
{
	if (!is_inet(socket))
		return 0;
	if (!strcmp(socket->type, "SOCK_DGRAM") &&
	    has_word("IPPROTO_IP IPPROTO_UDP", socket->protocol))
		return add_flag(&socket->flags, REASON(UDP), "only TCP gets the host's speed");
	if (strcmp(socket->type, "SOCK_STREAM") != 0 ||
	    !has_word("IPPROTO_IP IPPROTO_TCP", socket->protocol))
		return add_flag(&socket->flags, NOT_TCP, "%s with %s is not TCP", socket->type,
				socket->protocol);
	if (nested)
		return add_flag(&socket->flags, REASON(OTHER_NAMESPACE),
				"it is in a network namespace of its own, which needs --nested");
	return 0;
}

static int judge_option(struct traced_socket *socket, const struct call *call)
{
	const char *value = call_argument(call, 3);
	char name[WORD_MAX];

	copy_word(call_argument(call, 2), name);
	if (!strncmp(value, "[0]", 3) || !strncmp(value, "NULL", 4) ||
	    !strcmp(call_argument(call, 4), "0"))
		return 0;
	if (has_word("SO_BINDTODEVICE SO_BINDTOIFINDEX", name))
		return add_flag(&socket->hazards, REASON(BOUND), "%s ties it to a device", name);
	if (has_word(stubborn_options, name))
		return add_flag(&socket->hazards, REASON(SOCKET_OPTION),
				"%s cannot be carried over to a host socket", name);
	return 0;
}

static int judge_connect(struct traced_socket *socket, const struct call *call)
{
	int r = 0;

	if (socket->dialled)
		return 0;
	socket->dialled = true;
	if (!socket->peer.family)
		return 0;
	if (ip_flaw(&socket->peer.ip))
		r = add_flag(&socket->flags, REASON(LOCAL), "%s means the container itself",
			     socket->peer.text);
	if (!strcmp(socket->type, "SOCK_DGRAM"))
		return r;
	if (strcmp(call->name, "connect") != 0)
		r = r ?: add_flag(&socket->flags, REASON(FAST_OPEN), "it connects by MSG_FASTOPEN");
	if (socket->holders > 1)
		r = r
			    ?: add_flag(&socket->flags, REASON(DUPLICATE),
					"%u descriptors refer to it when it connects",
					socket->holders);
	list_for_each(struct flag, hazard, &socket->hazards, link)
		r = r ?: add_flag(&socket->flags, hazard->reason, "%s", hazard->detail);
	return r;
}

static int judge_listen(struct traced_socket *socket)
{
	if (!socket->local.family || !ip_is_loopback(&socket->local.ip))
		return 0;
	return add_flag(&socket->flags, REASON(LOCAL), "%s cannot be published",
			socket->local.text);
}

static int judge_client(struct traced_socket *socket)
{
	if (socket->peer.family && ip_is_loopback(&socket->peer.ip))
		return add_flag(&socket->flags, REASON(LOOPBACK_CLIENT),
				"its client, %s, is on the loopback", socket->peer.text);
	if (socket->peer.family == AF_INET6)
		return add_flag(&socket->flags, REASON(IPV6_CLIENT),
				"its client, %s, would be relayed", socket->peer.text);
	return 0;
}

int judge_call(struct traced_socket *socket, const struct call *call, bool nested)
{
	const char *name = call->name;

	if (!strcmp(name, "connect") || has_word(call->arguments, "MSG_FASTOPEN"))
		return judge_connect(socket, call);
	if (call_failed(call))
		return 0;
	if (socket->listener)
		return judge_client(socket);
	if (!strcmp(name, "socket"))
		return judge_creation(socket, nested);
	if (!strcmp(name, "setsockopt"))
		return judge_option(socket, call);
	if (!strcmp(name, "listen"))
		return judge_listen(socket);
	if (!strcmp(name, "bind") && !port_looks_picked(socket->local.port))
		return add_flag(&socket->hazards, REASON(BOUND), "it was bound to %s first",
				socket->local.text);
	if (!strcmp(name, "epoll_ctl") && has_word(call->arguments, "EPOLLONESHOT"))
		return add_flag(&socket->hazards, REASON(EPOLL),
				"its EPOLLONESHOT entry may have fired before it connects");
	return 0;
}

const char *judge_path(const struct traced_socket *socket)
{
	if (!list_empty(&socket->flags))
		return "slow";
	if (is_inet(socket) && (socket->dialled || socket->listening || socket->listener))
		return "fast";
	return "none";
}

const char *judge_role(const struct traced_socket *socket)
{
	if (socket->listener)
		return "accepted";
	if (socket->listening)
		return "listener";
	if (socket->dialled)
		return "client";
	if (socket->paired)
		return "pair";
	return *socket->domain ? "unconnected" : "inherited";
}
