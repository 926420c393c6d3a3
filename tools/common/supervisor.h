/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The supervisor's client, for the runtime wrapper, the forwarders' stand-ins and the CNI plugin.
 *
 * Ports belong to a network namespace, and every container in it can serve them.  They may come
 * before or after its containers' listeners; with no listener they are relayed.  They go when they
 * are taken back, or with the last process in the namespace.  Given with no pid, they wait five
 * minutes for a first one.
 *
 * Each call blocks until the supervisor has acted, and returns 0 or a negative errno.  Each calls
 * connect(2), so the caller must not be under a filter that nobody serves yet.
 */

#include <limits.h>

#include "jsonio.h"

struct supervisor {
	char path[PATH_MAX]; /* its socket, which also serves as a profile's listenerPath */
	bool adds_ports;     /* its options can give any container ports or redirects */
};

/*
 * Finds this user's supervisor.  With @may_start it starts one if need be: as a service where
 * there is a user's systemd, and otherwise as a daemon that ends when it has long been idle.  A
 * daemon cannot be started from outside the host's network namespace.
 *
 * On return, the ports of all containers that had ended before the call are free.  So call it
 * before an engine's forwarder binds a port.  -ENOENT: there is none.
 */
int supervisor_find(struct supervisor *ret, bool may_start, struct b4ns_error *err);

#define PORTS_ID_MAX 95

/* A container, or a pod that has none yet. */
struct client_container {
	const char *id;
	const char *name;		 /* as the user knows it, or NULL */
	struct json_object *annotations; /* or NULL; those of other programs are passed over */
	pid_t pid;			 /* its first process, or 0 */
	int netns;			 /* its network namespace; -1 to go by @pid */
	bool is_exec;			 /* the listener is an exec session's: @id is enough */
};

/*
 * Hands over a @listener whose filter has @flags, a mask of enum b4ns_filter_flag.  The caller
 * keeps its copy.
 *
 * -ECANCELED: the annotations cannot be honoured, as when a port that they name is taken.  @err
 * says why, and the container is killed.  After any other error the supervisor does not have the
 * listener.
 */
int supervisor_hand_over(const struct supervisor *supervisor,
			 const struct client_container *container, int listener, unsigned int flags,
			 struct b4ns_error *err);

/*
 * Gives the namespace of @container the ports in @spec, which has the syntax of -p and may be NULL.
 * Ports that it has already are no error.  The id, of at most PORTS_ID_MAX plain characters, names
 * the namespace from then on; if it named another, that one's ports are taken back first.
 *
 * With @left NULL, it gets all of the ports or none.  Otherwise each comma-separated part is a spec
 * of its own, and the caller owns *@left: [{"spec": PART, "reason": TEXT}] for those that the
 * supervisor cannot take.  They are for the engine's forwarder, and "b4ns status" names them.  A
 * caller whose forwarder holds them already gives the @cause of that, which replaces each reason.
 */
int supervisor_give_ports(const struct supervisor *supervisor,
			  const struct client_container *container, const char *spec,
			  struct json_object **left, const char *cause, struct b4ns_error *err);

/*
 * Takes back the ports in @spec from the namespace that @id names; with NULL, all of them and the
 * name.  They are free on return.  An id or a port that is unknown is no error.
 */
int supervisor_take_ports(const struct supervisor *supervisor, const char *id, const char *spec,
			  struct b4ns_error *err);

/* The caller owns *@ret: {ID: [PORT, ...], ...}, with ports as in "b4ns status --json". */
int supervisor_list_ports(const struct supervisor *supervisor, struct json_object **ret,
			  struct b4ns_error *err);
