/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "notes.h"

#include <stdarg.h>
#include <stdio.h>

#define NOTES_MAX 40

/* One more than the limit says that it has been reached. */
static int count_note(struct notes *notes)
{
	scoped_lock(&notes->lock);

	return log_limit_take(&notes->limit, NOTES_MAX + 1);
}

void note(struct notes *notes, int priority, const char *format, ...)
{
	int left = count_note(notes);
	char line[512];
	va_list args;

	if (!notes->log || left < 0)
		return;
	if (left == 0) {
		notes->log(notes->userdata, LOG_WARNING,
			   "too many messages on etcd; dropping some");
		return;
	}
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text_sanitize(line);
	notes->log(notes->userdata, priority, line);
}
