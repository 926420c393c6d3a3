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
		int64_t clean_until;  /* without @names: all tables were read a moment ago */
	} families[2];
	bool has_rules; /* when it was last asked */
};

void legacy_init(struct legacy *legacy);
void legacy_clear(struct legacy *legacy);

/* One question, to each namespace on a connection's way. */
struct legacy_query {
	int family;	       /* of the socket */
	bool is_suspicious;    /* tables are known to be replaced around here */
	unsigned int unloaded; /* starts as 0: the families whose module turned out to be missing */
};

/* Returns 1 if @netns has rules, 0 if not, or a negative errno. */
int legacy_in_use(struct legacy *legacy, int netns, struct legacy_query *query);

/* Adds the rules of both families to @ruleset. */
int legacy_load(struct legacy *legacy, int netns, struct ruleset *ruleset);

/* Whether this call of setsockopt(2) replaces a table. */
bool legacy_is_change(int level, int name);
