/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* All of the user's supervisors and containers, in one object. */

#include "jsonio.h"

/* The keys of its arrays of containers.  Ends with NULL. */
extern const char *const survey_lists[];

/*
 * Asks all supervisors.  *@ret, which the caller owns, is the object that b4ns-status(1) describes.
 * Returns how many did not answer, each of which has been logged, or a negative errno.
 */
int control_survey(struct json_object **ret, struct b4ns_error *err);

/*
 * The element of the array @key that has, or has a member with, the name or id @name, or else an id
 * that starts so.  NULL if there is not exactly one.
 */
struct json_object *survey_find(struct json_object *survey, const char *key, const char *name,
				struct b4ns_error *err);

/* A new array: the "not_accelerated" of that object. */
struct json_object *survey_unaccelerated(void);
