/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "api/ctx.h"
#include "caller/review.h"
#include "connect/outbound.h"
#include "direct/direct.h"
#include "names/names.h"
#include "pods/pods.h"

/* The pods of a node that runs inside the container. */
struct nested {
	struct list pods;
	size_t count;
	struct timer sweep;
};

/* One object for each folder, from the bottom up. Only api/ sees them together. */
struct b4ns_container {
	struct b4ns_ctx *ctx;
	atomic_bool stop;

	/* Held by each thread that serves the container, except while it waits or steps aside. */
	pthread_mutex_t turn;
	struct loop loop;
	struct reporter reporter;
	struct journal journal;
	struct listeners listeners;
	struct network network;
	struct callers callers;
	struct review review;
	struct inlet inlet;
	struct relay relay;
	struct names names;
	struct inbound inbound;
	struct outbound outbound;
	struct direct direct;
	struct departures departures;
	struct pod pod;
	struct nested nested;
};

/* For one whose processes have gone. Returns true once its relayed data has been passed on. */
bool container_wind_down(struct b4ns_container *container);

/* In api/wiring.c: makes the objects, and introduces them to each other. */
void container_wire(struct b4ns_container *container, unsigned int flags);

/* In api/handlers.c: the answer to a trapped call. */
int container_answer(struct b4ns_container *container, enum call_kind kind,
		     struct request *request);

/* In api/nested.c. */
void nested_init(struct nested *nested);
void nested_clear(struct nested *nested);
/* container_wind_down() for each pod of @node. */
bool nested_wind_down(struct b4ns_container *node);

/* These go to the pod that has the socket, or else to the container's own inbound. */
void nested_listen(struct b4ns_container *container, struct request *request,
		   struct snapshot *socket);
int nested_accept(struct b4ns_container *container, struct request *request);
