/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "syntax.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* strace escapes quotes and angle brackets within strings and paths, so neither can fake syntax. */
static const char *skip_token(const char *text)
{
	const char *end;

	if (*text == '"') {
		for (text++; *text && *text != '"'; text++)
			text += text[0] == '\\' && text[1];
		return text + (*text == '"');
	}
	if (*text == '<' && (text[1] == '/' || islower((unsigned char)text[1])) &&
	    (end = strchr(text, '>')))
		return end + 1;
	return text + 1;
}

/* The first of @stops that is outside all brackets, or the end. */
static const char *find_unnested(const char *text, const char *stops)
{
	for (int depth = 0; *text; text = skip_token(text)) {
		if (depth == 0 && strchr(stops, *text))
			break;
		depth += !!strchr("([{", *text) - !!strchr(")]}", *text);
	}
	return text;
}

bool call_parse(char *text, struct call *ret)
{
	char *open = text + strspn(text, WORD_CHARACTERS), *close, *equals;

	if (open == text || *open != '(')
		return false;
	close = open + (find_unnested(open + 1, ")") - open);
	if (!*close)
		return false;
	equals = close + 1 + strspn(close + 1, " ");
	if (strncmp(equals, "= ", 2) != 0)
		return false;
	*open = *close = '\0';
	ret->name = text;
	ret->arguments = open + 1;
	ret->result = equals + 2;
	return true;
}

bool call_failed(const struct call *call)
{
	return call->result[0] == '-' || call->result[0] == '?';
}

const char *call_argument(const struct call *call, unsigned int index)
{
	const char *text = call->arguments;

	for (; index && *text; index--) {
		text = find_unnested(text, ",");
		text += strspn(text, ", ");
	}
	return text;
}

bool has_word(const char *text, const char *word)
{
	while (*text) {
		size_t length = strspn(text, WORD_CHARACTERS);

		if (length == strlen(word) && !strncmp(text, word, length))
			return true;
		text = length ? text + length : skip_token(text);
	}
	return false;
}

char *copy_word(const char *text, char word[WORD_MAX])
{
	snprintf(word, WORD_MAX, "%.*s", (int)strspn(text, WORD_CHARACTERS), text);
	return word;
}

bool next_mention(const char **cursor, struct mention *ret)
{
	static const char marker[] = "<socket:[";
	const char *text = *cursor;

	while (*text) {
		size_t digits = strspn(text, "0123456789");
		unsigned long fd;

		if (!digits) {
			text = skip_token(text);
			continue;
		}
		fd = strtoul(text, NULL, 10);
		text += digits;
		if (fd <= INT_MAX && !strncmp(text, marker, strlen(marker))) {
			*ret = (struct mention){ (int)fd,
						 strtoull(text + strlen(marker), NULL, 10) };
			*cursor = skip_token(text);
			return true;
		}
	}
	return false;
}

void strip_annotations(char *text)
{
	for (const char *from = text, *next; *from; from = next) {
		next = skip_token(from);
		if ((*from == '<' && next > from + 1) || (from[0] == ' ' && from[1] == ' '))
			continue;
		memmove(text, from, next - from);
		text += next - from;
	}
	*text = '\0';
}

bool address_find(const char *text, struct address *ret)
{
	const char *start = strstr(text, "{sa_family=AF_INET");
	const char *port = start ? strstr(start, "port=htons(") : NULL;
	const char *quote = port ? strchr(port, '"') : NULL;
	char name[INET6_ADDRSTRLEN];

	if (!quote)
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(quote + 1, "\""), quote + 1);
	if (!ip_parse(name, &ret->ip))
		return false;
	ret->family = ip_is_v4(&ret->ip) ? AF_INET : AF_INET6;
	ret->port = strtoul(strchr(port, '(') + 1, NULL, 10);
	snprintf(ret->text, sizeof(ret->text), strchr(name, ':') ? "[%s]:%hu" : "%s:%hu", name,
		 ret->port);
	return true;
}
