/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The name of a descriptor that the service manager gives back. */

#include "fuzz.h"
#include "saved_fd.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_string text = fuzz_string(data, size);
	char name[SAVED_NAME_MAX];
	struct saved_fd again;
	struct saved_fd saved;

	if (!saved_from_name(text, &saved))
		return 0;
	require(saved.kind < SAVED_KINDS && saved.pid >= 0);
	saved_to_name(&saved, name);
	require(saved_from_name(name, &again) && !memcmp(&again, &saved, sizeof(saved)));
	return 0;
}
