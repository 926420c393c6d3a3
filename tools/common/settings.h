/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "jsonio.h"

#define ANNOTATION "bypass4netns"

/* How one container is served.  Start from all zeroes. */
struct settings {
	bool any;	    /* some annotation of ours was given */
	bool disabled;	    /* bypass4netns=false */
	unsigned int flags; /* enum b4ns_container_flag */
	char *publish;	    /* each a comma-separated list, or NULL */
	char *ignore;
	char *outbound_address;
};

void settings_clear(struct settings *settings);

#define scoped_settings __attribute__((cleanup(settings_clear))) struct settings

/* Each function below returns 0 or a negative errno.  A message names the annotation at fault. */

int settings_copy(struct settings *to, const struct settings *from);

/* Unlike the rest: a new object with those @annotations that start as ours do, or NULL. */
struct json_object *settings_select(struct json_object *annotations);

/*
 * Takes one annotation, and passes over those of other programs.  Ports and subnets add to what
 * is there; the rest replaces it.  Letter case and surrounding white space do not count.
 */
int settings_set(struct settings *settings, const char *key, const char *value,
		 struct b4ns_error *err);

/* settings_set() for each member of an OCI "annotations" object, which may be NULL. */
int settings_parse(struct settings *settings, struct json_object *annotations,
		   struct b4ns_error *err);

/*
 * Makes a container with these settings, and claims its ports.  A disabled one switches nothing
 * and has no ports.
 */
int settings_new_container(const struct settings *settings, struct b4ns_ctx *ctx, const char *name,
			   struct b4ns_container **ret, struct b4ns_error *err);
