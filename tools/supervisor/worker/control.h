/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The control socket, for b4ns(1) and common/supervisor.c.  A request is one JSON object, with a
 * "command":
 *
 *	"status"
 *	"add", "remove"	  with a "spec" and, unless the shared ports are meant, a "container"
 *	"debug"		  with a "container", and a socket that is to get its messages
 *	"give"		  with an "id", perhaps a "spec", and "partly" if some may be "left"
 *	"take"		  with an "id", and perhaps a "spec"
 *	"list"		  for the "ports" of each id
 *
 * The reply is one byte that carries a file, so no client can hold up the worker by not reading.
 * The file holds {"error": TEXT, "errno": NUMBER}, or the result.
 */

#include "worker.h"

/* @listener may be negative. */
void control_open(struct worker *worker, int listener);

/* Tells a client of the keeper's how @served, which may be NULL, has fared, and takes *@sock. */
void control_greet(struct worker *worker, struct served *served, int *sock);
