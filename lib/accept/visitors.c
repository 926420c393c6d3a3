/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Clients from other nodes' pods, which reach every port of a pod without its being published. */

#include "accept/inbound.h"

struct service *service_of_pod(struct inbound *inbound, uint16_t port)
{
	struct service *service = service_find(inbound, port, IPPROTO_TCP);

	if (!service && inbound->is_pod && inbound_is_served(inbound) &&
	    (service = service_get(inbound, port, IPPROTO_TCP)))
		service_rediscover(service);
	return service;
}

bool service_is_unused(const struct service *service)
{
	return list_empty(&service->host_listeners) &&
	       !(service->inbound->is_pod && (service->listens[0] || service->listens[1]));
}

/* A closed port must refuse the client, which only the overlay can still do; so we look afresh. */
static enum b4ns_reason check_service(struct inbound *inbound, uint16_t port)
{
	struct service *service = service_get(inbound, port, IPPROTO_TCP);
	bool listens;

	if (!service)
		return B4NS_REASON_RESOURCES;
	service_rediscover(service);
	listens = service->listens[0];
	if (service_is_unused(service))
		service_unpublish(service);
	if (!listens)
		return B4NS_REASON_NO_LISTENER;
	return service_has_room(service) ? B4NS_REASON_NONE : B4NS_REASON_RESOURCES;
}

enum b4ns_reason inbound_check_visitor(struct inbound *inbound, int fd, const struct ip *node,
				       uint16_t port)
{
	struct answer answer;

	/* With no listener, the pod has not asked to be accelerated. */
	if (!inbound_is_served(inbound) || !inbound_serves_accept(inbound) ||
	    list_empty(&inbound->callers->listeners->active))
		return B4NS_REASON_ACCEPT_UNTRAPPED;
	answer = network_ask_client(inbound->network, &(struct endpoint){ *node }, fd);
	return host_client_seal(fd, &answer) ?: check_service(inbound, port);
}

void inbound_admit_visitor(struct inbound *inbound, int *fd, const struct endpoint *peer,
			   uint16_t port)
{
	struct service *service = service_find(inbound, port, IPPROTO_TCP);
	struct client *client = client_new(service, fd, true, peer);
	scoped_hold(service);

	if (!client) {
		report_path(inbound->reporter, B4NS_PATH_IN_REFUSED, B4NS_REASON_RESOURCES, peer);
		return;
	}
	client->is_visitor = true;
	announce_clients(service);
}
