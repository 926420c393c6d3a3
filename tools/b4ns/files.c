/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "files.h"

#include <err.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define FILE_SIZE_MAX (1 << 20)

char *text_printf(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		errx(EXIT_FAILURE, "out of memory");
	return text;
}

char *text_escape(const char *text, const char *special, const char *prefix)
{
	char *result = text_printf("%s", "");

	for (; *text; text++) {
		scoped_string done = result;

		result = text_printf("%s%s%c", done, strchr(special, *text) ? prefix : "", *text);
	}
	return result;
}

int file_read(const char *path, char **ret, struct b4ns_error *err)
{
	FILE *file = fopen(path, "re");
	char *text;
	size_t length;
	int r = 0;

	if (!file)
		return fail(err, -errno, "%s: %s", path, strerror(errno));
	text = malloc(FILE_SIZE_MAX + 1);
	length = text ? fread(text, 1, FILE_SIZE_MAX + 1, file) : 0;
	if (!text || ferror(file))
		r = fail(err, -errno, "%s: %s", path, strerror(errno));
	else if (length > FILE_SIZE_MAX)
		r = fail(err, -E2BIG, "%s: larger than 1 MiB", path);
	else
		*ret = text_printf("%.*s", (int)length, text);
	free(text);
	fclose(file);
	return r;
}

long file_read_number(const char *path, long otherwise)
{
	scoped_string text = NULL;

	return file_read(path, &text, NULL) == 0 && text ? strtol(text, NULL, 10) : otherwise;
}

int file_write(const char *path, const char *text)
{
	scoped_fd fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	return fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

int file_replace(const char *path, const char *text, mode_t mode, struct b4ns_error *err)
{
	scoped_string temporary = text_printf("%s.XXXXXX", path);
	scoped_fd fd = -1;
	int r = 0;

	for (char *slash = temporary; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(temporary, 0755) < 0 && errno != EEXIST)
			return fail(err, -errno, "cannot create %s: %s", temporary,
				    strerror(errno));
	}
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0 || dprintf(fd, "%s", text) < 0 || fchmod(fd, mode) < 0 || fsync(fd) < 0 ||
	    rename(temporary, path) < 0)
		r = fail(err, -errno, "cannot write %s: %s", path, strerror(errno));
	if (r < 0 && fd >= 0)
		unlink(temporary);
	return r;
}
