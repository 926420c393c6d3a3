/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The settings of containers.conf(5). */

#include "toml.h"

/*
 * toml_parse() on each file that this user's podman reads, in its order, but for @skipped, which
 * may be NULL.  The caller owns *@values, also on failure.
 */
int conf_lookup(const char *name, const char *skipped, struct json_object **values,
		struct b4ns_error *err);
