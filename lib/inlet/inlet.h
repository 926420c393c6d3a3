/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Connections to a container's server that come from an outside client's own address. The server
 * then sees that address however it asks, with no trapped call, and so does the container's firewall.
 *
 * We own the container's network namespace, so a socket may be bound to any address. The replies
 * must find their way back to it, and nothing else that is sent to that client may: a policy rule
 * for the server's port leads to a table of ours, which has a route for each active client.
 *
  *	connect.c	makes a connection, from what inlet.c keeps in the container
 *	entries.c	which of those rules and routes are in use; routing.c writes them
 *	annex.c		a namespace of ours, from which packets arrive on the container's uplink
  *	translations.c	the ports to which the container's NAT leads
 *	slots.c		what is whose where several share a namespace, and what a crash has left
 *
 * Any thread may connect and release.
 */

#include "inlet/annex.h"
#include "inlet/translations.h"
#include "net/network.h"

struct inlet {
	struct loop *loop; /* the container's */
	struct reporter *reporter;
	struct network *network;

	pthread_mutex_t lock;
	struct slot slot; /* taken while there is anything of ours in the container */
	struct mnl_socket *diag;
	int notices, timer;
	struct watch changed, tick;
	bool ticking, swept;
	int uplink; /* the device that has the container's address, or 0 */
	struct entries entries;

	struct annex annex;
	unsigned int annexes_closed;
	int64_t annex_retry_at; /* after a failure */
	struct translations translations;

	/* Without an annex. */
	bool has_rules;
	int64_t rules_stale_at;

	struct spares spares[2][2][2]; /* by way, by family, and TCP or UDP */
	struct spares nameless;	       /* used TCP sockets that are bound to the dummy address */
};

struct inlet_order {
	int protocol, family;
	uint16_t port; /* the server's */

	/* NULL for a dummy address that no allow-list trusts. So is one that @family cannot hold. */
	const struct endpoint *client;
	struct ip dialled; /* a client that comes from the address that it dialled is on the host */

	/* The packets must arrive on the uplink, since the container has rules. UDP's always try to. */
	bool guarded;
	bool exact; /* the client may also reach this port by another path, which must stay open */
	bool hold_ack; /* TCP_QUICKACK is off for the handshake */
};

struct inlet_connection {
	int fd; /* non-blocking; -1 if there is none */
	struct way_in in;
	bool reusable;
	unsigned int annexes_closed;
	struct claim claim;
};

void inlet_init(struct inlet *inlet);

/* All connections must have been released. */
void inlet_clear(struct inlet *inlet);

/* Removes what a supervisor that died has left in the container. */
void inlet_sweep(struct inlet *inlet);

/*
 * KEPT_OUT: the container's routes keep the client out, or its rules may and cannot be asked.
 * -EAFNOSUPPORT: the container cannot be reached by that family.
 */
int inlet_connect(struct inlet *inlet, const struct inlet_order *order,
		  struct inlet_connection *ret);

/* For a connection that has had no answer to its first packet: the container may have translated it. */
void inlet_follow_translation(struct inlet *inlet, struct inlet_connection *connection);

/* False once the container has another address or uplink, or a ban that this way would miss. */
bool inlet_still_leads(struct inlet *inlet, const struct inlet_connection *connection);

/* Resets the connection, if it still has its descriptor, and gives up its claim. */
void inlet_close(struct inlet *inlet, struct inlet_connection *connection);

/* Gives up the claim of a connection whose descriptor has been closed elsewhere. */
void inlet_release(struct inlet *inlet, struct claim *claim);

/* Whether an IPv6 datagram for @port would find a socket. */
bool inlet_has_udp6_server(struct inlet *inlet, uint16_t port);

/* For connect.c, with the lock held. */

/* Takes a slot, if there is none, and finds the uplink. With @afresh it heeds every change so far. */
int inlet_prepare(struct inlet *inlet, bool afresh);

/* KEPT_OUT says that there can be none. */
int inlet_prepare_annex(struct inlet *inlet, const struct ip *server);

/* True when in doubt. It can be a second out of date. */
bool inlet_has_rules(struct inlet *inlet);

/* Says that something is kept for speed alone, or has become idle. */
void inlet_tidy_later(struct inlet *inlet);
