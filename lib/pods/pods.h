/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Connections between pods on two nodes, which would otherwise cross the nodes' overlay.
 *
 *	directory.c	which node has the server's pod
 *	depart.c	parks the client's connect, and sends that node a hello on a host socket
 *	reception.c	reads it there, and finds the pod
 *	arrive.c	answers it, and gives the socket to the server's accept
 *
 * Each node judges the connection by its own routes and rules, with both pods' real addresses.
 * At any refusal, silence or doubt the call continues, and the kernels judge it on the overlay.
 */

#include "accept/inbound.h"
#include "connect/outbound.h"
#include "pods/directory.h"
#include "pods/reception.h"

/* A container's connections that wait for another node's answer. */
struct departures {
	struct outbound *outbound;
	struct pod_directory *directory;
	struct list waiting;
	size_t count;
};

void departures_init(struct departures *departures);
void departures_clear(struct departures *departures);

/*
 * Returns true if it has parked the call, and taken the snapshot's descriptor. Otherwise, if @to is
 * another node's pod, it says in *@reason why the overlay is taken.
 */
bool departure_start(struct departures *departures, struct request *request,
		     struct snapshot *socket, struct view *view, const struct endpoint *to,
		     enum b4ns_reason *reason);

/* A network namespace that other nodes' pods can reach. */
struct pod {
	struct reception *reception;
	struct inbound *inbound;
	struct resident resident;
};

void pod_join(struct pod *pod, struct reception *reception, struct inbound *inbound);

/* These two also take a pod that is all zeroes. */
void pod_leave(struct pod *pod);

/* Answers those that wait. Call it when the loop is woken. */
void pod_receive(struct pod *pod);
