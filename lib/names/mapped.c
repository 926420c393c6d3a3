/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A dual-stack server gets an IPv4 client as an AF_INET socket, where the kernel would give it an
 * AF_INET6 one with mapped addresses. Erlang and Java go on to use IPv6 options, and drop the client
 * if that fails. On such a connection those options change nothing but what is read back. So a new
 * AF_INET6 socket judges each value, and the label keeps it.
 */

#include "names/names.h"

#include "base/kernel.h"
#include "base/socket.h"

/*
 * We set them with our own rights, so only those that take a number and no privilege are here. Each
 * has so many bits of the label's notes, for its value plus one; with none, it reads as its default.
 */
static const struct mapped_option {
	int name;
	unsigned int bits;
} options[] = {
	{ IPV6_TCLASS, 9 },	 { IPV6_UNICAST_HOPS, 9 }, { IPV6_MTU_DISCOVER, 3 },
	{ IPV6_RECVTCLASS, 2 },	 { IPV6_RECVHOPLIMIT, 2 }, { IPV6_RECVPKTINFO, 2 },
	{ IPV6_RECVERR, 2 },	 { IPV6_DONTFRAG, 2 },	   { IPV6_V6ONLY },
	{ IPV6_MULTICAST_HOPS }, { IPV6_MULTICAST_LOOP },  { IPV6_MULTICAST_IF },
	{ IPV6_RECVHOPOPTS },	 { IPV6_RECVRTHDR },	   { IPV6_RECVDSTOPTS },
	{ IPV6_RECVPATHMTU },	 { IPV6_RECVORIGDSTADDR }, { IPV6_MINHOPCOUNT },
	{ IPV6_AUTOFLOWLABEL },	 { IPV6_FLOWINFO_SEND },   { IPV6_ADDR_PREFERENCES },
	{ IPV6_FREEBIND },
};

/* Where an option's value is among the notes. */
struct place {
	unsigned int shift;
	uint32_t mask;
};

static bool find_option(int name, struct place *ret)
{
	unsigned int shift = 0;

	for (size_t i = 0; i < ARRAY_SIZE(options); shift += options[i++].bits) {
		*ret = (struct place){ shift, ((1U << options[i].bits) - 1) << shift };
		if (options[i].name == name)
			return true;
	}
	return false;
}

static bool fetch_mapped(struct names *names, const struct request *request,
			 struct snapshot *socket)
{
	if (!names->callers->journal->shared->names_differ[true] || !request_may_write(request) ||
	    !names->network->own)
		return false;
	socket->fd = task_fetch(names->callers, request, request_fd(request));
	socket->label = socket_label(names->callers, socket->fd);
	return socket->label.kind && socket->label.family == AF_INET6 &&
	       socket_get(socket->fd, SOL_SOCKET, SO_DOMAIN) == AF_INET;
}

/* Returns what the option reads as, once it is set to *@value unless that is NULL. */
static int try_out(struct names *names, int name, const int *value)
{
	scoped_fd fd = network_socket(names->network, names->network->own, AF_INET6);
	int r = fd < 0 ? -ENOBUFS : value ? socket_set(fd, IPPROTO_IPV6, name, *value) : 0;

	return r ?: socket_get(fd, IPPROTO_IPV6, name);
}

int mapped_setsockopt(struct names *names, struct request *request)
{
	scoped_snapshot socket = { .fd = -1 };
	int name = (int)request->args[2], value, r;
	struct label *label = &socket.label;
	struct place place;

	if ((int)request->args[1] != IPPROTO_IPV6 || !find_option(name, &place) ||
	    !fetch_mapped(names, request, &socket))
		return ANSWER_CONTINUE;
	/* The first cannot change once a socket has a port. */
	if (name == IPV6_V6ONLY || (int)request->args[4] < (int)sizeof(value))
		return -EINVAL;
	r = request_read(request, request->args[3], &value, sizeof(value));
	r = r ?: try_out(names, name, &value);
	if (r < 0 || !place.mask || !request_is_live(request))
		return MIN(r, 0);
	label->notes = (label->notes & ~place.mask) | ((r + 1U) << place.shift & place.mask);
	return name_socket(names->callers, socket.fd, AF_INET, label, NULL);
}

static int read_option(struct names *names, const struct snapshot *socket, int level, int name)
{
	struct place place;

	if (level == SOL_SOCKET || name == IPV6_ADDRFORM)
		return AF_INET6;
	if (name == IPV6_MTU)
		return socket_get(socket->fd, IPPROTO_IP, IP_MTU);
	if (!find_option(name, &place))
		return -ENOPROTOOPT;
	if (socket->label.notes & place.mask)
		return (int)((socket->label.notes & place.mask) >> place.shift) - 1;
	return name == IPV6_V6ONLY ? 0 : try_out(names, name, NULL);
}

int on_getsockopt(struct names *names, struct request *request)
{
	int level = (int)request->args[1], name = (int)request->args[2], value;
	scoped_snapshot socket = { .fd = -1 };

	if ((level != IPPROTO_IPV6 && (level != SOL_SOCKET || name != SO_DOMAIN)) ||
	    !fetch_mapped(names, request, &socket))
		return ANSWER_CONTINUE;
	value = read_option(names, &socket, level, name);
	return value < 0 ? value : request_write_option(request, value);
}
