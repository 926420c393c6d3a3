/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Reads single settings of containers.conf(5).  Functions return 0 or a negative errno. */

#include "document.h"

/*
 * Looks in the TOML @text for @name, which is "TABLE.KEY" and holds a string or an array of them.
 * If it is there, the array *@values, which may start as NULL, is replaced or, where the file asks
 * for that, extended.
 */
int conf_parse(const char *text, const char *name, struct json_object **values,
	       struct b4ns_error *err);

/*
 * conf_parse() on each file that this user's podman reads, in its order, but for @skipped, which
 * may be NULL.  The caller owns *@values, also on failure.
 */
int conf_lookup(const char *name, const char *skipped, struct json_object **values,
		struct b4ns_error *err);
