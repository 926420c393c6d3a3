/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Direct mode: at bind, a published TCP port's socket itself is replaced by a host socket. An inner
 * listener of ours then holds the port in the container. It answers probes, and relays whoever has
 * not been redirected.
 *
 * UDP stays relayed. A host socket would show its server the host's devices, and could not both
 * answer the container's own clients and stay away from the host's loopback.
 */

#include "accept/inbound.h"
#include "direct/guards.h"
#include "direct/probe.h"

struct direct {
	struct loop *loop;
	struct reporter *reporter;
	struct network *network;
	struct callers *callers;
	struct relay *relay;
	struct inbound *inbound;
	struct probe_table *probes;

	struct list inner_listeners;
	struct map by_host_port;

	/* For direct/probe.c: what this container's own probes have found. */
	struct list verdicts;
	size_t n_verdicts;
	struct chore probe;
	struct timer sweep;
};

struct inner_listener {
	struct direct *direct;
	struct list link;
	struct map_link map_link;
	struct watch watch;
	int fd, family;
	struct endpoint local; /* as the program has bound it */
	bool listening, shares_port;

	struct door *door;
	struct endpoint host;
	bool dual_stack;
	struct host_listener *outers[2];
	struct guard guards[GUARDS];
	int witness; /* an epoll of the program's sockets */
};

void direct_init(struct direct *direct);
void direct_clear(struct direct *direct);

int on_bind(struct direct *direct, struct request *request);

/* Makes the inner listeners anew for the sockets that a former supervisor has switched. */
void direct_resume(struct direct *direct);

/* Returns -ENOENT if @socket is not one that bind has switched, or else the error for listen(2). */
int direct_listen(struct direct *direct, const struct snapshot *socket);

/* The name of a connection that such a socket has accepted. Its kind is LABEL_NONE for any other. */
struct label direct_label(struct direct *direct, const struct snapshot *socket);

void direct_forget_host_listener(struct direct *direct, struct host_listener *outer);

/* In direct/inner_listener.c. */
int inner_listener_new(struct direct *direct, const struct snapshot *socket,
		       const struct endpoint *local, struct inner_listener **ret);
void inner_listener_free(struct inner_listener *inner);

/* Whether the program still has its socket. */
bool inner_listener_is_needed(const struct inner_listener *inner);

/* Takes a client from @inner's socket or a guard's. On failure @inner may have been freed. */
int inner_listener_accept(struct inner_listener *inner, int listener, struct endpoint *client);

/* Connects to the program's socket for @client, from the loopback or else the host's address. */
int inner_listener_dial(struct inner_listener *inner, const struct ip *client, bool from_loopback);

/* Where on the host a client of @family finds a port that is bound to @host, past its guards. */
bool direct_target(struct direct *direct, const struct endpoint *host, int family,
		   struct endpoint *ret);
