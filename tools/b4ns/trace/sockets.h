/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The sockets that a trace has shown, each with its history.  The kernel's inode tells them apart. */

#include "base/list.h"
#include "base/map.h"
#include "classes.h"

struct event {
	struct list link;
	pid_t pid;
	enum call_class kind;
	unsigned int times; /* a transfer that is repeated is listed once */
	const char *name, *arguments, *result;
	char text[];
};

struct flag {
	struct list link;
	const char *reason;
	char *detail;
};

struct traced_socket {
	struct map_link map_link;
	uint64_t inode;
	struct list link;
	unsigned int number;					   /* from 1 */
	struct traced_socket *listener;				   /* that it was accepted from */
	char domain[WORD_MAX], type[WORD_MAX], protocol[WORD_MAX]; /* empty if it was inherited */
	struct address local, peer;
	unsigned int holders; /* descriptors, in all processes */
	bool listening, dialled, paired;
	unsigned long last_call; /* the latest that is recorded */

	struct list events;
	struct event *last;
	unsigned long counts[CLASS_COUNT], omitted, n_transfers;

	/* What keeps it on the slow path; and what will, if it goes on to connect. */
	struct list flags, hazards;
};

struct sockets {
	struct map by_inode;
	struct list list;
	unsigned int count;
	unsigned long n_calls, n_events;
	bool incomplete; /* a limit was reached, or memory ran out */
};

void sockets_init(struct sockets *sockets);
void sockets_clear(struct sockets *sockets);

/* Finds or adds one.  Returns NULL, and marks the trace as incomplete, if it cannot. */
struct traced_socket *sockets_get(struct sockets *sockets, uint64_t inode);

/* A call is recorded once, however many descriptors of @socket it touches. */
void sockets_record(struct sockets *sockets, struct traced_socket *socket, const struct call *call,
		    enum call_class kind);
