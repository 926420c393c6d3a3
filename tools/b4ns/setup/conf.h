/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Reads single settings of containers.conf(5) and other TOML.  Functions return 0 or a negative errno. */

#include "document.h"

#define CONF_BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/*
 * Looks in the TOML @text for @name, which is "TABLE.KEY" and holds a string or an array of them.
 * If it is there, the array *@values, which may start as NULL, is replaced or, where the file asks
 * for that, extended.
 */
int conf_parse(const char *text, const char *name, struct json_object **values,
	       struct b4ns_error *err);

/* Where a setting or a table's header is in the text.  All is NULL if it is not there. */
struct conf_place {
	const char *start, *value, *end; /* a header has no value */
	bool is_inline; /* it is within braces, or is a table that dotted keys make */
};

struct conf_place conf_locate(const char *text, const char *name);

/*
 * conf_parse() on each file that this user's podman reads, in its order, but for @skipped, which
 * may be NULL.  The caller owns *@values, also on failure.
 */
int conf_lookup(const char *name, const char *skipped, struct json_object **values,
		struct b4ns_error *err);
