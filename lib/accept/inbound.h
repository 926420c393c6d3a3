/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Published ports: the switch at accept. The container's listener stays as it is.
 *
 *	gate.c		takes a client from the host's listener, and seals its socket if it can
 *	doorbell.c	connects to the container's listener, so that the program calls accept
 *	accept.c	gives the program the client's socket in place of the doorbell's
 *	waiters.c	keeps blocking accepts until then
 *	service.c	opens a port's gates while the container listens on it
 *	census.c	learns of that from sock_diag, as listen.c does from the call
 */

#include "accept/bell.h"
#include "accept/diag.h"
#include "base/map.h"
#include "caller/callers.h"
#include "publish/ports.h"
#include "relay/relay.h"

struct gate;

struct inbound {
	struct loop *loop;
	struct reporter *reporter;
	struct network *network;
	struct callers *callers;
	struct relay *relay;
	struct port_owner owner;
	bool exports;
	/* The container has its ports, and they are about to be opened for the first time. */
	void (*started)(struct inbound *inbound);
	void (*gate_closing)(struct inbound *inbound, struct gate *gate);

	unsigned int generation;
	bool synced, left;
	struct map by_port;
	struct list services;
	size_t n_exported;
	struct mnl_socket *diag;
	struct timer recheck;
	int64_t rechecked_at;

	/* Services with clients, and how often they are looked at. */
	struct list busy;
	struct timer patrol;
	int64_t patrol_period;
	size_t n_clients;

	struct bells bells;

	/* The listener that was last accepted from. Its name can change only before a listen. */
	struct regular {
		uint64_t cookie;
		int family;
		struct endpoint local;
	} regular;

	/* The options of the listener that was last accepted from. */
	struct inheritance {
		uint64_t cookie;
		int64_t read_at;
		struct options options;
	} * inheritance;

	struct list waiters;
	int listeners; /* an epoll of those that they wait for */
	struct watch listeners_ready;
	struct timer waiters_check;
	int64_t last_parked;
};

/* One port of the container that is published. */
struct service {
	struct inbound *inbound;
	struct map_link map_link;
	struct service_key {
		uint16_t port, protocol;
	} key;
	struct list link, gates;

	bool listens[2]; /* by family, at the container's address */
	int backlog;

	/* What the program's accepts have shown. */
	uint64_t plain; /* the cookie of a listener that gets every doorbell, and at once */
	bool defers, shares_port;
	bool untrapped, accepted_lately;
	unsigned int streak; /* accepts since the backlog's last turn */
	unsigned int steady; /* accepts since the last lull */

	struct list waiting, rung, busy_link;
	size_t n_clients, n_rung, n_silent;
	bool throttled;
};

/* One host socket that leads to a service. */
struct gate {
	struct list link;
	struct watch watch;
	struct service *service;
	struct port *port;
	unsigned int loans; /* direct mode has bound the program's own socket there */
	struct udp_source *udp;
};

/* A connection on its way to the program. */
struct client {
	struct list link;
	struct service *service;
	int fd;
	ino_t inode; /* once it is labelled */
	bool nonblocking;
	struct endpoint peer;
	int64_t arrived;
	enum b4ns_reason reason; /* why it cannot be handed over */
	bool native;		 /* it came from the container's listener, and is not counted */

	struct bell bell;
	bool sent_first_byte, awaits_first_byte;
	struct watch readable;
};

void inbound_init(struct inbound *inbound);
void inbound_clear(struct inbound *inbound);

/* Brings the gates in line with the publish map. */
void inbound_sync(struct inbound *inbound);

/* Says that a listener may have gone. */
void inbound_recheck(struct inbound *inbound);

/* Says that the program is calling listen(2), and whether we were unable to see on what. */
void inbound_expect_listener(struct inbound *inbound, bool unseen);
void inbound_listen(struct inbound *inbound, struct request *request, struct snapshot *socket);

int on_accept(struct inbound *inbound, struct request *request);

/* Whether clients have been coming without a lull of some milliseconds. */
static inline bool service_is_steady(const struct service *service)
{
	return service->steady >= 64;
}

/* service.c */
struct service *service_find(struct inbound *inbound, uint16_t port, int protocol);
struct service *service_get(struct inbound *inbound, uint16_t port, int protocol);
void service_free(struct service *service);
void service_note_listener(struct service *service, const struct listener_info *listener);
void service_update_gates(struct service *service);
bool inbound_is_served(const struct inbound *inbound);

/* Whether a socket of the container's that is bound to @ip gets what is sent to its address. */
bool inbound_reaches(struct inbound *inbound, const struct ip *ip);

/* census.c */
void census_init(struct inbound *inbound);
struct service *service_claim(struct inbound *inbound, uint16_t port, int protocol);
void service_rediscover(struct service *service);
struct mnl_socket *inbound_diag(struct inbound *inbound);

/* gate.c */
bool gate_new(struct service *service, struct port *port);
int gate_open(struct gate *gate);
void gate_free(struct gate *gate);
void gates_throttle(struct service *service, bool throttled);

/* client.c */
struct client *client_new(struct service *service, int *fd, const struct endpoint *peer);
void client_requeue(struct client *client, int *far_end);
void client_pass_first_byte(struct client *client);

/* Each of these frees the client. */
void client_relay(struct client *client, enum b4ns_reason reason);
void client_refuse(struct client *client, enum b4ns_reason reason);
void client_delivered(struct client *client, int *far_end);

/* doorbell.c. Rings for as many waiting clients as is useful. */
void doorbells_ring(struct service *service);
struct client *doorbell_owner(struct service *service, const struct endpoint *from);

/* The client that is next, if it can do without a doorbell of its own. */
struct client *doorbell_skip(struct service *service);
void doorbells_patrol_soon(struct service *service);
void doorbells_init(struct inbound *inbound);

/* accept.c. Returns ANSWER_LATER if the caller would block, and then its listener in @socket. */
int accept_try(struct inbound *inbound, struct request *request, struct snapshot *socket);

/* waiters.c */
void waiters_init(struct inbound *inbound);
void waiters_clear(struct inbound *inbound);
int waiter_add(struct inbound *inbound, struct request *request, int listener);

/* Serves those that wait for the listener with this cookie, while there is something for them. */
void waiters_serve(struct inbound *inbound, uint64_t cookie);
