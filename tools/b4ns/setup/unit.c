/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "unit.h"

#include "files.h"

#define KEY "Environment"

/* A backslash joins two lines as a space would.  Returns its length with the line's end, or 0. */
static size_t joint(const char *text)
{
	return !strncmp(text, "\\\n", 2) ? 2 : !strncmp(text, "\\\r\n", 3) ? 3 : 0;
}

static const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t' || joint(text))
		text += joint(text) ?: 1;
	return text;
}

char *unit_next_word(const char **text)
{
	const char *c = *text;
	size_t length = strcspn(c, "\r\n");
	char *word = text_printf("%*s", (int)(2 * length), "");
	char *out = word, quote = 0;

	for (const char *end = c + length; c < end && !joint(c); c++) {
		if (!quote && (*c == ' ' || *c == '\t'))
			break;
		if (quote ? *c == quote : *c == '"' || *c == '\'') {
			quote = quote ? '\0' : *c;
			continue;
		}
		if (*c == '\\' && c + 1 < end)
			*out++ = *c++;
		else if (*c == '"' || *c == '\\')
			*out++ = '\\';
		*out++ = *c;
	}
	*out = '\0';
	*text = c;
	return word;
}

static bool is_line_end(const char *text)
{
	return strchr("\r\n", *text);
}

/* An empty list takes back all earlier ones. */
static const char *read_assignments(const char *text, char **path)
{
	if (is_line_end(text)) {
		free(*path);
		*path = NULL;
	}
	for (; !is_line_end(text); text = skip_blanks(text)) {
		scoped_string word = unit_next_word(&text);

		if (!strncmp(word, "PATH=", strlen("PATH="))) {
			free(*path);
			*path = text_printf("%s", word + strlen("PATH="));
		}
	}
	return text;
}

void unit_read_path(const char *text, char **path)
{
	for (; *text; text += strcspn(text, "\n")) {
		text += strspn(text, " \t\r\n");
		if (strncmp(text, KEY, strlen(KEY)) != 0)
			continue;
		text = skip_blanks(text + strlen(KEY));
		if (*text == '=')
			text = read_assignments(skip_blanks(text + 1), path);
	}
}
