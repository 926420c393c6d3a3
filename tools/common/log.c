/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LIMIT_PERIOD_MS 10000

static const char *log_program;
static int log_max_priority = LOG_INFO;
static int log_copy = -1;

void log_setup(const char *program, int max_priority)
{
	log_program = program;
	log_max_priority = max_priority;
}

void log_copy_to(int fd)
{
	log_copy = fd;
}

static void write_line(int fd, const char *line, size_t length)
{
	while (fd >= 0 && write(fd, line, length) < 0 && errno == EINTR)
		;
}

void log_message(int priority, const char *format, ...)
{
	int saved = errno;
	char line[1024];
	va_list args;
	size_t length;

	if (priority > log_max_priority)
		return;
	length = (size_t)snprintf(line, sizeof(line), "%.64s: ",
				  log_program ? log_program : program_invocation_short_name);
	va_start(args, format);
	vsnprintf(line + length, sizeof(line) - length, format, args);
	va_end(args);
	text_sanitize(line);
	length = strlen(line);
	line[length++] = '\n';
	write_line(STDERR_FILENO, line, length);
	write_line(log_copy, line, length);
	errno = saved;
}

int log_limit_take(struct log_limit *limit, int most)
{
	int64_t now = now_ms();

	if (now >= limit->period_end)
		*limit = (struct log_limit){ now + LIMIT_PERIOD_MS, most };
	return limit->left > 0 ? --limit->left : -1;
}

void log_from_library(void *userdata, int priority, const char *message)
{
	log_message(priority, "%s", message);
}

void log_attach(struct b4ns_ctx *ctx)
{
	b4ns_ctx_set_log(ctx, log_max_priority, log_from_library, NULL);
}
