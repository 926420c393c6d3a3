/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Direct mode: at bind, a published TCP port's socket itself is replaced by a host socket. A stand-in
 * then holds the port in the container. It answers probes, and relays whoever has not been
 * redirected.
 *
 * UDP stays relayed. A host socket would show its server the host's devices, and could not both answer
 * the container's own clients and stay away from the host's loopback.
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

	struct list stand_ins;
	struct map by_host_port;

	/* For direct/probe.c: what this container's own probes have found. */
	struct list verdicts;
	size_t n_verdicts;
	struct chore probe;
	struct timer sweep;
};

struct stand_in {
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

/* Makes the stand-ins anew for the sockets that a former supervisor has switched. */
void direct_resume(struct direct *direct);

/* Returns -ENOENT if @socket is not one that bind has switched, or else the error for listen(2). */
int direct_listen(struct direct *direct, const struct snapshot *socket);

/* The name of a connection that such a socket has accepted. Its kind is LABEL_NONE for any other. */
struct label direct_label(struct direct *direct, const struct snapshot *socket);

void direct_forget_host_listener(struct direct *direct, struct host_listener *outer);

/* In direct/stand_in.c. */
int stand_in_new(struct direct *direct, const struct snapshot *socket, const struct endpoint *local,
		 struct stand_in **ret);
void stand_in_free(struct stand_in *stand_in);

/* Whether the program still has its socket. */
bool stand_in_is_needed(const struct stand_in *stand_in);

/* Takes a client from a listener of the stand-in's. On failure the stand-in may have been freed. */
int stand_in_accept(struct stand_in *stand_in, int listener, struct endpoint *client);

/* Connects to the program's socket for @client, from the loopback or else the host's address. */
int stand_in_dial(struct stand_in *stand_in, const struct ip *client, bool from_loopback);

/* Where on the host a client of @family finds a port that is bound to @host, past its guards. */
bool direct_target(struct direct *direct, const struct endpoint *host, int family,
		   struct endpoint *ret);
