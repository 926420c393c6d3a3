/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "accept/client.h"

#include "accept/inbound.h"
#include "base/socket.h"

/* An untrapped accept that resets its client at once looks like a listener that has closed. */
#define DOORBELLS_LOST_MAX 3

static void on_ready(struct watch *watch, uint32_t events);

void client_queues_init(struct client_queues *queues)
{
	for (size_t i = 0; i < CLIENT_QUEUES; i++)
		list_init(&queues->in[i]);
}

struct client *client_first(struct service *service, enum client_state state)
{
	return list_first(&service->clients.in[state], struct client, link);
}

/* The kernel can have moved a doorbell on before we have heard of it. */
struct client *client_of_doorbell(struct service *service, const struct endpoint *from)
{
	for (int state = CLIENT_ANNOUNCED; state > CLIENT_WAITING; state--)
		list_for_each(struct client, client, &service->clients.in[state], link)
			if (endpoint_equal(&client->doorbell.end.in.from, from))
				return client;
	return NULL;
}

/* The descriptor whose event ends the client's state, or -1. */
static int watched(const struct client *client)
{
	if (client->state == CLIENT_RINGING)
		return client->doorbell.end.fd;
	return client->state == CLIENT_SILENT ? client->fd : -1;
}

/* Every change of state comes through here. A client that waits again has waited longest. */
static void move(struct client *client, enum client_state state)
{
	struct client_queues *queues = &client->service->clients;
	struct loop *loop = client->service->inbound->loop;

	if (watched(client) >= 0)
		loop_remove(loop, watched(client));
	if (client->state < CLIENT_QUEUES)
		queues->count[client->state]--;
	list_remove(&client->link);

	client->state = state;
	/* Without the memory to watch it, the patrol does. */
	if (watched(client) >= 0 &&
	    loop_add(loop, watched(client), state == CLIENT_RINGING ? EPOLLOUT : EPOLLIN,
		     &client->watch) < 0)
		client->state = state = CLIENT_ANNOUNCED;
	if (state < CLIENT_QUEUES) {
		queues->count[state]++;
		(state == CLIENT_WAITING ? list_prepend : list_append)(&queues->in[state],
								       &client->link);
	}
}

struct client *client_new(struct service *service, int *fd, bool nonblocking,
			  const struct endpoint *peer)
{
	struct client *client = malloc(sizeof(*client));

	if (!client)
		return NULL;
	*client = (struct client){
		CLIENT_WAITING,	       .service = service,	   .watch.ready = on_ready,
		.fd = fd_take(fd),     .nonblocking = nonblocking, .peer = *peer,
		.arrived = time_now(), .doorbell.end.fd = -1
	};
	list_append(&service->clients.in[CLIENT_WAITING], &client->link);
	service->clients.count[CLIENT_WAITING]++;
	service->clients.total++;
	service->inbound->n_clients++;
	return client;
}

void client_rung(struct client *client, bool answered)
{
	struct service *service = client->service;

	if (!answered)
		move(client, CLIENT_RINGING);
	/* Rules can lead it to any listener, or to another namespace, so we could not follow it. */
	else if (client->doorbell.guarded)
		client_relay(client, client->reason ?: B4NS_REASON_FIREWALL);
	else if (!inbound_serves_accept(service->inbound) || service->accepts == ACCEPTS_UNTRAPPED)
		client_relay(client, client->reason ?: B4NS_REASON_ACCEPT_UNTRAPPED);
	else if (service->defers)
		client_deferred(client);
	else
		move(client, CLIENT_ANNOUNCED);
}

/*
 * Under TCP_DEFER_ACCEPT the listener waits for data. The doorbell sends the client's own first
 * byte, so that the stream is whole if it has to be relayed after all.
 */
void client_deferred(struct client *client)
{
	char byte;
	int r = checked(recv(client->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT));

	if (r == 1)
		client->sent_first_byte =
			send(client->doorbell.end.fd, &byte, 1, MSG_NOSIGNAL) == 1;
	if (r == 1 || r == -EAGAIN)
		move(client, r == 1 ? CLIENT_ANNOUNCED : CLIENT_SILENT);
	else
		client_relay(client, client->reason ?: B4NS_REASON_SOCKET_OPTION);
}

/*
 * A listener that closes resets its backlog. Nothing of the client's has been read yet, so another
 * listener on the port, such as that of a reloaded server, can still have it.
 */
void client_lost_doorbell(struct client *client)
{
	if (++client->doorbells_lost > DOORBELLS_LOST_MAX) {
		client_refuse(client, B4NS_REASON_NO_LISTENER);
		return;
	}
	client_requeue(client, &(int){ -1 });
}

/* An ICMP error that comes during connect(2) leaves the socket trying, but shows as EPOLLERR. */
static void on_ready(struct watch *watch, uint32_t events)
{
	struct client *client = container_of(watch, struct client, watch);

	if (client->state == CLIENT_SILENT)
		client_deferred(client);
	else if (events & EPOLLERR &&
		 doorbell_fate(client->service, &client->doorbell) != FATE_ACCEPTED)
		client_refuse(client, client->doorbell.guarded ? B4NS_REASON_FIREWALL
							       : B4NS_REASON_NO_LISTENER);
	else
		client_rung(client, true);
}

void client_checked(struct client *client)
{
	move(client, client->state);
}

void client_take_doorbell(struct client *client, struct client *from)
{
	move(client, CLIENT_ANNOUNCED);
	move(from, CLIENT_WAITING);
	client->doorbell = doorbell_take(&from->doorbell);
}

void client_begin_hand_over(struct client *client)
{
	move(client, CLIENT_HANDING_OVER);
}

void client_requeue(struct client *client, int *far_end)
{
	move(client, CLIENT_WAITING);
	doorbell_retire(client->service, &client->doorbell, far_end);
	client->sent_first_byte = false;
}

/* What it still has is reset. */
static void client_free(struct client *client, enum b4ns_path path, enum b4ns_reason reason)
{
	struct inbound *inbound = client->service->inbound;

	if (!client->from_inside || path == B4NS_PATH_IN_REFUSED)
		report_path(inbound->reporter, path, reason, &client->peer);
	client->service->clients.total--;
	inbound->n_clients--;
	doorbell_abort(inbound, &client->doorbell);
	socket_abort(&client->fd);
	free(client);
}

void client_delivered(struct client *client, int *far_end)
{
	doorbell_retire(client->service, &client->doorbell, far_end);
	fd_drop(&client->fd);
	network_handed_over(client->service->inbound->network, client->arrived);
	client_free(client, B4NS_PATH_IN_SWITCHED, B4NS_REASON_NONE);
}

void client_relay(struct client *client, enum b4ns_reason reason)
{
	struct inbound *inbound = client->service->inbound;
	struct relay_order order = { &client->fd, &client->doorbell.end.fd,
				     &client->doorbell.end.claim };

	move(client, CLIENT_HANDING_OVER);
	/* As with the engines' forwarders, the host's loopback appears as the container's address. */
	if (!ip_is_loopback(&client->peer.ip) &&
	    !endpoint_equal(&client->peer, &client->doorbell.end.in.from)) {
		order.name = (struct relay_name){ client->doorbell.end.in.from,
						  client->service->key.port };
		order.client = client->peer;
		names_expect(inbound->callers, true);
	}
	if (client->sent_first_byte)
		recv(client->fd, NULL, 1, MSG_TRUNC | MSG_DONTWAIT);
	if (!client->nonblocking)
		socket_set_nonblocking(client->fd, true);
	if (relay_add_tcp(inbound->relay, &order) < 0)
		client_free(client, B4NS_PATH_IN_REFUSED, B4NS_REASON_RESOURCES);
	else
		client_free(client, B4NS_PATH_IN_RELAYED, reason);
}

void client_refuse(struct client *client, enum b4ns_reason reason)
{
	move(client, CLIENT_HANDING_OVER);
	client_free(client, B4NS_PATH_IN_REFUSED, reason);
}
