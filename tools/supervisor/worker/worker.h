/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The worker runs the library, with a thread for each container.  It may die at any moment, so
 * whatever it makes that must last, it reports to the keeper before it uses it.
 */

#include <pthread.h>
#include <stdatomic.h>

#include "inbox.h"
#include "item.h"
#include "options.h"

struct worker_args {
	const struct options *options;
	pid_t keeper;
	bool is_first;
	bool store_survives; /* a service manager has copies of the items */
	int orders;	     /* from the keeper */
	int reports;	     /* to the keeper */
	int control;	     /* these three may be negative */
	int front;
	int log;
};

/* A container that the keeper knows. */
struct served {
	struct worker *worker;
	uint64_t owner;
	const char *id;
	char name[SHORT_NAME_MAX];
	struct json_object *description;
	struct b4ns_container *container; /* NULL before it is opened and after it has ended */
	pthread_t thread;
	bool has_thread;
	atomic_bool thread_done;
	bool had_listener; /* since it was opened */
	bool has_run;	   /* here or under an earlier worker */
	bool ended;	   /* the keeper has forgotten it */
	bool has_door;
	bool warned;
	TAILQ_ENTRY(served) link;
};

/* The ports that the keeper has. */
struct port_set {
	struct kept_port {
		uint64_t key, detail;
	} * ports;
	size_t count;
	size_t room;
};

struct worker {
	const struct worker_args *args;
	const struct options *options;
	struct loop loop;
	struct b4ns_ctx *ctx;
	struct cluster *_Atomic cluster;
	TAILQ_HEAD(, served) containers;
	struct port_set ports;
	struct timer ports_retry;
	struct inbox control;
	struct watch orders;
	struct watch wakeup; /* from the containers' threads */
	atomic_bool ports_changed;
	bool has_shared_ports;
	bool has_front;
	bool finishing;
	bool stopping;
	bool failed;
};

/* Returns the exit status. */
int worker_main(const struct worker_args *args);

/* @item may be NULL and @fd negative. */
void worker_report(struct worker *worker, enum verb verb, const struct item *item, int fd);

/* Waits until the keeper has acted on all reports. */
void worker_sync(struct worker *worker);

/* Any thread. */
void worker_wake(struct worker *worker);
