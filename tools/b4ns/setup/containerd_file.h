/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Editing containerd's config.toml.  A drop-in will not do: before version 2 of containerd, an
 * imported file replaces all of a plugin's settings.  Each line that we add or switch off bears a
 * mark, so the file itself says how to undo that, whatever the user has changed since.
 */

#include "util.h"

/* A new string: @text as it would be without us. */
char *containerd_file_revert(const char *text);

/*
 * Makes *@ret a new string: @text, which has been reverted, with @wrapper as the program of the
 * default runtime.  *@real is another, and names the program that it was.  Returns 0 or -EINVAL;
 * the caller frees both either way.
 */
int containerd_file_wrap(const char *text, const char *wrapper, char **ret, char **real,
			 struct b4ns_error *err);
