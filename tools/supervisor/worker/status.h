/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "worker.h"

/* This supervisor's part of "b4ns status --json", or NULL if memory is short. */
struct json_object *status_describe(struct worker *worker);

/* The ports of each namespace, by the names that clients gave it; or NULL. */
struct json_object *status_list_names(struct worker *worker);

static inline bool status_lists(const struct served *served)
{
	return served->container && !served->ended;
}
