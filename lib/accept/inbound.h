/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Published ports: the switch at accept. The container's listener stays as it is.
 *
 *	host_listener.c	takes a client from the host's socket, and seals it if it can
 *	client.c	keeps the client's state, from there until the program or the relay has it
 *	announce.c	rings a doorbell (doorbell.c) for it, so that the program calls accept
 *	accept.c	gives the program the client's socket in place of the doorbell's
 *	waiters.c	keeps blocking accepts until then
 *	service.c	opens a port on the host while the container listens on it
 *	listener_scan.c	learns of that from sock_diag, as listen.c does from the call
 *	visitors.c	lets in clients from other nodes' pods
 *	shortcuts/	save system calls under load, and change no result
 *
 * All of it runs under the container's turn, which serving an accept may give up. Whoever can get
 * there holds its service, and trusts nothing else that it has read before.
 */

#include "accept/client.h"
#include "accept/shortcuts/shortcuts.h"
#include "accept/waiters.h"
#include "base/map.h"
#include "caller/callers.h"
#include "net/diag.h"
#include "publish/ports.h"
#include "relay/relay.h"

struct host_listener;

struct inbound {
	struct loop *loop;
	struct reporter *reporter;
	struct network *network;
	struct callers *callers;
	struct relay *relay;
	struct port_owner owner;
	bool exports, is_pod;
	/* The container has its ports, and they are about to be opened for the first time. */
	void (*started)(struct inbound *inbound);
	void (*host_listener_closing)(struct inbound *inbound, struct host_listener *outer);

	unsigned int generation;
	bool synced, saw_listen, left;
	struct map by_port;
	struct list services;
	size_t n_exported, n_clients;
	struct mnl_socket *diag;
	struct timer recheck;
	int64_t rechecked_at;

	/* What a security module has refused us. */
	bool cannot_fetch;
	enum {
		INSTALLS_ANY,
		INSTALLS_CONTAINERS_OWN, /* SELinux: the program may not use the host's sockets */
		INSTALLS_NONE,
	} installs;

	/* Services with clients, and how often announce.c looks at them. */
	struct list busy;
	struct timer patrol;
	int64_t patrol_period;

	struct doorbells doorbells;
	struct waiters waiters;
	struct shortcuts shortcuts;
};

/* One port of the container that is published; in a pod, each that listens. */
struct service {
	struct inbound *inbound;
	struct map_link map_link;
	struct service_key {
		uint16_t port, protocol;
	} key;
	struct list link, host_listeners;
	unsigned int holds; /* one of them while it is published */

	bool listens[2]; /* by family, at the container's address */
	int backlog;
	bool defers, shares_port; /* TCP_DEFER_ACCEPT, SO_REUSEPORT */

	/* Who took the last doorbell since the program's listen(2). */
	enum {
		ACCEPTS_UNKNOWN,
		ACCEPTS_TRAPPED,
		ACCEPTS_UNTRAPPED, /* io_uring, or a call that we had let continue */
	} accepts;
	bool accepted_lately; /* since the last patrol */

	struct client_queues clients;
	struct list busy_link;
	struct service_pace pace;
};

/* One host socket that leads to a service. */
struct host_listener {
	struct list link;
	struct watch watch;
	struct service *service;
	struct port *port;
	bool was_ready, throttled;
	unsigned int loans; /* direct mode has bound the program's own socket there */
	struct udp_source *udp;
};

/* One accept(2) on a service's listener. */
struct acceptance {
	struct request *request;
	struct service *service;
	struct snapshot listener; /* with our copy of it */
	uint64_t cookie;
	int flags;    /* accept4's */
	int blocking; /* -1 until it has been asked */
};

void inbound_init(struct inbound *inbound);
void inbound_clear(struct inbound *inbound);

/* Brings the services in line with the publish map. */
void inbound_sync(struct inbound *inbound);

/* Says that a listener may have gone. */
void inbound_recheck(struct inbound *inbound);

/* Says that the program is calling listen(2). @error tells why we could not fetch its socket. */
void inbound_expect_listener(struct inbound *inbound, int error);
void inbound_listen(struct inbound *inbound, struct request *request, struct snapshot *socket);

int on_accept(struct inbound *inbound, struct request *request);

/* service.c */
struct service *service_find(struct inbound *inbound, uint16_t port, int protocol);
struct service *service_get(struct inbound *inbound, uint16_t port, int protocol);
void service_unpublish(struct service *service);
void service_note_listener(struct service *service, const struct listener_info *listener);
void service_update_ports(struct service *service);

/* Keeps a service in memory to the end of the scope, though it may lose its ports meanwhile. */
void service_release(struct service **service);
#define scoped_hold(held) \
	__attribute__((cleanup(service_release), unused)) struct service *hold = \
		((held)->holds++, (held))

bool inbound_is_served(const struct inbound *inbound);
bool inbound_sees_listen(const struct inbound *inbound);
bool inbound_serves_accept(const struct inbound *inbound);

/* Whether a socket of the container's that is bound to @ip gets what is sent to its address. */
bool inbound_reaches(struct inbound *inbound, const struct ip *ip);

/* listener_scan.c */
void listener_scan_init(struct inbound *inbound);
struct service *service_claim(struct inbound *inbound, uint16_t port, int protocol);
void service_rediscover(struct service *service);
struct mnl_socket *inbound_diag(struct inbound *inbound);

/* host_listener.c */
bool host_listener_new(struct service *service, struct port *port);
int host_listener_open(struct host_listener *outer);
void host_listener_free(struct host_listener *outer);
bool service_has_room(const struct service *service);

/* Seals an accepted IPv4 socket, if the @answer for its client allows it. */
enum b4ns_reason host_client_seal(int fd, const struct answer *answer);

/* Leaves new clients in the host's backlog, until the next patrol at the latest. */
void host_listeners_throttle(struct service *service, bool throttled);

/* visitors.c. As service_find(), but a pod gets the service if it lacks it. */
struct service *service_of_pod(struct inbound *inbound, uint16_t port);
bool service_is_unused(const struct service *service);

/* Whether the program can have @fd, which the host has accepted from @node, on @port. It seals it. */
enum b4ns_reason inbound_check_visitor(struct inbound *inbound, int fd, const struct ip *node,
				       uint16_t port);

/* Call it next. Takes *@fd on success. The program will see @peer as its client. */
void inbound_admit_visitor(struct inbound *inbound, int *fd, const struct endpoint *peer,
			   uint16_t port);

/* announce.c */
void announce_init(struct inbound *inbound);

/* Rings for as many waiting clients as is useful. */
void announce_clients(struct service *service);
void announce_patrol_soon(struct service *service);

/* Passes on, or refuses, every client of a service that is about to be freed. */
void announce_last(struct service *service);

/*
 * accept.c. Returns ANSWER_LATER if the caller would block. Either way @call has our copy of the
 * listener, for the caller to drop. A cookie that is set beforehand names the listener to expect.
 */
int accept_try(struct inbound *inbound, struct acceptance *call);
