/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "accept/bell.h"

#include "accept/inbound.h"
#include "socket/socket.h"

/* The doorbell rings at the container's own address, so that a server on its loopback stays private. */
static const struct device_address *choose_address(const struct service *service,
						   const struct ip *client)
{
	struct inbound *inbound = service->inbound;
	bool unknown = listeners_may_miss_listen(inbound->callers->listeners) &&
		       !service->listens[0] && !service->listens[1];
	const struct device_address *address = NULL;
	bool v6 = !ip_is_v4(client) && service->listens[1];

	if (v6)
		address = network_own_address(inbound->network, AF_INET6, false);
	if (!address && v6)
		address = network_own_address(inbound->network, AF_INET6, true);
	if (!address && (service->listens[0] || unknown))
		address = network_own_address(inbound->network, AF_INET, false);
	return address;
}

static int connect_bell(struct service *service, const struct ip *address, int device,
			bool hold_ack, struct bell *ret)
{
	struct inbound *inbound = service->inbound;
	struct endpoint to = { *address, service->key.port };
	int r;

	ret->device = device;
	ret->fd = network_socket(inbound->network, inbound->network->own, ip_family(address),
				 SOCK_STREAM);
	if (ret->fd < 0)
		return -ENOBUFS;
	r = hold_ack ? socket_set(ret->fd, IPPROTO_TCP, TCP_QUICKACK, 0) : 0;
	/* On the loopback device the answer has normally come by the time that connect returns. */
	r = r ?: socket_connect(ret->fd, ip_family(address), &to, device);
	r = r ?: -socket_get(ret->fd, SOL_SOCKET, SO_ERROR);
	r = r ?: socket_local(ret->fd, &ret->from);
	/* With no listener, a socket that is given the port as its own connects to itself. */
	if (r >= 0 && ret->from.port == to.port)
		r = -ECONNREFUSED;
	if (r < 0)
		socket_abort(&ret->fd);
	return MIN(r, 0);
}

void bell_unprime(struct service *service)
{
	struct bells *bells = &service->inbound->bells;

	if (bells->primed_for != service)
		return;
	bells->primed_for = NULL;
	socket_abort(&bells->primed.fd);
}

bool bell_misfired(struct service *service, const struct endpoint *from)
{
	const struct bells *bells = &service->inbound->bells;

	if (bells->primed_for != service || !endpoint_equal(&bells->primed.from, from))
		return false;
	bell_unprime(service);
	return true;
}

/* If the listener has gone meanwhile, the ACK is answered by a reset. */
static bool fire_primed(struct service *service, const struct ip *address, struct bell *ret)
{
	struct bells *bells = &service->inbound->bells;

	if (bells->primed_for != service || !ip_equal(&bells->primed.from.ip, address))
		return false;
	if (socket_set(bells->primed.fd, IPPROTO_TCP, TCP_QUICKACK, 1) < 0 ||
	    socket_get(bells->primed.fd, SOL_SOCKET, SO_ERROR) != 0) {
		bell_unprime(service);
		return false;
	}
	*ret = bells->primed;
	bells->primed.fd = -1;
	bells->primed_for = NULL;
	return true;
}

int bell_ring(struct service *service, const struct ip *client, struct bell *ret)
{
	const struct device_address *address = choose_address(service, client);
	int r = 0;

	if (!address)
		return -ECONNREFUSED;
	if (!fire_primed(service, &address->prefix.ip, ret))
		r = connect_bell(service, &address->prefix.ip, address->device, false, ret);
	ret->rung_at = time_now();
	return r;
}

static void close_spent(struct inbound *inbound)
{
	struct bells *bells = &inbound->bells;

	/* A reset leaves neither end in TIME_WAIT. */
	if (bells->spent.fd >= 0)
		network_recycle(inbound->network, &bells->spent.fd,
				ip_family(&bells->spent.from.ip));
	fd_drop(&bells->far_end);
}

/* While the program deals with one client, we do most of the handshake for the next. */
static void on_retire(struct chore *chore)
{
	struct inbound *inbound = container_of(chore, struct inbound, bells.retire);
	struct bells *bells = &inbound->bells;
	struct service *service = bells->spent_for;

	close_spent(inbound);
	if (service_is_steady(service) && service->plain && service->n_clients == 0 &&
	    !bells->primed_for &&
	    connect_bell(service, &bells->spent.from.ip, bells->spent.device, true,
			 &bells->primed) == 0)
		bells->primed_for = service;
}

void bell_retire(struct service *service, struct bell *bell, int *far_end)
{
	struct inbound *inbound = service->inbound;
	struct bells *bells = &inbound->bells;

	if (bell->fd < 0)
		return;
	close_spent(inbound);
	bells->spent_for = service;
	bells->spent = *bell;
	bell->fd = -1;
	bells->far_end = fd_take(far_end);
	chore_add(inbound->loop, &bells->retire);
}

void bells_init(struct bells *bells)
{
	bells->retire.run = on_retire;
	bells->spent.fd = bells->far_end = bells->primed.fd = -1;
}
