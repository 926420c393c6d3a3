/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The control socket, for "b4ns status" and "b4ns publish".  A request is one JSON object:
 *
 *	{"command": "status"}
 *	{"command": "add" or "remove", "spec": PORTS, "container": ID}
 *
 * Without a container, the shared ports are meant.  The reply is one byte that carries a file, so
 * no client can hold up the worker by not reading.  The file holds {"error": TEXT}, or the status.
 */

#include "worker.h"

void control_open(struct worker *worker, int listener);
