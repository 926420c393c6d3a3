/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Where programs and the user's folders are. */

#include "util.h"

bool is_program(const char *path);

/* The path of a program on PATH, or in @dirs of that form, as a new string; or NULL. */
char *find_program(const char *name);
char *find_program_in(const char *dirs, const char *name);

/* The user's home, or NULL. */
const char *find_home(void);

/* $XDG_CONFIG_HOME or ~/.config, as a new string; or NULL. */
char *find_config_home(void);

/* The path of a program in this one's folder or, for NULL, of this one, as a new string. */
char *find_sibling(const char *name);
