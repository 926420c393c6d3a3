/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "log.h"

#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static const char *log_program;
static int log_max_priority = LOG_INFO;
static int log_copy = -1;
static atomic_bool stamps_stderr;

void log_setup(const char *program, int max_priority)
{
	log_program = program;
	log_max_priority = max_priority;
}

void log_copy_to(int fd)
{
	log_copy = fd;
}

void log_show_time(void)
{
	struct stat status = { 0 };
	char stream[48];

	/* See systemd.exec(5). */
	fstat(STDERR_FILENO, &status);
	snprintf(stream, sizeof(stream), "%ju:%ju", (uintmax_t)status.st_dev,
		 (uintmax_t)status.st_ino);
	stamps_stderr = strcmp(getenv("JOURNAL_STREAM") ?: "", stream) != 0;
}

struct log_time log_time(void)
{
	struct tm fields = { 0 };
	struct timespec now;
	struct log_time out;
	size_t length;
	int zone;

	clock_gettime(CLOCK_REALTIME, &now);
	localtime_r(&now.tv_sec, &fields);
	zone = (int)fields.tm_gmtoff / 60;
	length = strftime(out.text, sizeof(out.text), "%FT%T", &fields);
	snprintf(out.text + length, sizeof(out.text) - length, ".%03d%c%02d:%02d",
		 (int)(now.tv_nsec / MSEC), zone < 0 ? '-' : '+', abs(zone) / 60, abs(zone) % 60);
	return out;
}

static void write_line(int fd, bool stamped, const char *text)
{
	char line[LINE_MAX + sizeof(struct log_time) + 2];
	int length = snprintf(line, sizeof(line), "%s%s%s\n", stamped ? log_time().text : "",
			      stamped ? " " : "", text);

	while (write(fd, line, (size_t)length) < 0 && errno == EINTR)
		;
}

void log_message(int priority, const char *format, ...)
{
	int saved = errno;
	char line[LINE_MAX];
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
	write_line(STDERR_FILENO, stamps_stderr, line);
	if (log_copy >= 0)
		write_line(log_copy, true, line);
	errno = saved;
}

void log_from_library(void *userdata, int priority, const char *message)
{
	log_message(priority, "%s", message);
}

void log_attach(struct b4ns_ctx *ctx)
{
	b4ns_ctx_set_log(ctx, log_max_priority, log_from_library, NULL);
}
