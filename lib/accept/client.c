/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A connection on its way to the program, and the three ways in which that ends. */

#include "accept/inbound.h"

#include "relay/relay.h"
#include "socket/socket.h"

static void on_first_byte(struct watch *watch, uint32_t events);

struct client *client_new(struct service *service, int *fd, const struct endpoint *peer)
{
	struct client *client = malloc(sizeof(*client));

	if (!client)
		return NULL;
	*client = (struct client){ .service = service,
				   .fd = fd_take(fd),
				   .nonblocking = true,
				   .peer = *peer,
				   .arrived = time_now(),
				   .bell.fd = -1,
				   .readable.ready = on_first_byte };
	list_append(&service->waiting, &client->link);
	service->n_clients++;
	service->inbound->n_clients++;
	return client;
}

static void stop_awaiting_byte(struct client *client)
{
	if (client->awaits_first_byte) {
		loop_remove(client->service->inbound->loop, client->fd);
		client->service->n_silent--;
	}
	client->awaits_first_byte = false;
}

/* Takes the client out of its queue. */
static void unlink_client(struct client *client)
{
	stop_awaiting_byte(client);
	client->service->n_rung -= client->bell.fd >= 0;
	list_remove(&client->link);
}

static void client_free(struct client *client)
{
	client->service->n_clients--;
	client->service->inbound->n_clients--;
	socket_abort(&client->bell.fd);
	socket_abort(&client->fd);
	free(client);
}

void client_refuse(struct client *client, enum b4ns_reason reason)
{
	report_path(client->service->inbound->reporter, B4NS_PATH_IN_REFUSED, reason,
		    &client->peer);
	unlink_client(client);
	client_free(client);
}

void client_relay(struct client *client, enum b4ns_reason reason)
{
	struct inbound *inbound = client->service->inbound;
	struct relay_order order = { &client->fd, &client->bell.fd };
	int r;

	unlink_client(client);
	/* As with the engines' forwarders, the host's loopback appears as the container's address. */
	if (!ip_is_loopback(&client->peer.ip)) {
		order.name = (struct relay_name){ client->bell.from, client->service->key.port };
		order.client = client->peer;
		names_expect(inbound->callers, true);
	}
	if (client->sent_first_byte)
		recv(client->fd, NULL, 1, MSG_TRUNC | MSG_DONTWAIT);
	socket_set_nonblocking(client->fd, true);
	r = relay_add_tcp(inbound->relay, &order);
	if (r < 0 || !client->native)
		report_path(inbound->reporter, r < 0 ? B4NS_PATH_IN_REFUSED : B4NS_PATH_IN_RELAYED,
			    r < 0 ? B4NS_REASON_RESOURCES : reason, &client->peer);
	client_free(client);
}

void client_delivered(struct client *client, int *far_end)
{
	if (!client->native)
		report_path(client->service->inbound->reporter, B4NS_PATH_IN_SWITCHED,
			    B4NS_REASON_NONE, &client->peer);
	unlink_client(client);
	bell_retire(client->service, &client->bell, far_end);
	fd_drop(&client->fd);
	client_free(client);
}

void client_requeue(struct client *client, int *far_end)
{
	unlink_client(client);
	bell_retire(client->service, &client->bell, far_end);
	client->sent_first_byte = false;
	list_prepend(&client->service->waiting, &client->link);
}

/*
 * Under TCP_DEFER_ACCEPT the listener waits for data. The doorbell sends the client's own first
 * byte, so that the stream is whole if it has to be relayed after all.
 */
void client_pass_first_byte(struct client *client)
{
	struct service *service = client->service;
	char byte;
	int r = checked(recv(client->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT));

	if (r == -EAGAIN) {
		if (!client->awaits_first_byte &&
		    loop_add(service->inbound->loop, client->fd, EPOLLIN, &client->readable) == 0) {
			client->awaits_first_byte = true;
			service->n_silent++;
		}
		return;
	}
	stop_awaiting_byte(client);
	if (r == 1)
		client->sent_first_byte = send(client->bell.fd, &byte, 1, MSG_NOSIGNAL) == 1;
	else
		client_relay(client, client->reason ?: B4NS_REASON_SOCKET_OPTION);
}

static void on_first_byte(struct watch *watch, uint32_t events)
{
	client_pass_first_byte(container_of(watch, struct client, readable));
}
