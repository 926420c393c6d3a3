/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Asking sock_diag about a namespace's sockets. */

#include "net/netlink.h"

struct listener_info {
	struct endpoint local;
	bool dual_stack;
	int backlog;
};

/* With a @port of 0, all listeners. */
typedef void (*diag_listener_fn)(void *userdata, const struct listener_info *listener);
int diag_listeners(struct mnl_socket *diag, uint16_t port, diag_listener_fn fn, void *userdata);

/* Shows @fn the struct inet_diag_msg of each socket whose SYN has had no answer. */
int diag_connecting(struct mnl_socket *diag, netlink_fn fn, void *userdata);

/* Whether an IPv6 datagram for @server that came by @device would find a socket. */
bool diag_finds_udp6_server(struct mnl_socket *diag, const struct endpoint *server, int device);

enum fate {
	FATE_UNANSWERED,
	FATE_QUEUED,
	FATE_HALF_OPEN, /* under TCP_DEFER_ACCEPT, until a byte comes */
	FATE_ACCEPTED,
	FATE_LOST, /* refused, or reset without a word */
};

/* What has become of the server's end of a connection. */
enum fate diag_fate(struct mnl_socket *diag, const struct endpoint *server,
		    const struct endpoint *client, int device);
