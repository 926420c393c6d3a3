/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* What a count of connections means to a user. */

#include "jsonio.h"

enum outcome {
	OUTCOME_FAST,
	OUTCOME_USUAL,	 /* as without acceleration, and nothing is amiss */
	OUTCOME_RELAYED, /* as it must be for such a client */
	OUTCOME_SLOW,	 /* it could have been fast */
	OUTCOME_REFUSED,
	OUTCOMES,
};

/* @row is an element of a container's "connections". */
enum outcome advice_outcome(struct json_object *row);

/* What to change, or NULL. */
const char *advice_remedy(struct json_object *row);
