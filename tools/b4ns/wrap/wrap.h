/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * "b4ns wrap ROLE all|annotated PROGRAM [ARGUMENT]..." stands in for a program that an engine runs.
 * The scripts that "b4ns setup" has written call it so, also after an upgrade.
 *
 * An engine tells its runtime about annotations, and only its forwarder about ports:
 *
 *	forwarder's stand-in			runtime's wrapper
 *	starts the real one, and stays
 *						"create": runs the runtime under our filter,
 *						hands the listener to the supervisor, and
 *						leaves a record of the container
 *	stops the real one, and gives	<---	names the record, at "create" or "start"
 *	its ports to the supervisor
 *
 * Whatever one of them does not understand goes to the real program unchanged.
 */

#include "util.h"

struct wrapped {
	bool all;    /* containers are accelerated unless they say otherwise */
	char **argv; /* the real program, and the engine's arguments for it */
	int argc;
};

/* Each returns the exit status, unless it becomes the real program. */
int wrap_runtime(const struct wrapped *wrapped);
int wrap_pasta(const struct wrapped *wrapped);
int wrap_rootlessport(const struct wrapped *wrapped);
int wrap_docker_proxy(const struct wrapped *wrapped);

/* Becomes the program @argv. */
_Noreturn void become(char **argv);
