/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#define WHITE_SPACE " \t\r\n\v\f"

/* The length of the printable character at @text, or 0. The ranges are those of RFC 3629. */
static size_t printable_length(const unsigned char *text)
{
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	/* U+0080 to U+009F are controls too. */
	unsigned char low = text[0] == 0xc2 || text[0] == 0xe0 ? 0xa0
			    : text[0] == 0xf0		       ? 0x90
							       : 0x80;
	unsigned char high = text[0] == 0xed ? 0x9f : text[0] == 0xf4 ? 0x8f : 0xbf;

	if (text[0] < 0xc2 || text[0] > 0xf4)
		return text[0] >= ' ' && text[0] <= '~';
	for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf)
		if (text[i] < low || text[i] > high)
			return 0;
	return length;
}

void text_sanitize(char *text)
{
	while (*text) {
		size_t length = printable_length((unsigned char *)text);

		if (!length)
			*text = '?';
		text += length ?: 1;
	}
}

char *text_trim(char *text)
{
	size_t length;

	text += strspn(text, WHITE_SPACE);
	length = strlen(text);
	while (length > 0 && strchr(WHITE_SPACE, text[length - 1]))
		text[--length] = '\0';
	return text;
}

bool text_to_number(const char *text, unsigned long max, unsigned long *ret)
{
	unsigned long value;
	char *end;

	text += strspn(text, WHITE_SPACE);
	if (*text < '0' || *text > '9')
		return false;
	value = strtoul(text, &end, 10);
	if (value > max || end[strspn(end, WHITE_SPACE)])
		return false;
	*ret = value;
	return true;
}

int error_set(struct b4ns_error *err, int code, const char *format, ...)
{
	struct b4ns_error text;
	va_list arguments;

	if (!err)
		return code;
	va_start(arguments, format);
	vsnprintf(text.message, sizeof(text.message), format, arguments);
	va_end(arguments);
	text_sanitize(text.message);
	*err = text;
	return code;
}

int error_from_code(struct b4ns_error *err, int code)
{
	errno = -code;
	return error_set(err, code, "%m");
}
