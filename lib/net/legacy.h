/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Legacy iptables sends no notice of a change, so it is asked for each connection. */

#include "net/nft/ruleset.h"

struct legacy {
	struct legacy_family {
		bool is_open;
		int names;  /* the list of tables in use, or negative if we may not read it */
		int socket; /* opened on demand */
		unsigned int missing; /* tables that this kernel lacks */
	} families[2];
};

void legacy_init(struct legacy *legacy);
void legacy_clear(struct legacy *legacy);

/*
 * Returns 1 if @netns has rules for a socket of @family, 0 if not, or a negative errno.
 * @unloaded starts as 0, and spares further namespaces the question whether there is a module.
 */
int legacy_in_use(struct legacy *legacy, int netns, int family, unsigned int *unloaded);

/* Adds the rules of both families to @ruleset. */
int legacy_load(struct legacy *legacy, int netns, struct ruleset *ruleset);

/* Whether this call of setsockopt(2) replaces a table. */
bool legacy_is_change(int level, int name);
