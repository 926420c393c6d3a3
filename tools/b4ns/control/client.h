/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Talks to the user's supervisors through their control sockets. */

#include "jsonio.h"

/* Sends one request, with @fd unless that is negative.  The caller owns *@ret, the reply. */
int control_call(const char *path, struct json_object *request, int fd, struct json_object **ret,
		 struct b4ns_error *err);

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

/* Its name, or else the start of its id, as plain text. */
struct title {
	char text[SHORT_NAME_MAX];
};
struct title title_of(struct json_object *container);

/* A member of a "ports" array, in the syntax of -p. */
#define PORT_SPEC_MAX 96
void port_format(struct json_object *port, char ret[PORT_SPEC_MAX]);

/* The element @index of the array @key of @object, or NULL past its end. */
struct json_object *element_at(struct json_object *object, const char *key, size_t index);

/* A member, or "" or 0 where there is none. */
const char *text_at(struct json_object *object, const char *key);
long long number_at(struct json_object *object, const char *key);
