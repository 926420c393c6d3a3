/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* What the tools need beyond the library's base helpers, which they link privately. */

#include "base/text.h"

#define scoped_string scoped_free char *

#define error_format(err, ...) ((void)error_set(err, 0, __VA_ARGS__))

/* error_set(), in a form whose value the static analyser can see. */
#define fail(err, code, ...) \
	({ \
		int fail_code = (code); \
		error_format(err, __VA_ARGS__); \
		fail_code; \
	})

static inline int64_t now_ms(void)
{
	return time_now() / MSEC;
}

#define BLANKS " \t\r\n"
#define LIST_SEPARATORS "," BLANKS

/* Moves *@text past any @separators.  Returns the length of the word there, or 0 at the end. */
static inline size_t next_word(const char **text, const char *separators)
{
	*text += strspn(*text, separators);
	return strcspn(*text, separators);
}

/* Whether @word is one of @words, which have blanks between them. */
static inline bool is_listed(const char *words, const char *word)
{
	for (size_t length; (length = next_word(&words, BLANKS)); words += length)
		if (length == strlen(word) && !strncmp(words, word, length))
			return true;
	return false;
}

/* Reads true, yes, on or 1, or their opposites, in any letter case.  Returns 1, 0 or -EINVAL. */
int parse_boolean(const char *value, struct b4ns_error *err);

/* Appends @item to the comma-separated *@list, which starts as NULL.  Returns 0 or -ENOMEM. */
int comma_list_append(char **list, const char *item);

/* A container's id as people see it: 12 digits of an engine's, or else 63 plain characters. */
#define SHORT_NAME_MAX 64
void short_name(const char *id, char ret[SHORT_NAME_MAX]);

/* Raises the soft limit on descriptors to the hard one, and returns it. */
unsigned long raise_descriptor_limit(void);
