/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A connection on its way from a published port to the program. Only client.c changes its state.
 * docs/architecture.md draws the machine.
 */

#include "accept/doorbell.h"

enum client_state {
	CLIENT_WAITING,	     /* it has no doorbell */
	CLIENT_RINGING,	     /* its doorbell has no answer: a full backlog, or a firewall */
	CLIENT_SILENT,	     /* the listener defers until there is data, and it has sent none */
	CLIENT_ANNOUNCED,    /* its doorbell is in the listener's backlog, as far as we know */
	CLIENT_HANDING_OVER, /* it is in no queue: the thread that serves an accept has it */
};

#define CLIENT_QUEUES CLIENT_HANDING_OVER

/* A service's clients by state, the oldest first. */
struct client_queues {
	struct list in[CLIENT_QUEUES];
	size_t count[CLIENT_QUEUES];
	size_t total;
};

struct client {
	enum client_state state;
	struct list link;
	struct service *service;
	struct watch watch; /* of its doorbell while it is ringing, and of @fd while it is silent */

	int fd;
	ino_t inode; /* once it is labelled */
	bool nonblocking;
	struct endpoint peer;
	int64_t arrived;
	enum b4ns_reason reason; /* why it cannot be handed over */
	bool from_inside;	 /* it came from the container's listener, and is not counted */
	bool is_visitor;	 /* @peer is another node's pod, and not the socket's own peer */

	struct doorbell doorbell;
	bool sent_first_byte;
	unsigned int doorbells_lost;
};

void client_queues_init(struct client_queues *queues);
struct client *client_first(struct service *service, enum client_state state);
struct client *client_of_doorbell(struct service *service, const struct endpoint *from);

/* Takes *@fd on success. The client is waiting. */
struct client *client_new(struct service *service, int *fd, bool nonblocking,
			  const struct endpoint *peer);

/* The events. Each of the first three may free the client. */

/* It has been given a doorbell, or that has been found in another state than was thought. */
void client_rung(struct client *client, bool answered);

/* Its listener turns out to wait for data. */
void client_deferred(struct client *client);

/* Its doorbell was reset before anybody had accepted it. */
void client_lost_doorbell(struct client *client);

/* It has been looked after, and goes to the end of its queue. */
void client_checked(struct client *client);

/* A waiting client takes over an announced one's doorbell, and that one waits at the front. */
void client_take_doorbell(struct client *client, struct client *from);

void client_begin_hand_over(struct client *client);

/* The program did not get it. Takes *@far_end, the accepted end of its doorbell, which may be -1. */
void client_requeue(struct client *client, int *far_end);

/* The three ends. Each frees the client. */
void client_delivered(struct client *client, int *far_end);
void client_relay(struct client *client, enum b4ns_reason reason);
void client_refuse(struct client *client, enum b4ns_reason reason);
