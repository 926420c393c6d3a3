/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "base/util.h"

/*
 * Replaces control characters and broken UTF-8 with '?', so that foreign text can neither forge a
 * line, drive a terminal nor spoil a JSON document.
 */
void text_sanitize(char *text);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* Accepts decimal digits only, with white space around them. */
bool text_to_number(const char *text, unsigned long max, unsigned long *ret);

/* Explains a failure in @err, which may be NULL or among the arguments, and returns @code. */
PRINTF(3, 4) int error_set(struct b4ns_error *err, int code, const char *format, ...);

/* The same, for a failure that its errno explains. */
int error_from_code(struct b4ns_error *err, int code);
