/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Small text files, and strings for them.  Functions that return an int give 0 or a negative errno. */

#include "util.h"

/* A new string.  Ends the program when memory runs out. */
char *text_printf(const char *format, ...) PRINTF(1, 2);

/* A new string: @text, with @prefix before each character that is in @special. */
char *text_escape(const char *text, const char *special, const char *prefix);

/* Reads a file of up to 1 MiB into a new string. */
int file_read(const char *path, char **ret, struct b4ns_error *err);

/* The number that a file such as a sysctl starts with, or @otherwise. */
long file_read_number(const char *path, long otherwise);

/* Writes in one call, as files in /proc require. */
int file_write(const char *path, const char *text);

/* Replaces the file in one step, and makes the folders that lead to it. */
int file_replace(const char *path, const char *text, mode_t mode, struct b4ns_error *err);
