/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "publish/claim.h"

#include <sys/resource.h>

#include "base/proc.h"
#include "base/socket.h"
#include "base/text.h"

/* Descriptors that ports leave for connections. */
#define HEADROOM 128

#define UDP_BUFFER (4 << 20)
#define PICK_TRIES 64

/* Marks a port that came from the offers, until the claim is final. */
#define WAS_OFFERED 2

static void prepare(const struct port *port)
{
	socket_set_nonblocking(port->fd, true);
	/* For TCP it makes the kernel tell by which device a client came. */
	if (ip_is_v4(&port->host.ip))
		socket_set(port->fd, IPPROTO_IP, IP_PKTINFO, 1);
	if (port->protocol != IPPROTO_UDP)
		return;
	socket_set(port->fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
	socket_set(port->fd, SOL_SOCKET, SO_RCVBUF, UDP_BUFFER);
}

static int wrap(int *fd, int protocol, const struct endpoint *host, struct port **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return -ENOMEM;
	**ret = (struct port){ fd_take(fd), protocol, *host, .references = 1 };
	prepare(*ret);
	return 0;
}

int claim_adopt(int fd, unsigned int flags, struct port **ret)
{
	int protocol = socket_get(fd, SOL_SOCKET, SO_PROTOCOL), r;
	struct endpoint host;
	scoped_fd copy = -1;

	if ((protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) || socket_local(fd, &host) < 0 ||
	    host.port == 0)
		return -EINVAL;
	copy = fd_copy(fd);
	r = copy < 0 ? copy : wrap(&copy, protocol, &host, ret);
	if (r != 0)
		return r;
	(*ret)->flags = flags;
	(*ret)->dual_stack = socket_get(fd, IPPROTO_IPV6, IPV6_V6ONLY) == 0 && ip_is_any(&host.ip);
	return 0;
}

static rlim_t descriptor_limit(void)
{
	struct rlimit limit = { RLIM_INFINITY };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

static int open_bound(int protocol, const struct endpoint *host)
{
	int family = ip_family(&host->ip),
	    type = protocol == IPPROTO_TCP ? SOCK_STREAM : SOCK_DGRAM, r;
	scoped_fd fd = checked(socket(family, type | SOCK_CLOEXEC, 0));

	if (fd < 0)
		return fd;
	if (fd > HEADROOM && (rlim_t)fd + HEADROOM > descriptor_limit())
		return -EMFILE;
	if (family == AF_INET6)
		socket_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
	/* With SO_REUSEADDR from the start, others could bind beside us until we listen. */
	r = socket_bind(fd, family, host);
	if (r == -EADDRINUSE && protocol == IPPROTO_TCP) {
		socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
		r = socket_bind(fd, family, host);
		socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 0);
	}
	return r < 0 ? r : fd_take(&fd);
}

static int claim_one(int protocol, const struct endpoint *host, struct list *claimed)
{
	scoped_fd fd = open_bound(protocol, host);
	struct port *port;
	int r = fd < 0 ? fd : wrap(&fd, protocol, host, &port);

	if (r == 0)
		list_append(claimed, &port->link);
	return r;
}

/* Leaves in *@host the address that failed. */
static int claim_families(const struct port_range *range, struct endpoint *host,
			  struct list *claimed)
{
	int r;

	host->ip = range->any_address ? ip_any(AF_INET) : range->address;
	r = claim_one(range->protocol, host, claimed);
	if (r < 0 || !range->any_address)
		return r;
	host->ip = ip_any(AF_INET6);
	r = claim_one(range->protocol, host, claimed);
	return r == -EAFNOSUPPORT ? 0 : r;
}

/* A socket keeps only a port that it has asked for by number when it stops listening. */
static int claim_picked(struct port_table *table, const struct port_range *range,
			struct endpoint *host, struct list *claimed)
{
	int r = -EADDRINUSE;

	for (int i = 0; i < PICK_TRIES && r == -EADDRINUSE; i++) {
		int scout;

		claim_undo(table, claimed);
		*host = (struct endpoint){ range->any_address ? ip_any(AF_INET) : range->address };
		scout = open_bound(range->protocol, host);
		if (scout < 0)
			return scout;
		socket_local(scout, host);
		close(scout);
		r = claim_families(range, host, claimed);
	}
	return r;
}

static bool take_offers(struct port_table *table, const struct port_range *range, uint16_t number,
			struct list *claimed)
{
	list_for_each(struct port, offer, &table->offers, link) {
		if (offer->protocol != range->protocol || offer->host.port != number)
			continue;
		if (range->any_address
			    ? offer->flags & B4NS_PORT_ACTIVATED || ip_is_any(&offer->host.ip)
			    : ip_equal(&offer->host.ip, &range->address)) {
			offer->references = WAS_OFFERED;
			list_move_to_end(claimed, &offer->link);
		}
	}
	return !list_empty(claimed);
}

static const struct port *find_rival(const struct list *ports, const struct endpoint *host,
				     int protocol)
{
	list_for_each(struct port, port, ports, link) {
		const struct ip *ip = &port->host.ip;

		if (port->protocol == protocol && port->host.port == host->port &&
		    (ip_family(ip) == ip_family(&host->ip) || port->dual_stack) &&
		    (ip_is_any(ip) || ip_is_any(&host->ip) || ip_equal(ip, &host->ip)))
			return port;
	}
	return NULL;
}

/* Returns -EADDRINUSE if we hold the port ourselves. */
static int explain_own_use(const struct port_table *table, const struct list *claimed,
			   const struct endpoint *host, int protocol, struct b4ns_error *err)
{
	const struct port *rival = find_rival(&table->ports, host, protocol);

	if (rival)
		return error_set(
			err, -EADDRINUSE,
			"host port %u/%s is already in use: it is published for a container's port %u",
			host->port, protocol_name(protocol), rival->container_port);
	if (find_rival(claimed, host, protocol))
		return error_set(err, -EADDRINUSE, "host port %u/%s is given twice", host->port,
				 protocol_name(protocol));
	return 0;
}

static int explain(int error, const struct endpoint *host, int protocol, struct b4ns_error *err)
{
	struct address_text where = endpoint_format(host);
	const char *name = protocol_name(protocol);
	char lowest[16];

	switch (error) {
	case -EADDRINUSE:
		return error_set(
			err, error,
			"host port %u/%s is already in use (%s): stop what holds it, or choose "
			"another; a port must not also be given to the engine's own -p",
			host->port, name, where.text);
	case -EACCES:
		proc_read(lowest, sizeof(lowest), "sys/net/ipv4/ip_unprivileged_port_start");
		return error_set(
			err, error,
			"host port %u/%s is privileged: use one from %s up, lower the sysctl "
			"net.ipv4.ip_unprivileged_port_start, or pass it by systemd socket activation",
			host->port, name, text_trim(lowest));
	case -EADDRNOTAVAIL:
		return error_set(err, error,
				 "cannot publish on %s/%s: this host has no such address",
				 where.text, name);
	case -EMFILE:
		return error_set(
			err, error,
			"too many ports, at host port %u/%s: each takes a descriptor for each family; "
			"raise the limit of %llu open files (RLIMIT_NOFILE: ulimit -n, LimitNOFILE=)",
			host->port, name, (unsigned long long)descriptor_limit());
	default:
		errno = -error;
		return error_set(err, error, "cannot publish on %s/%s: %m", where.text, name);
	}
}

int claim_range(struct port_table *table, const struct port_range *range, struct list *claimed,
		struct b4ns_error *err)
{
	for (unsigned int i = 0; i < range->count; i++) {
		struct endpoint host = { .port = range->host + i };
		struct list fresh;
		int r = 0;

		list_init(&fresh);
		if (range->host == 0)
			r = claim_picked(table, range, &host, &fresh);
		else if (!take_offers(table, range, host.port, &fresh))
			r = claim_families(range, &host, &fresh);
		list_for_each(struct port, port, &fresh, link) {
			port->container_port =
				range->container + (range->one_container_port ? 0 : i);
			port->flags |= range->host == 0 ? B4NS_PORT_PICKED : 0;
			list_move_to_end(claimed, &port->link);
		}
		if (r == -EADDRINUSE &&
		    explain_own_use(table, claimed, &host, range->protocol, err))
			return r;
		if (r < 0)
			return explain(r, &host, range->protocol, err);
	}
	return 0;
}

void claim_undo(struct port_table *table, struct list *claimed)
{
	list_for_each(struct port, port, claimed, link) {
		list_remove(&port->link);
		if (port->references == WAS_OFFERED) {
			port->references = 1;
			list_append(&table->offers, &port->link);
		} else {
			fd_drop(&port->fd);
			free(port);
		}
	}
}
