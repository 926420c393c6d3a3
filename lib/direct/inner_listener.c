/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "direct/direct.h"

#include "base/proc.h"
#include "base/socket.h"
#include "relay/relay.h"

void direct_init(struct direct *direct)
{
	list_init(&direct->inner_listeners);
	direct->by_host_port = MAP_OF(struct inner_listener, map_link, host.port);
	probes_init(direct);
}

void direct_clear(struct direct *direct)
{
	list_for_each(struct inner_listener, inner, &direct->inner_listeners, link)
		inner_listener_free(inner);
	map_clear(&direct->by_host_port, NULL);
	probes_clear(direct);
}

bool inner_listener_is_needed(const struct inner_listener *inner)
{
	char text[256];

	return proc_read(text, sizeof(text), "thread-self/fdinfo/%d", inner->witness) < 0 ||
	       strstr(text, "tfd:");
}

void inner_listener_free(struct inner_listener *inner)
{
	struct direct *direct = inner->direct;

	if (inner->listening) {
		map_remove(&direct->by_host_port, inner);
		loop_remove(direct->loop, inner->fd);
	}
	probe_close_door(direct->probes, inner->door);
	guards_close(inner);
	for (size_t i = 0; i < ARRAY_SIZE(inner->outers); i++) {
		struct host_listener *outer = inner->outers[i];

		if (outer && --outer->loans == 0)
			socket_set(outer->port->fd, SOL_SOCKET, SO_REUSEADDR, 0);
	}
	list_remove(&inner->link);
	fd_drop(&inner->fd);
	fd_drop(&inner->witness);
	free(inner);
}

/* The program keeps its host socket: there is no taking that back. */
void direct_forget_host_listener(struct direct *direct, struct host_listener *outer)
{
	if (outer->loans == 0)
		return;
	list_for_each(struct inner_listener, inner, &direct->inner_listeners, link)
		for (size_t i = 0; i < ARRAY_SIZE(inner->outers); i++)
			if (inner->outers[i] == outer)
				inner->outers[i] = NULL;
}

bool direct_target(struct direct *direct, const struct endpoint *host, int family,
		   struct endpoint *ret)
{
	const struct device_address *address;

	*ret = *host;
	if (!ip_is_any(&ret->ip))
		return true;
	address = network_host_address(direct->network, family);
	if (address)
		ret->ip = address->prefix.ip;
	return address != NULL;
}

int inner_listener_dial(struct inner_listener *inner, const struct ip *client, bool from_loopback)
{
	struct direct *direct = inner->direct;
	int family = ip_family(inner->dual_stack ? client : &inner->host.ip), r;
	struct endpoint target;
	scoped_fd fd = -1;

	if (!direct_target(direct, &inner->host, family, &target) &&
	    !(inner->dual_stack && direct_target(direct, &inner->host, AF_INET, &target)))
		return -ENETUNREACH;
	family = ip_family(&target.ip);
	fd = checked(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
	r = MIN(fd, 0);
	if (r == 0 && from_loopback)
		r = socket_set(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1)
			    ?: socket_bind(fd, family, &(struct endpoint){ ip_loopback(family) });
	r = r ?: socket_connect(fd, family, &target, 0);
	return r < 0 ? r : fd_take(&fd);
}

int inner_listener_accept(struct inner_listener *inner, int listener, struct endpoint *client)
{
	struct direct *direct = inner->direct;
	int fd;

	if (!inner_listener_is_needed(inner)) {
		inner_listener_free(inner);
		inbound_recheck(direct->inbound);
		return -ECONNREFUSED;
	}
	fd = socket_accept(listener, true, client);
	/* Its clients are reset, rather than have us spin until we have descriptors again. */
	if (fd != -EAGAIN && is_shortage(fd) && shutdown(listener, SHUT_RD) == 0)
		listen(listener, INT_MAX);
	return fd;
}

static void on_client(struct watch *watch, uint32_t events)
{
	struct inner_listener *inner = container_of(watch, struct inner_listener, watch);
	struct direct *direct = inner->direct;
	struct endpoint client, local;
	scoped_fd outer = -1;
	int accepted = inner_listener_accept(inner, inner->fd, &client);

	if (accepted < 0)
		return;
	if (socket_local(accepted, &local) >= 0 && !probe_arrived(direct, &client, &local, inner)) {
		outer = inner_listener_dial(inner, &client.ip, ip_is_loopback(&client.ip));
		/* Here it is the host's end that ends with the container. */
		if (outer >= 0)
			relay_add_tcp(direct->relay, &(struct relay_order){ &accepted, &outer });
	}
	socket_abort(&accepted);
}

int inner_listener_new(struct direct *direct, const struct snapshot *socket,
		       const struct endpoint *local, struct inner_listener **ret)
{
	static const int copied[][2] = { { SOL_SOCKET, SO_REUSEADDR },
					 { IPPROTO_IPV6, IPV6_V6ONLY } };
	struct inner_listener *inner = malloc(sizeof(*inner));
	int r;

	if (!inner)
		return -ENOMEM;
	*inner = (struct inner_listener){
		.direct = direct,
		.watch.ready = on_client,
		.fd = netns_socket(direct->network->own->netns, socket->family, SOCK_STREAM),
		.family = socket->family,
		.local = *local,
		.shares_port = socket_get(socket->fd, SOL_SOCKET, SO_REUSEPORT) > 0,
		.witness = checked(epoll_create1(EPOLL_CLOEXEC)),
	};
	list_append(&direct->inner_listeners, &inner->link);
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		socket_set(inner->fd, copied[i][0], copied[i][1],
			   socket_get(socket->fd, copied[i][0], copied[i][1]) > 0);
	r = MIN(inner->fd, inner->witness);
	r = r < 0 ? r : socket_bind(inner->fd, socket->family, local);
	if (r < 0) {
		inner_listener_free(inner);
		return r;
	}
	*ret = inner;
	return 0;
}

static int start_listening(struct inner_listener *inner)
{
	struct direct *direct = inner->direct;
	int r = checked(listen(inner->fd, INT_MAX)) ?: map_add(&direct->by_host_port, inner);

	if (r < 0)
		return r;
	inner->listening = true;
	inner->door = probe_open_door(direct, inner->local.port);
	return loop_add(direct->loop, inner->fd, EPOLLIN, &inner->watch);
}

int direct_listen(struct direct *direct, const struct snapshot *socket)
{
	/* What a listener has accepted has its port too, but no label of its own. */
	if (socket_label(direct->callers, socket->fd).kind != LABEL_LOCAL ||
	    socket_get(socket->fd, SOL_SOCKET, SO_BINDTOIFINDEX))
		return -ENOENT;
	list_for_each(struct inner_listener, inner, &direct->inner_listeners, link) {
		if (!endpoint_equal(&inner->host, &socket->local))
			continue;
		if (!inner->listening && start_listening(inner) < 0)
			report(direct->reporter, LOG_WARNING,
			       "port %u cannot be reached from inside", inner->local.port);
		return guards_listen(inner, socket->fd);
	}
	return 0;
}

struct label direct_label(struct direct *direct, const struct snapshot *socket)
{
	const struct inner_listener *inner = map_find(&direct->by_host_port, &socket->local.port);
	struct label label = { LABEL_NONE };
	struct endpoint peer;
	int family;

	if (!inner || socket_cookie(socket->fd, SO_NETNS_COOKIE) != direct->callers->host->cookie)
		return label;
	label = (struct label){ LABEL_LOCAL,
				socket->family,
				{ socket->local.ip, inner->local.port } };
	if (ip_is_any(&socket->local.ip))
		return label;
	family = ip_family(&socket->local.ip);
	label.endpoint.ip = socket_peer(socket->fd, &peer) >= 0 && ip_is_loopback(&peer.ip)
				    ? ip_loopback(family)
				    : direct->network->address[family_index(family)];
	return label;
}
