/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "direct/direct.h"

#include "base/proc.h"
#include "base/socket.h"
#include "relay/relay.h"

void direct_init(struct direct *direct)
{
	list_init(&direct->stand_ins);
	direct->by_host_port = MAP_OF(struct stand_in, map_link, host.port);
	probes_init(direct);
}

void direct_clear(struct direct *direct)
{
	list_for_each(struct stand_in, stand_in, &direct->stand_ins, link)
		stand_in_free(stand_in);
	map_clear(&direct->by_host_port, NULL);
	probes_clear(direct);
}

bool stand_in_is_needed(const struct stand_in *stand_in)
{
	char text[256];

	return proc_read(text, sizeof(text), "thread-self/fdinfo/%d", stand_in->witness) < 0 ||
	       strstr(text, "tfd:");
}

void stand_in_free(struct stand_in *stand_in)
{
	struct direct *direct = stand_in->direct;

	if (stand_in->listening) {
		map_remove(&direct->by_host_port, stand_in);
		loop_remove(direct->loop, stand_in->fd);
	}
	probe_close_door(direct->probes, stand_in->door);
	guards_close(stand_in);
	for (size_t i = 0; i < ARRAY_SIZE(stand_in->outers); i++) {
		struct host_listener *outer = stand_in->outers[i];

		if (outer && --outer->loans == 0)
			socket_set(outer->port->fd, SOL_SOCKET, SO_REUSEADDR, 0);
	}
	list_remove(&stand_in->link);
	fd_drop(&stand_in->fd);
	fd_drop(&stand_in->witness);
	free(stand_in);
}

/* The program keeps its host socket: there is no taking that back. */
void direct_forget_host_listener(struct direct *direct, struct host_listener *outer)
{
	if (outer->loans == 0)
		return;
	list_for_each(struct stand_in, stand_in, &direct->stand_ins, link)
		for (size_t i = 0; i < ARRAY_SIZE(stand_in->outers); i++)
			if (stand_in->outers[i] == outer)
				stand_in->outers[i] = NULL;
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

int stand_in_dial(struct stand_in *stand_in, const struct ip *client, bool from_loopback)
{
	struct direct *direct = stand_in->direct;
	int family = ip_family(stand_in->dual_stack ? client : &stand_in->host.ip), r;
	struct endpoint target;
	scoped_fd fd = -1;

	if (!direct_target(direct, &stand_in->host, family, &target) &&
	    !(stand_in->dual_stack && direct_target(direct, &stand_in->host, AF_INET, &target)))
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

int stand_in_accept(struct stand_in *stand_in, int listener, struct endpoint *client)
{
	struct direct *direct = stand_in->direct;
	int fd;

	if (!stand_in_is_needed(stand_in)) {
		stand_in_free(stand_in);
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
	struct stand_in *stand_in = container_of(watch, struct stand_in, watch);
	struct direct *direct = stand_in->direct;
	struct endpoint client, local;
	scoped_fd outer = -1;
	int inner = stand_in_accept(stand_in, stand_in->fd, &client);

	if (inner < 0)
		return;
	if (socket_local(inner, &local) >= 0 && !probe_arrived(direct, &client, &local, stand_in)) {
		outer = stand_in_dial(stand_in, &client.ip, ip_is_loopback(&client.ip));
		/* Here it is the host's end that ends with the container. */
		if (outer >= 0)
			relay_add_tcp(direct->relay, &(struct relay_order){ &inner, &outer });
	}
	socket_abort(&inner);
}

int stand_in_new(struct direct *direct, const struct snapshot *socket, const struct endpoint *local,
		 struct stand_in **ret)
{
	static const int copied[][2] = { { SOL_SOCKET, SO_REUSEADDR },
					 { IPPROTO_IPV6, IPV6_V6ONLY } };
	struct stand_in *stand_in = malloc(sizeof(*stand_in));
	int r;

	if (!stand_in)
		return -ENOMEM;
	*stand_in = (struct stand_in){
		.direct = direct,
		.watch.ready = on_client,
		.fd = netns_socket(direct->network->own->netns, socket->family, SOCK_STREAM),
		.family = socket->family,
		.local = *local,
		.shares_port = socket_get(socket->fd, SOL_SOCKET, SO_REUSEPORT) > 0,
		.witness = checked(epoll_create1(EPOLL_CLOEXEC)),
	};
	list_append(&direct->stand_ins, &stand_in->link);
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		socket_set(stand_in->fd, copied[i][0], copied[i][1],
			   socket_get(socket->fd, copied[i][0], copied[i][1]) > 0);
	r = MIN(stand_in->fd, stand_in->witness);
	r = r < 0 ? r : socket_bind(stand_in->fd, socket->family, local);
	if (r < 0) {
		stand_in_free(stand_in);
		return r;
	}
	*ret = stand_in;
	return 0;
}

static int start_listening(struct stand_in *stand_in)
{
	struct direct *direct = stand_in->direct;
	int r = checked(listen(stand_in->fd, INT_MAX)) ?: map_add(&direct->by_host_port, stand_in);

	if (r < 0)
		return r;
	stand_in->listening = true;
	stand_in->door = probe_open_door(direct, stand_in->local.port);
	return loop_add(direct->loop, stand_in->fd, EPOLLIN, &stand_in->watch);
}

int direct_listen(struct direct *direct, const struct snapshot *socket)
{
	/* What a listener has accepted has its port too, but no label of its own. */
	if (socket_label(direct->callers, socket->fd).kind != LABEL_LOCAL ||
	    socket_get(socket->fd, SOL_SOCKET, SO_BINDTOIFINDEX))
		return -ENOENT;
	list_for_each(struct stand_in, stand_in, &direct->stand_ins, link) {
		if (!endpoint_equal(&stand_in->host, &socket->local))
			continue;
		if (!stand_in->listening && start_listening(stand_in) < 0)
			report(direct->reporter, LOG_WARNING,
			       "port %u cannot be reached from inside", stand_in->local.port);
		return guards_listen(stand_in, socket->fd);
	}
	return 0;
}

struct label direct_label(struct direct *direct, const struct snapshot *socket)
{
	const struct stand_in *stand_in = map_find(&direct->by_host_port, &socket->local.port);
	struct label label = { LABEL_NONE };
	struct endpoint peer;
	int family;

	if (!stand_in ||
	    socket_cookie(socket->fd, SO_NETNS_COOKIE) != direct->callers->host->cookie)
		return label;
	label = (struct label){ LABEL_LOCAL,
				socket->family,
				{ socket->local.ip, stand_in->local.port } };
	if (ip_is_any(&socket->local.ip))
		return label;
	family = ip_family(&socket->local.ip);
	label.endpoint.ip = socket_peer(socket->fd, &peer) >= 0 && ip_is_loopback(&peer.ip)
				    ? ip_loopback(family)
				    : direct->network->address[family_index(family)];
	return label;
}
