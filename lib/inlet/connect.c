/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One connection: where it comes from, by which way, and what it holds meanwhile. */

#include "inlet/inlet.h"

#include "base/socket.h"
#include "net/diag.h"

static int choose_way(struct inlet *inlet, const struct inlet_order *order, struct way_in *in)
{
	int r;

	/* In the container, a UDP client's port could be the server's own, or one that it wants later. */
	if (!order->guarded && order->protocol == IPPROTO_TCP)
		return 0;
	r = inlet_prepare_annex(inlet, &in->to.ip);
	if (r == KEPT_OUT && !order->guarded && !inlet_has_rules(inlet))
		return 0;
	in->way = BY_ANNEX;
	in->answering_port = translations_guess(&inlet->translations, in);
	return r;
}

static int new_socket(struct inlet *inlet, const struct way_in *in)
{
	int family = ip_family(&in->to.ip);
	bool udp = in->protocol == IPPROTO_UDP;

	inlet_tidy_later(inlet);
	return spares_take(&inlet->spares[in->way][family_index(family)][udp],
			   in->way == BY_ANNEX ? inlet->annex.netns : inlet->network->own->netns,
			   family, udp ? SOCK_DGRAM : SOCK_STREAM);
}

/* With a port of 0, the kernel picks one. If @at_connect it does so for each connection anew. */
static int bound_socket(struct inlet *inlet, struct way_in *in, bool at_connect)
{
	int family = ip_family(&in->from.ip), r;
	scoped_fd fd = new_socket(inlet, in);

	if (fd < 0)
		return fd;
	r = socket_set(fd, IPPROTO_IP, IP_TRANSPARENT, 1);
	if (r == 0 && in->from.port)
		r = socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (r == 0 && at_connect)
		r = socket_set(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
	r = r ?: socket_bind(fd, family, &in->from);
	if (r == 0 && !in->from.port && !at_connect)
		r = socket_local(fd, &in->from);
	return r < 0 ? r : fd_take(&fd);
}

static int start(const struct inlet_order *order, struct inlet_connection *connection)
{
	int r = order->hold_ack ? socket_set(connection->fd, IPPROTO_TCP, TCP_QUICKACK, 0) : 0;

	r = r ?: socket_connect(connection->fd, order->family, &connection->in.to, 0);
	if (r == 0 && connection->in.from.port == 0)
		r = socket_local(connection->fd, &connection->in.from);
	return MIN(r, 0);
}

static int connect_from_outside(struct inlet *inlet, const struct inlet_order *order,
				struct inlet_connection *connection)
{
	struct way_in *in = &connection->in;
	int r = choose_way(inlet, order, in);

	if (r < 0)
		return r;
	connection->reusable = !order->client && !in->exact && order->protocol == IPPROTO_TCP &&
			       order->family == AF_INET && in->way == BY_LOOPBACK;
	if (connection->reusable && inlet->nameless.count > 0)
		connection->fd = inlet->nameless.fds[--inlet->nameless.count];
	else
		connection->fd = bound_socket(inlet, in, connection->reusable);
	r = MIN(connection->fd, 0)
		    ?: entries_claim_way_back(&inlet->entries, in, &connection->claim);
	return r ?: start(order, connection);
}

/* As with the engines' forwarders, a client on the host appears at the container's own address. */
static int connect_from_inside(struct inlet *inlet, const struct inlet_order *order,
			       struct inlet_connection *connection)
{
	int r;

	connection->in.from.port = 0;
	connection->fd = new_socket(inlet, &connection->in);
	r = MIN(connection->fd, 0) ?: start(order, connection);
	/* With no listener, a socket that is given the port as its own connects to itself. */
	return r ?: endpoint_equal(&connection->in.from, &connection->in.to) ? -ECONNREFUSED : 0;
}

/* A link-local address means nothing without its link, which is the host's. */
static bool can_be_shown(const struct endpoint *client, int family)
{
	return client && ip_family(&client->ip) == family && !ip_is_any(&client->ip) &&
	       (family == AF_INET || !ip_is_link_local(&client->ip));
}

/*
 * The server is dialled at the container's address, so that one on its loopback stays private. An
 * IPv6 address comes a second or two after the start, or never, and until then a spare one serves.
 */
static int find_server(struct inlet *inlet, int family, struct inlet_connection *connection)
{
	struct ip *server = &connection->in.to.ip;
	int r;

	*server = network_address(inlet->network, family);
	if (!ip_is_any(server))
		return 0;
	if (family == AF_INET)
		return -EAFNOSUPPORT;
	*server = slot_spare_address(&inlet->slot);
	r = entries_claim_spare_address(&inlet->entries, &connection->claim);
	return r == 0 || is_shortage(r) ? r : -EAFNOSUPPORT;
}

/* With a @port of 0 it is not the client's. */
static int attempt(struct inlet *inlet, const struct inlet_order *order, uint16_t port,
		   struct inlet_connection *ret)
{
	struct endpoint dummy = { dummy_address(order->family) };
	const struct endpoint *client = order->client;
	struct way_in *in = &ret->in;
	int r;

	*ret = (struct inlet_connection){ -1,
					  { order->protocol, dummy, .to.port = order->port,
					    order->port, BY_LOOPBACK, inlet->uplink,
					    order->exact } };
	r = find_server(inlet, order->family, ret);
	if (r < 0 || (client && ip_is_loopback(&client->ip)))
		return r ?: connect_from_inside(inlet, order, ret);
	if (can_be_shown(client, order->family))
		in->from = (struct endpoint){ client->ip, port };
	r = entries_judge(&inlet->entries, in);
	/* Under pasta the host has the container's addresses. Nobody else may pass for the container. */
	if (r == -EADDRINUSE && client && ip_equal(&client->ip, &order->dialled))
		return connect_from_inside(inlet, order, ret);
	if (r == -EADDRINUSE) {
		in->from = dummy;
		r = entries_judge(&inlet->entries, in);
	}
	if (r == 0 && entries_have_flow(&inlet->entries, in))
		r = -EADDRINUSE;
	return r ?: connect_from_outside(inlet, order, ret);
}

static void release(struct inlet *inlet, struct claim *claim)
{
	entries_release(&inlet->entries, claim);
	inlet_tidy_later(inlet);
}

int inlet_connect(struct inlet *inlet, const struct inlet_order *order,
		  struct inlet_connection *ret)
{
	uint16_t port = order->client ? order->client->port : 0;
	scoped_lock(&inlet->lock);
	int r = inlet_prepare(inlet, order->client != NULL);

	*ret = (struct inlet_connection){ -1 };
	if (r < 0)
		return r;
	/* The client's own port can be taken, by the container or by an earlier connection. */
	while ((r = attempt(inlet, order, port, ret)) < 0) {
		socket_abort(&ret->fd);
		release(inlet, &ret->claim);
		if (port == 0 || (r != -EADDRINUSE && r != -EADDRNOTAVAIL && r != -EACCES))
			break;
		port = 0;
	}
	ret->annexes_closed = inlet->annexes_closed;
	return r;
}

void inlet_follow_translation(struct inlet *inlet, struct inlet_connection *connection)
{
	struct way_in in = connection->in;
	struct claim claim = { 0 };
	scoped_lock(&inlet->lock);
	struct ip spare = slot_spare_address(&inlet->slot);
	int r = 0;

	if (in.way != BY_ANNEX)
		return;
	in.answering_port = translations_ask(&inlet->translations, inlet->network->own->netns, &in);
	inlet_tidy_later(inlet);
	if (in.answering_port == connection->in.answering_port)
		return;
	if (ip_equal(&in.to.ip, &spare))
		r = entries_claim_spare_address(&inlet->entries, &claim);
	if (r < 0 || entries_claim_way_back(&inlet->entries, &in, &claim) < 0) {
		release(inlet, &claim);
		return;
	}
	release(inlet, &connection->claim);
	connection->claim = claim;
	connection->in = in;
}

bool inlet_still_leads(struct inlet *inlet, const struct inlet_connection *connection)
{
	const struct way_in *in = &connection->in;
	struct ip own = network_address(inlet->network, ip_family(&in->to.ip));
	bool skirts_uplink = in->way == BY_LOOPBACK && !ip_equal(&in->from.ip, &in->to.ip);
	scoped_lock(&inlet->lock);

	return connection->annexes_closed == inlet->annexes_closed &&
	       (ip_is_any(&own) || ip_equal(&own, &in->to.ip)) &&
	       !claim_is_banned(&connection->claim) && !(skirts_uplink && inlet_has_rules(inlet));
}

void inlet_release(struct inlet *inlet, struct claim *claim)
{
	if (claim->entries[0]) {
		scoped_lock(&inlet->lock);

		release(inlet, claim);
	}
}

/* A reset leaves neither end in TIME_WAIT. A socket keeps an address that it was bound to. */
void inlet_close(struct inlet *inlet, struct inlet_connection *connection)
{
	if (connection->fd >= 0 && connection->reusable && socket_dissolve(connection->fd) == 0) {
		scoped_lock(&inlet->lock);

		if (inlet->nameless.count < SPARES_MAX)
			inlet->nameless.fds[inlet->nameless.count++] = fd_take(&connection->fd);
		inlet_tidy_later(inlet);
	}
	socket_abort(&connection->fd);
	inlet_release(inlet, &connection->claim);
}

bool inlet_has_udp6_server(struct inlet *inlet, uint16_t port)
{
	struct endpoint server = { network_address(inlet->network, AF_INET6), port };
	scoped_lock(&inlet->lock);

	if (inlet_prepare(inlet, false) < 0 ||
	    netns_netlink(inlet->network->own->netns, NETLINK_SOCK_DIAG, &inlet->diag) < 0)
		return false;
	inlet_tidy_later(inlet);
	return diag_finds_udp6_server(inlet->diag, &server, inlet->uplink);
}
