/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * What the wrapper knows about a container, from "create" to "delete".  A record is a JSON file in
 * a folder for the engine's user namespace, and an upgrade must be able to read it:
 *
 *	id, name, engine
 *	annotations	ours alone
 *	pid, pid_file	its first process
 *	netns		the path of the network namespace that it joins, if any
 *	filter		its enum b4ns_filter_flag; present only if it is accelerated
 *	why_not		why it is not, if it should have been
 *	ports		nerdctl's, which no forwarder's stand-in sees
 *	sandbox		it only holds a pod's namespaces
 *	settled		the stand-ins have heard of it
 */

#include "document.h"
#include "supervisor.h"

/* The folder of the caller's user namespace, which is made, as a new string; or NULL. */
char *record_folder(void);

/* The caller owns the result, which is NULL if there is none. */
struct json_object *record_load(const char *id);

int record_save(struct json_object *record, struct b4ns_error *err);
void record_remove(const char *id);

/* A new array of the records in the caller's folder or, with @everywhere, of all engines. */
struct json_object *records_load(bool everywhere);

static inline bool record_is_accelerated(struct json_object *record)
{
	return member(record, "filter");
}

/* Its name, or else its id. */
const char *record_title(struct json_object *record);

/* Copies the container's pid into the record, for readers outside the engine's mounts. */
void record_note_pid(struct json_object *record);

bool record_is_alive(struct json_object *record);

/* Opens the container's network namespace, or returns a negative errno. */
int record_open_netns(struct json_object *record);

/* The container as the supervisor is told of it.  The result borrows from the arguments. */
struct client_container record_describe(struct json_object *record, int netns);
