/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The command line of crun and runc, as engines write it. */

#include "util.h"

/* The strings are those of the arguments. */
struct invocation {
	const char *verb; /* such as "create" */
	int verb_at;	  /* its index: the global options come before it */
	const char *id;
	const char *bundle;
	const char *pid_file; /* or NULL */
	const char *json_log; /* the file in which the engine looks for an error, or NULL */
};

/* False unless the arguments are a verb, and end with a container's id that can name a file. */
bool invocation_parse(int argc, char **argv, struct invocation *ret);
