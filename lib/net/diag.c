/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/diag.h"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

/* The state of a socket that is still a request, which a dump shows as TCP_SYN_RECV. */
#define NEW_SYN_RECV 12

struct listing {
	diag_listener_fn fn;
	void *userdata;
};

static struct inet_diag_req_v2 *begin(union netlink_request *request, int family, uint16_t flags)
{
	struct inet_diag_req_v2 *query =
		netlink_begin(request, SOCK_DIAG_BY_FAMILY, flags, sizeof(*query));

	query->sdiag_family = family;
	query->sdiag_protocol = IPPROTO_TCP;
	query->id.idiag_cookie[0] = query->id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
	return query;
}

static int on_listener(const struct nlmsghdr *message, void *userdata)
{
	const struct inet_diag_msg *socket = mnl_nlmsg_get_payload(message);
	const struct listing *listing = userdata;
	const uint8_t *v6only;
	struct attributes a;

	attributes_of_message(&a, message, sizeof(*socket));
	v6only = attribute_data(a.of[INET_DIAG_SKV6ONLY], 1);
	listing->fn(listing->userdata,
		    &(struct listener_info){ endpoint_from_diag(socket, false), v6only && !*v6only,
					     socket->idiag_wqueue });
	return 0;
}

/* Lists the TCP sockets of both families that are in @state, until @fn returns other than 0. */
static int dump(struct mnl_socket *diag, int state, uint16_t port, netlink_fn fn, void *userdata)
{
	int r = 0;

	for (int i = 0; i < 2 && r == 0; i++) {
		union netlink_request request;
		struct inet_diag_req_v2 *query =
			begin(&request, i ? AF_INET6 : AF_INET, NLM_F_DUMP);

		query->idiag_states = 1 << state;
		query->id.idiag_sport = htons(port);
		r = netlink_ask(diag, &request, fn, userdata);
	}
	return r;
}

int diag_listeners(struct mnl_socket *diag, uint16_t port, diag_listener_fn fn, void *userdata)
{
	return dump(diag, TCP_LISTEN, port, on_listener, &(struct listing){ fn, userdata });
}

int diag_connecting(struct mnl_socket *diag, netlink_fn fn, void *userdata)
{
	return dump(diag, TCP_SYN_SENT, 0, fn, userdata);
}

static int on_connection(const struct nlmsghdr *message, void *userdata)
{
	const struct inet_diag_msg *socket = mnl_nlmsg_get_payload(message);
	enum fate *fate = userdata;

	/* With no connection to show, as under SYN cookies, the kernel shows the listener. */
	if (socket->idiag_state == TCP_SYN_RECV || socket->idiag_state == NEW_SYN_RECV ||
	    socket->idiag_state == TCP_LISTEN)
		*fate = FATE_HALF_OPEN;
	else if (socket->idiag_inode || socket->idiag_state != TCP_ESTABLISHED)
		/* One that the server has just closed has no inode any more. */
		*fate = FATE_ACCEPTED;
	else
		*fate = FATE_QUEUED;
	return 0;
}

enum fate diag_fate(struct mnl_socket *diag, const struct endpoint *server,
		    const struct endpoint *client, int device)
{
	union netlink_request request;
	struct inet_diag_req_v2 *query = begin(&request, ip_family(&server->ip), 0);
	/* If we cannot tell, relaying is always right. */
	enum fate fate = FATE_ACCEPTED;

	query->idiag_states = UINT32_MAX;
	query->id.idiag_sport = htons(server->port);
	query->id.idiag_dport = htons(client->port);
	query->id.idiag_if = device;
	memcpy(query->id.idiag_src, ip_data(&server->ip), ip_size(&server->ip));
	memcpy(query->id.idiag_dst, ip_data(&client->ip), ip_size(&client->ip));
	if (diag)
		netlink_ask(diag, &request, on_connection, &fate);
	return fate;
}

static int on_any(const struct nlmsghdr *message, void *userdata)
{
	return 1;
}

bool diag_finds_udp6_server(struct mnl_socket *diag, const struct endpoint *server, int device)
{
	union netlink_request request;
	struct inet_diag_req_v2 *query = begin(&request, AF_INET6, 0);

	/* For UDP, unlike TCP, the query describes a packet: the socket is its destination. */
	query->sdiag_protocol = IPPROTO_UDP;
	query->id.idiag_dport = htons(server->port);
	query->id.idiag_if = device;
	memcpy(query->id.idiag_dst, &server->ip, sizeof(server->ip));
	return netlink_ask(diag, &request, on_any, NULL) > 0;
}
