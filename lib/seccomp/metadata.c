/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * listenerMetadata: words between spaces. The first version's flags have a word each, which saved
 * profiles hold; later ones go into "flags=N".
 */

#include <stdio.h>

#include "base/text.h"
#include "seccomp/listeners.h"

#define NAMED (B4NS_FILTER_KILLABLE | B4NS_FILTER_DIRECT)
#define NUMBER "flags="

EXPORT void b4ns_filter_format_metadata(unsigned int flags, char *ret)
{
	ret += sprintf(ret, "bypass4netns%s%s", flags & B4NS_FILTER_KILLABLE ? " killable" : "",
		       flags & B4NS_FILTER_DIRECT ? " direct" : "");
	if (flags & ~NAMED)
		sprintf(ret, " " NUMBER "%u", flags & ~NAMED);
}

EXPORT unsigned int b4ns_filter_parse_metadata(const char *metadata)
{
	char copy[4 * B4NS_METADATA_MAX], *rest = copy;
	unsigned long flags = 0, number;
	bool ours = false;

	if (snprintf(copy, sizeof(copy), "%s", metadata ?: "") >= (int)sizeof(copy))
		return B4NS_FILTER_FOREIGN;
	for (const char *word; (word = strsep(&rest, " \t\r\n"));) {
		ours |= !strcmp(word, "bypass4netns");
		if (!strcmp(word, "killable"))
			flags |= B4NS_FILTER_KILLABLE;
		if (!strcmp(word, "direct"))
			flags |= B4NS_FILTER_DIRECT;
		if (!strncmp(word, NUMBER, strlen(NUMBER)))
			flags |= text_to_number(word + strlen(NUMBER), UINT32_MAX, &number) ? number
											    : ~0U;
	}
	/* An unknown flag may mean that less is trapped than we would rely on. */
	return ours && !(flags & ~(LISTENER_FLAGS & ~B4NS_FILTER_PASSIVE)) ? flags
									   : B4NS_FILTER_FOREIGN;
}
