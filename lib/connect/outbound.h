/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Outbound connections: the switch at connect. */

#include "caller/callers.h"
#include "connect/redirects.h"
#include "relay/relay.h"
#include "socket/seal.h"

struct outbound {
	struct loop *loop;
	struct reporter *reporter;
	struct network *network;
	struct callers *callers;
	struct relay *relay;
	struct redirect_table *redirects;
	b4ns_policy_fn policy;
	void *policy_userdata;
	/*
	 * Returns true, with the host's address and device, if @to is a port in direct mode whose host
	 * socket may be dialled. @reason is what the container's network says of @to.
	 */
	bool (*direct_target)(struct outbound *outbound, const struct endpoint *to,
			      enum b4ns_reason reason, struct endpoint *target, int *device);
	/* Returns true if @to is another node's pod, and the call has been parked. It may change @reason. */
	bool (*other_node)(struct outbound *outbound, struct request *request,
			   struct snapshot *socket, struct view *view, const struct endpoint *to,
			   enum b4ns_reason *reason);

	struct list dials; /* redirects that await their target */
	size_t n_dials;
	struct ephemeral ephemeral;
	bool has_switched;

	/* An IPv4 socket that is sealed and labelled for a connection like the last one. */
	struct chore prepare;
	struct timer tidy;
	int next;
	struct blueprint {
		int device;
		bool nonblocking;
		struct ip
			source; /* to be shown in place of the host's; the wildcard if they are the same */
		uint16_t port; /* to be bound, or 0 */
	} blueprint;
	struct selinux_context context;
	int64_t last_switch;
};

void outbound_init(struct outbound *outbound);
void outbound_clear(struct outbound *outbound);

int on_connect(struct outbound *outbound, struct request *request);
int on_fast_open(struct outbound *outbound, struct request *request);

/* Whether a host socket can take over the caller's @socket unnoticed, and with which @options. */
enum b4ns_reason outbound_examine(struct outbound *outbound, const struct request *request,
				  const struct snapshot *socket, struct options *options);

/* In connect/sockets.c: a sealed TCP socket with these options, for a connection to @to. */
int outbound_socket(struct outbound *outbound, int family, bool nonblocking,
		    const struct options *options, const struct ip *to, int device);

/* The same, for a connection that the program will make itself. */
int outbound_labelled_socket(struct outbound *outbound, int family, const struct options *options,
			     const struct ip *to, const struct blueprint *blueprint);

/* A non-blocking TCP socket in @view, with as many of these options as it takes. */
int outbound_inner_socket(struct outbound *outbound, struct view *view, int family,
			  const struct options *options);

/*
 * Puts a socket of the container's in place of a closed one of the host's, and in @socket. With
 * @keep_port it is bound to the same port, if it can be.
 */
int outbound_restore(struct outbound *outbound, const struct request *request,
		     struct snapshot *socket, bool keep_port);
