/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The host's sockets that lead to a service, and taking clients from them. */

#include "accept/inbound.h"

#include "base/socket.h"
#include "socket/seal.h"

#define BURST 32

/* Further clients wait in the host's backlog. */
#define SERVICE_CLIENTS_MAX 1024
#define CONTAINER_CLIENTS_MAX 4096

void host_listeners_throttle(struct service *service, bool throttled)
{
	list_for_each(struct host_listener, outer, &service->host_listeners, link) {
		/* Most ports have a socket for a family that nobody uses. */
		if (outer->throttled == throttled || (throttled && !outer->was_ready))
			continue;
		outer->throttled = throttled;
		outer->was_ready = false;
		loop_modify(service->inbound->loop, outer->port->fd, throttled ? 0 : EPOLLIN,
			    &outer->watch);
		if (throttled)
			announce_patrol_soon(service);
	}
}

/* The listener's IP_PKTINFO makes the kernel tell where the handshake came in. */
static int arrival_device(int fd)
{
	_Alignas(struct cmsghdr) char control[128];
	socklen_t size = sizeof(control);
	struct msghdr message = { .msg_control = control };
	struct in_pktinfo info = { 0 };

	if (getsockopt(fd, IPPROTO_IP, IP_PKTOPTIONS, control, &size) < 0)
		return 0;
	message.msg_controllen = size;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part;
	     part = CMSG_NXTHDR(&message, part))
		if (part->cmsg_level == IPPROTO_IP && part->cmsg_type == IP_PKTINFO)
			memcpy(&info, CMSG_DATA(part), sizeof(info));
	socket_set(fd, IPPROTO_IP, IP_PKTINFO, 0);
	return info.ipi_ifindex;
}

enum b4ns_reason host_client_seal(int fd, const struct answer *answer)
{
	if (answer->reason)
		return answer->reason;
	if (arrival_device(fd) != answer->device)
		return B4NS_REASON_ASYMMETRIC_ROUTE;
	return seal_apply(fd, answer->device) < 0 ? B4NS_REASON_HOST_ROUTE : B4NS_REASON_NONE;
}

/* Clients that were all waiting when the question was asked can share its answer. */
struct batch {
	struct ip asked;
	struct answer answer;
};

/* The program gets the client's socket only if it could have dialled that client on a host socket. */
static enum b4ns_reason seal_client(const struct host_listener *outer, const struct client *client,
				    struct batch *batch)
{
	struct inbound *inbound = outer->service->inbound;
	struct endpoint peer = { client->peer.ip };

	if (ip_is_loopback(&peer.ip))
		return B4NS_REASON_LOOPBACK_CLIENT;
	/* It has no port of its own, so a link-local bind could move it to another device. */
	if (!ip_is_v4(&outer->port->host.ip))
		return B4NS_REASON_IPV6_CLIENT;
	if (!inbound_serves_accept(inbound))
		return B4NS_REASON_ACCEPT_UNTRAPPED;
	if (!ip_equal(&batch->asked, &peer.ip))
		*batch = (struct batch){ peer.ip,
					 network_ask_client(inbound->network, &peer, client->fd) };
	return host_client_seal(client->fd, &batch->answer);
}

bool service_has_room(const struct service *service)
{
	return service->clients.total < SERVICE_CLIENTS_MAX &&
	       service->inbound->n_clients < CONTAINER_CLIENTS_MAX;
}

/* Returns false when there is no more to take for now. */
static bool admit(struct host_listener *outer, struct batch *batch)
{
	struct service *service = outer->service;
	struct inbound *inbound = service->inbound;
	struct client *client;
	struct endpoint peer;
	int fd = -ENOBUFS;

	if (service_has_room(service))
		fd = socket_accept(outer->port->fd, true, &peer);
	if (fd < 0) {
		if (fd != -EAGAIN && is_shortage(fd))
			host_listeners_throttle(service, true);
		return false;
	}
	if (outer->port->flags & B4NS_PORT_EXPORTED &&
	    !ports_admit_peer(inbound->owner.table, &peer.ip)) {
		report_path(inbound->reporter, B4NS_PATH_IN_REFUSED, B4NS_REASON_NOT_A_PEER, &peer);
		socket_abort(&fd);
		return true;
	}
	client = client_new(service, &fd, true, &peer);
	if (!client) {
		report_path(inbound->reporter, B4NS_PATH_IN_REFUSED, B4NS_REASON_RESOURCES, &peer);
		socket_abort(&fd);
		return false;
	}
	client->reason = seal_client(outer, client, batch);
	return true;
}

/* An accept that finds nothing costs ten times as much as asking. */
static int backlog_length(int listener)
{
	struct tcp_info info = { 0 };

	getsockopt(listener, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	return info.tcpi_unacked;
}

static void on_ready(struct watch *watch, uint32_t events)
{
	struct host_listener *outer = container_of(watch, struct host_listener, watch);
	struct service *service = outer->service;
	int waiting = backlog_length(outer->port->fd);
	struct batch batch = { 0 };
	scoped_hold(service);

	primed_doorbell_fire_early(service);
	outer->was_ready = true;
	for (int i = 0; i < MIN(MAX(waiting, 1), BURST) && admit(outer, &batch); i++)
		continue;
	shared_doorbell_serve_waiters(service);
	announce_clients(service);
	batching_pause(service);
}

bool host_listener_new(struct service *service, struct port *port)
{
	struct host_listener *outer = malloc(sizeof(*outer));

	if (!outer)
		return false;
	*outer =
		(struct host_listener){ .watch.ready = on_ready, .service = service, .port = port };
	list_append(&service->host_listeners, &outer->link);
	return true;
}

int host_listener_open(struct host_listener *outer)
{
	struct inbound *inbound = outer->service->inbound;

	if (outer->port->protocol == IPPROTO_UDP)
		return outer->udp ? 0
				  : relay_add_udp_port(inbound->relay, outer->port, &outer->udp);
	/* It opens unthrottled. */
	host_listeners_throttle(outer->service, false);
	return port_open(&inbound->owner, outer->port, inbound->loop, &outer->watch);
}

void host_listener_free(struct host_listener *outer)
{
	struct inbound *inbound = outer->service->inbound;

	inbound->host_listener_closing(inbound, outer);
	list_remove(&outer->link);
	if (outer->udp)
		relay_remove_udp(inbound->relay, outer->udp);
	else
		port_release(inbound->owner.table, outer->port);
	free(outer);
}
