/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* containerd's config.toml.  Whatever is set up can be undone, byte for byte. */

#include "fuzz.h"
#include "setup/containerd_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_string input = fuzz_string(data, size);
	scoped_string original = containerd_file_revert(input);
	scoped_string reverted = NULL;
	scoped_string edited = NULL;
	scoped_string real = NULL;
	struct b4ns_error err = { "" };

	if (containerd_file_wrap(original, "/our \"runc\"", &edited, &real, &err) < 0) {
		require(err.message[0]);
		return 0;
	}
	reverted = containerd_file_revert(edited);
	require(strstr(edited, "\"/our \\\"runc\\\"\"") && *real && !strcmp(reverted, original));
	return 0;
}
