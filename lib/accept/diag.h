/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Asking sock_diag about the container's TCP sockets. */

#include "net/netlink.h"

struct listener_info {
	struct endpoint local;
	bool dual_stack;
	int backlog;
};

/* With a @port of 0, all listeners. */
typedef void (*diag_listener_fn)(void *userdata, const struct listener_info *listener);
int diag_listeners(struct mnl_socket *diag, uint16_t port, diag_listener_fn fn, void *userdata);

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
