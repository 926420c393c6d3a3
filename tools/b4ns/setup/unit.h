/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Variables in systemd's units.  A value is a new string in the form that stands between double
 * quotes there, so that its escapes and specifiers keep their meaning in another unit.
 */

/* Reads the word at *@text, which may have quotes, and moves past it. */
char *unit_next_word(const char **text);

/* Updates *@path, which may be or become NULL, by the Environment= lines of the file's @text. */
void unit_read_path(const char *text, char **path);
