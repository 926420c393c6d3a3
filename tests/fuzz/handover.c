/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A runtime's message, from the stream to the container's settings. */

#include "keeper/handover.h"
#include "frame.h"
#include "fuzz.h"
#include "saved_fd.h"
#include "settings.h"

static void take(struct json_object *message)
{
	scoped_settings settings = { 0 };
	scoped_json description = NULL;
	struct handover handover;
	struct b4ns_error err = { "" };
	char name[SAVED_NAME_MAX];
	struct saved_fd saved;
	struct saved_fd read;

	if (handover_parse(message, &handover, &err) < 0) {
		require(err.message[0]);
		return;
	}
	saved = saved_for_container(handover.id, handover.pid);
	saved_to_name(&saved, name);
	require(!strpbrk(name, ":\n"));
	require(saved_from_name(name, &read) && !memcmp(&read, &saved, sizeof(saved)));

	description = handover_describe(&handover);
	require(description);
	if (settings_parse(&settings, json_object_object_get(description, "annotations"), &err) < 0)
		require(err.message[0] && !strchr(err.message, '\n'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data;
	scoped_json message = NULL;
	struct frame whole = { 0 };
	struct frame halves = { 0 };
	int r = frame_scan(&whole, text, size, NULL);

	require(r == (frame_scan(&halves, text, size / 2, NULL)
			      ?: frame_scan(&halves, text, size, NULL)));
	require(whole.length == halves.length);
	if (r == 1 && json_parse(text, whole.length, "input", &message, NULL) == 0)
		take(message);
	return 0;
}
