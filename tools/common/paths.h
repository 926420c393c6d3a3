/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <limits.h>

#include "util.h"

/* Each writes a path to @ret, and returns 0 or a negative errno. */

/*
 * $XDG_RUNTIME_DIR; or else /run/user/UID; or, where the user has no such directory,
 * /tmp/b4ns-UID, which is made.  In a user namespace, UID is the id outside it.
 */
int path_runtime_dir(char ret[PATH_MAX], struct b4ns_error *err);

int path_in_runtime_dir(const char *name, char ret[PATH_MAX], struct b4ns_error *err);

/* Whether a systemd runs for this user. */
bool has_user_manager(void);

/* Where a supervisor listens for runtimes by default. */
#define DEFAULT_LISTENER_NAME "bypass4netns.sock"
int path_default_listener(char ret[PATH_MAX], struct b4ns_error *err);

/* Our private directory in the runtime directory, which is made. */
int path_state_dir(char ret[PATH_MAX], struct b4ns_error *err);
int path_in_state_dir(const char *name, char ret[PATH_MAX], struct b4ns_error *err);

/* Calls @fn for its files whose names end in @suffix, in order, until one call is negative. */
int state_dir_foreach(const char *suffix, int (*fn)(void *userdata, const char *path),
		      void *userdata, struct b4ns_error *err);

/* A supervisor's control socket is in the private directory, and has a name that ends so. */
#define CONTROL_SUFFIX ".control"
