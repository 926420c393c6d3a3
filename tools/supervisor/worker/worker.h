/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The worker runs the library, with a thread for each container.  It may die at any moment, so
 * whatever it makes that must last, it reports to the keeper before it uses it.
 */

#include <pthread.h>
#include <stdatomic.h>

#include "json_socket.h"
#include "options.h"
#include "saved_fd.h"

struct worker_args {
	const struct options *options;
	pid_t keeper;
	bool is_first;
	bool store_survives; /* a service manager has copies of the descriptors */
	int orders;	     /* from the keeper */
	int reports;	     /* to the keeper */
	int control;	     /* these three may be negative */
	int front;
	int log;
};

/* An engine's container in a network namespace, or a name under which that was given ports. */
struct member {
	struct list link;
	struct saved_fd saved;
	struct json_object *description; /* NULL for a name */
	bool is_new;			 /* it came to this worker, and has not been served yet */
	bool has_published;
};

/* A container of the library's that the keeper knows. */
struct served {
	struct worker *worker;
	uint64_t owner;
	const char *id; /* that of the first member, which may have gone */
	char name[SHORT_NAME_MAX];
	pid_t pid; /* likewise, or 0 */
	struct json_object *description;
	struct list members;
	struct json_object *left_ports;	  /* {SPEC: REASON}, or NULL */
	struct b4ns_container *container; /* NULL before it is opened and after it has ended */
	pthread_t thread;
	bool has_thread;
	atomic_bool thread_done;
	bool will_end; /* since it was opened, it has had a listener or a hold */
	bool has_run;  /* here or under an earlier worker */
	bool ended;    /* the keeper has forgotten it */
	bool opted_out;
	bool has_socket;
	bool warned;
	struct b4ns_error
		refusal;   /* why the last to come was turned away; empty once that is told */
	int log, follower; /* these take copies of its messages, unless negative */
	struct watch follower_gone;
	struct list link;
};

struct worker {
	const struct worker_args *args;
	const struct options *options;
	struct loop loop;
	struct b4ns_ctx *ctx;
	struct cluster *_Atomic cluster;
	struct list containers;
	struct json_socket control;
	struct watch orders;
	bool dropped_port;
	bool has_shared_ports;
	bool has_front;
	bool has_started; /* it has all that earlier workers left, but for namespaces and listeners */
	bool finishing;
	bool stopping;
	bool failed;
};

/* Returns the exit status. */
int worker_main(const struct worker_args *args);

/* @saved may be NULL and @fd negative. */
void worker_report(struct worker *worker, enum verb verb, const struct saved_fd *saved, int fd);

/* Waits until the keeper has acted on all reports. */
void worker_sync(struct worker *worker);
