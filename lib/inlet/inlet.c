/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inlet/inlet.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <sys/timerfd.h>

#include "socket/socket.h"

#define LINGER SEC
#define ANNEX_RETRY SEC

/* A timer of the loop could be started only by the loop's thread. */
static void tick_after(struct inlet *inlet, int64_t delay)
{
	struct itimerspec when = { .it_value = { delay / SEC, delay % SEC } };

	if (!inlet->ticking && inlet->timer >= 0)
		inlet->ticking = timerfd_settime(inlet->timer, 0, &when, NULL) == 0;
}

static void drop_spares(struct inlet *inlet)
{
	for (size_t i = 0; i < 8; i++)
		spares_clear(&inlet->spares[i / 4][i / 2 % 2][i % 2]);
	spares_clear(&inlet->nameless);
	netlink_close(&inlet->diag);
}

static void close_annex(struct inlet *inlet)
{
	annex_close(&inlet->annex, &inlet->slot);
	inlet->annexes_closed++;
	drop_spares(inlet);
}

static void leave(struct inlet *inlet)
{
	loop_remove(inlet->loop, inlet->notices);
	loop_remove(inlet->loop, inlet->timer);
	fd_drop(&inlet->notices);
	fd_drop(&inlet->timer);
	inlet->ticking = false;
	drop_spares(inlet);
	entries_clear(&inlet->entries);
	netlink_close(&inlet->slot.rtnl);
}

/* The kernel queues a notice before the call that makes the change returns. */
static void heed_notices(struct inlet *inlet)
{
	int count = 0;

	while (count < 1000 && (recv(inlet->notices, NULL, 0, 0) >= 0 || errno == ENOBUFS))
		count++;
	if (count == 0)
		return;
	inlet->uplink = 0;
	if (inlet->annex.netns >= 0 && annex_renew(&inlet->annex, &inlet->slot) < 0)
		close_annex(inlet);
	entries_renew(&inlet->entries);
}

static void on_changed(struct watch *watch, uint32_t events)
{
	struct inlet *inlet = container_of(watch, struct inlet, changed);
	scoped_lock(&inlet->lock);

	heed_notices(inlet);
}

/* The annex stays: each new one would write two lines to the kernel's log. */
static void on_tick(struct watch *watch, uint32_t events)
{
	struct inlet *inlet = container_of(watch, struct inlet, tick);
	scoped_lock(&inlet->lock);
	uint64_t ticks;

	if (read(inlet->timer, &ticks, sizeof(ticks)) < 0)
		return;
	inlet->ticking = false;
	drop_spares(inlet);
	if (!entries_expire(&inlet->entries, time_now() - LINGER))
		tick_after(inlet, MSEC);
	else if (inlet->entries.n_idle > 0)
		tick_after(inlet, LINGER);
	else if (inlet->entries.by_key.count == 0 && inlet->annex.netns < 0)
		leave(inlet);
}

static int subscribe(int fd)
{
	struct sockaddr_nl address = { AF_NETLINK,
				       .nl_groups = RTMGRP_LINK | RTMGRP_TC | RTMGRP_IPV4_ROUTE |
						    RTMGRP_IPV4_RULE | RTMGRP_IPV6_ROUTE |
						    1U << (RTNLGRP_IPV6_RULE - 1) };

	return netlink_ignore_own_changes(fd)
		       ?: checked(bind(fd, (struct sockaddr *)&address, sizeof(address)));
}

static int enter(struct inlet *inlet)
{
	struct netns_order order = { AF_NETLINK, SOCK_RAW, NETLINK_ROUTE };
	int netns = inlet->network->own->netns, r;

	if (inlet->slot.rtnl)
		return 0;
	r = slot_take(&inlet->slot, netns) ?: netns_open(netns, &order, 1);
	if (r == 0) {
		inlet->notices = order.fd;
		inlet->timer = checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
		r = MIN(MIN(inlet->notices, inlet->timer), 0) ?: subscribe(inlet->notices);
	}
	r = r ?: loop_add(inlet->loop, inlet->timer, EPOLLIN, &inlet->tick);
	r = r ?: loop_add(inlet->loop, inlet->notices, EPOLLIN, &inlet->changed);
	if (r < 0) {
		leave(inlet);
		return r;
	}
	if (!inlet->swept)
		slot_sweep(&inlet->slot, netns);
	inlet->swept = true;
	inlet->uplink = 0;
	entries_renew(&inlet->entries);
	tick_after(inlet, LINGER);
	return 0;
}

static int find_uplink(struct inlet *inlet)
{
	struct route_query query = { .whole_entry = true };
	struct route route;
	int r;

	if (inlet->uplink)
		return 0;
	query.to.ip = network_address(inlet->network, AF_INET);
	if (ip_is_any(&query.to.ip))
		query.to.ip = network_address(inlet->network, AF_INET6);
	if (ip_is_any(&query.to.ip))
		return -EAFNOSUPPORT;
	r = route_look_up(inlet->slot.rtnl, &query, &route);
	if (r < 0 || route.type != ROUTE_LOCAL)
		return r ?: -EAFNOSUPPORT;
	inlet->uplink = route.device;
	return 0;
}

/* The container's own view of its namespace belongs to its thread. True when in doubt. */
static bool has_rules(struct inlet *inlet)
{
	scoped_fd epoll = checked(epoll_create1(EPOLL_CLOEXEC));
	scoped_fd netns = fd_copy(inlet->network->own->netns);
	struct view *view;
	bool found;

	if (epoll < 0 || netns < 0 || view_new(&netns, epoll, &view) < 0)
		return true;
	found = view_refresh(view) < 0 || survey_restrictions(view).firewall ||
		legacy_in_use(&view->legacy, view->netns, &(struct legacy_query){ AF_INET6 });
	view_free(view);
	return found;
}

/* It takes the kernel's macvlan, clsact, u32 and mirred, and an uplink that can have them. */
static int prepare_annex(struct inlet *inlet, const struct ip *server)
{
	int r = 0;

	if (inlet->annex.netns >= 0 && inlet->annex.uplink != inlet->uplink)
		close_annex(inlet);
	if (inlet->annex.netns < 0) {
		if (time_now() < inlet->annex_retry_at)
			return KEPT_OUT;
		r = annex_open(&inlet->annex, &inlet->slot, inlet->network->own->netns,
			       inlet->uplink);
	}
	if (r == 0) {
		r = annex_lead_to(&inlet->annex, &inlet->slot, server);
		return r == 0 || is_shortage(r) ? r : -EAFNOSUPPORT;
	}
	/* ENOSPC says that the user may have no more namespaces. */
	if (is_shortage(r) && r != -ENOSPC)
		return r;
	inlet->annex_retry_at = time_now() + ANNEX_RETRY;
	inlet->loopback_will_do = !has_rules(inlet);
	errno = -r;
	report(inlet->reporter, inlet->loopback_will_do ? LOG_DEBUG : LOG_WARNING,
	       "outside clients are kept out while the container has firewall rules, which cannot "
	       "be applied to them: cannot add a macvlan and tc filters to its network device: %m");
	return KEPT_OUT;
}

static int choose_way(struct inlet *inlet, const struct inlet_order *order, struct way_in *in)
{
	int r;

	/* In the container, a UDP client's port could be the server's own, or one that it wants later. */
	in->way = order->guarded || order->protocol == IPPROTO_UDP ? BY_ANNEX : BY_LOOPBACK;
	r = entries_judge(&inlet->entries, in);
	/* The kernel drops what arrives from outside with one of the container's own addresses. */
	if (r == -EADDRINUSE)
		return in->way == BY_LOOPBACK ? 0 : KEPT_OUT;
	if (r < 0 || in->way == BY_LOOPBACK)
		return r;
	r = prepare_annex(inlet, &in->to.ip);
	if (r != KEPT_OUT || order->guarded || !inlet->loopback_will_do)
		return r;
	in->way = BY_LOOPBACK;
	return 0;
}

static int new_socket(struct inlet *inlet, const struct way_in *in)
{
	int family = ip_family(&in->to.ip);
	bool udp = in->protocol == IPPROTO_UDP;

	tick_after(inlet, LINGER);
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

	r = r ?: socket_connect(connection->fd, order->family, &connection->to, 0);
	if (r == 0 && connection->from.port == 0)
		r = socket_local(connection->fd, &connection->from);
	return MIN(r, 0);
}

static int connect_from(struct inlet *inlet, const struct inlet_order *order, struct way_in *in,
			struct inlet_connection *ret)
{
	int r;

	ret->reusable = !order->client && !in->exact && order->protocol == IPPROTO_TCP &&
			order->family == AF_INET && in->way == BY_LOOPBACK;
	if (ret->reusable && inlet->nameless.count > 0)
		ret->fd = inlet->nameless.fds[--inlet->nameless.count];
	else
		ret->fd = bound_socket(inlet, in, ret->reusable);
	ret->from = in->from;
	r = MIN(ret->fd, 0) ?: entries_claim_way_back(&inlet->entries, in, &ret->claim);
	return r ?: start(order, ret);
}

/* As with the engines' forwarders, a client on the host appears at the container's own address. */
static int connect_from_inside(struct inlet *inlet, const struct inlet_order *order,
			       const struct way_in *in, struct inlet_connection *ret)
{
	int r;

	ret->fd = new_socket(inlet, in);
	r = MIN(ret->fd, 0) ?: start(order, ret);
	/* With no listener, a socket that is given the port as its own connects to itself. */
	return r ?: endpoint_equal(&ret->from, &ret->to) ? -ECONNREFUSED : 0;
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
	int r;

	connection->to.ip = network_address(inlet->network, family);
	if (!ip_is_any(&connection->to.ip))
		return 0;
	if (family == AF_INET)
		return -EAFNOSUPPORT;
	connection->to.ip = slot_spare_address(&inlet->slot);
	r = entries_claim_spare_address(&inlet->entries, &connection->claim);
	return r == 0 || is_shortage(r) ? r : -EAFNOSUPPORT;
}

/* With a @port of 0 it is not the client's. */
static int attempt(struct inlet *inlet, const struct inlet_order *order, uint16_t port,
		   struct inlet_connection *ret)
{
	const struct endpoint *client = order->client;
	struct way_in in = { order->protocol,
			     { dummy_address(order->family) },
			     .exact = order->exact };
	int r;

	*ret = (struct inlet_connection){ -1, .to.port = order->port };
	r = find_uplink(inlet) ?: find_server(inlet, order->family, ret);
	if (r < 0)
		return r;
	in.to = ret->to;
	in.uplink = ret->uplink = inlet->uplink;
	if (client && (ip_is_loopback(&client->ip) || ip_equal(&client->ip, &ret->to.ip)))
		return connect_from_inside(inlet, order, &in, ret);
	if (can_be_shown(client, order->family))
		in.from = (struct endpoint){ client->ip, port };
	if (port && entries_have_flow(&inlet->entries, &in))
		return -EADDRINUSE;
	return choose_way(inlet, order, &in) ?: connect_from(inlet, order, &in, ret);
}

static void release(struct inlet *inlet, struct claim *claim)
{
	entries_release(&inlet->entries, claim);
	tick_after(inlet, LINGER);
}

int inlet_connect(struct inlet *inlet, const struct inlet_order *order,
		  struct inlet_connection *ret)
{
	uint16_t port = order->client ? order->client->port : 0;
	scoped_lock(&inlet->lock);
	int r = enter(inlet);

	*ret = (struct inlet_connection){ -1 };
	if (r < 0)
		return r;
	if (order->client)
		heed_notices(inlet);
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

bool inlet_still_leads(struct inlet *inlet, const struct inlet_connection *connection)
{
	struct ip own = network_address(inlet->network, ip_family(&connection->to.ip));
	scoped_lock(&inlet->lock);

	return connection->annexes_closed == inlet->annexes_closed &&
	       (ip_is_any(&own) || ip_equal(&own, &connection->to.ip)) &&
	       !claim_is_banned(&connection->claim);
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
		tick_after(inlet, LINGER);
	}
	socket_abort(&connection->fd);
	inlet_release(inlet, &connection->claim);
}

static int on_socket(const struct nlmsghdr *message, void *userdata)
{
	return 1;
}

bool inlet_has_udp6_server(struct inlet *inlet, uint16_t port)
{
	struct netns_order order = { AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG };
	struct ip own = network_address(inlet->network, AF_INET6);
	union netlink_request request;
	struct inet_diag_req_v2 *query =
		netlink_begin(&request, SOCK_DIAG_BY_FAMILY, 0, sizeof(*query));
	scoped_lock(&inlet->lock);

	if (enter(inlet) < 0 || find_uplink(inlet) < 0)
		return false;
	if (!inlet->diag && netns_open(inlet->network->own->netns, &order, 1) == 0 &&
	    netlink_adopt(&order.fd, &inlet->diag) < 0)
		fd_drop(&order.fd);
	tick_after(inlet, LINGER);
	/* For UDP, unlike TCP, the query describes a packet: the socket is its destination. */
	*query = (struct inet_diag_req_v2){ AF_INET6, IPPROTO_UDP,
					    .id = { .idiag_dport = htons(port),
						    .idiag_if = inlet->uplink,
						    .idiag_cookie = { INET_DIAG_NOCOOKIE,
								      INET_DIAG_NOCOOKIE } } };
	memcpy(query->id.idiag_dst, &own, sizeof(own));
	return inlet->diag && netlink_ask(inlet->diag, &request, on_socket, NULL) > 0;
}

void inlet_sweep(struct inlet *inlet)
{
	scoped_lock(&inlet->lock);

	enter(inlet);
}

void inlet_init(struct inlet *inlet)
{
	pthread_mutex_init(&inlet->lock, NULL);
	inlet->notices = inlet->timer = inlet->annex.netns = -1;
	inlet->changed.ready = on_changed;
	inlet->tick.ready = on_tick;
	entries_init(&inlet->entries, &inlet->slot);
}

void inlet_clear(struct inlet *inlet)
{
	if (inlet->slot.rtnl) {
		close_annex(inlet);
		slot_sweep(&inlet->slot, inlet->network->own->netns);
		leave(inlet);
	}
	pthread_mutex_destroy(&inlet->lock);
}
