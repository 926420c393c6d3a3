/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Outbound connections: the switch at connect. */

#include "base/loop.h"
#include "caller/snapshot.h"
#include "socket/options.h"
#include "socket/seal.h"

struct outbound {
	struct list dials; /* redirects that await their target */
	size_t n_dials;
	struct ephemeral ephemeral;

	/* An IPv4 socket that is sealed and labelled for a connection like the last one. */
	struct chore prepare;
	int next;
	struct blueprint {
		int device;
		bool nonblocking;
		struct ip source;
	} blueprint;
	int64_t last_switch;
};

void outbound_init(struct outbound *outbound, const struct b4ns_ctx *ctx);
void outbound_tidy(struct outbound *outbound);
void outbound_clear(struct b4ns_container *container);

int on_connect(struct request *request);
int on_fast_open(struct request *request);

/* In outbound/sockets.c: a sealed TCP socket with these options, for a connection to @to. */
int outbound_socket(struct b4ns_container *container, int family, bool nonblocking,
		    const struct options *options, const struct ip *to, int device);

/* The same, labelled with the container's address. */
int outbound_labelled_socket(struct b4ns_container *container, int family,
			     const struct options *options, const struct ip *to,
			     const struct blueprint *blueprint);

/*
 * Puts a socket of the container's in place of a closed one of the host's, and in @socket. With
 * @keep_port it is bound to the same port, if it can be.
 */
int outbound_restore(const struct request *request, struct snapshot *socket, bool keep_port);
