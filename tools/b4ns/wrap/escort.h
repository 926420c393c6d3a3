/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Runs the runtime under our filter, which the container inherits.  The runtime then needs to know
 * nothing of listeners or of the killable flag, and the container's own profile is loaded on top,
 * unchanged: of two filters the stricter answer wins.
 *
 * A second process, outside the filter, lets the calls of the runtime and its hooks proceed until
 * there is a container, and then gives the listener to the supervisor.
 */

#include "record.h"

struct escort {
	char **argv;
	struct json_object *record;
	struct supervisor supervisor;
	bool is_exec;
};

/*
 * For "create".  Returns the runtime's exit status, and in *@served 0 or, with @err, the error of
 * supervisor_hand_over().  After any error but -ECANCELED the container works, unaccelerated.
 */
int escort_create(const struct escort *escort, int *served, struct b4ns_error *err);

/* For "run" and "exec", whose signals and exit status are the runtime's own business. */
_Noreturn void escort_become(const struct escort *escort);
