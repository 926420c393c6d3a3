/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Reads single settings of a TOML text.  Functions return 0 or a negative errno. */

#include "document.h"

#define TOML_BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/*
 * Looks in the TOML @text for @name, which is "TABLE.KEY" and holds a string or an array of them.
 * If it is there, the array *@values, which may start as NULL, is replaced or, where the file asks
 * for that, extended.
 */
int toml_parse(const char *text, const char *name, struct json_object **values,
	       struct b4ns_error *err);

/* Where a setting or a table's header is in the text.  All is NULL if it is not there. */
struct toml_place {
	const char *start, *value, *end; /* a header has no value */
	bool is_inline; /* it is within braces, or is a table that dotted keys make */
};

struct toml_place toml_locate(const char *text, const char *name);
