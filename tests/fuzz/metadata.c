/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What listenerMetadata says of a filter is said again by the text that we would write. */
#include <bypass4netns.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_string(data, size), again[B4NS_METADATA_MAX];
	unsigned int flags = b4ns_filter_parse_metadata(text);

	b4ns_filter_format_metadata(flags, again);
	require(b4ns_filter_parse_metadata(again) == flags && !(flags & B4NS_FILTER_PASSIVE));
	free(text);
	return 0;
}
