/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "toml.h"

#include <stdio.h>
#include <string.h>

#include "files.h"

#define MAX_DEPTH 16

/* What a value holds, however it is nested. */
struct value {
	struct json_object *strings;
	bool append; /* podman's {append = true} */
};

static void skip_blanks(const char **at, bool lines)
{
	for (;;) {
		*at += strspn(*at, lines ? " \t\r\n" : " \t");
		if (**at != '#')
			return;
		*at += strcspn(*at, "\n");
	}
}

/* Returns the string at *@at, or NULL if it does not end.  TOML's escapes are those of JSON. */
static struct json_object *read_string(const char **at)
{
	char quote = **at;
	size_t width = (*at)[1] == quote && (*at)[2] == quote ? 3 : 1;
	const char *start = *at + width, *end = start;
	struct json_object *string = NULL;

	for (; strncmp(end, *at, width) != 0; end++) {
		if (!*end || (width == 1 && *end == '\n'))
			return NULL;
		if (quote == '"' && end[0] == '\\' && end[1])
			end++;
	}
	while (width == 3 && end[3] == quote)
		end++;
	*at = end + width;
	if (width == 3)
		start += strspn(start, "\r\n");
	if (quote == '"') {
		scoped_string quoted = text_printf("\"%.*s\"", (int)(end - start), start);

		string = json_tokener_parse(quoted);
	}
	return string ?: json_object_new_string_len(start, (int)(end - start));
}

/* Appends a dotted key to @name, with a dot before each part. */
static bool read_key(const char **at, char *name, size_t size)
{
	for (;; (*at)++) {
		size_t used = strlen(name), length;

		skip_blanks(at, false);
		if (**at == '"' || **at == '\'') {
			scoped_json part = read_string(at);

			if (!part)
				return false;
			snprintf(name + used, size - used, ".%s", json_object_get_string(part));
		} else {
			length = strspn(*at, TOML_BARE_KEY);
			if (!length)
				return false;
			snprintf(name + used, size - used, ".%.*s", (int)length, *at);
			*at += length;
		}
		skip_blanks(at, false);
		if (**at != '.')
			return true;
	}
}

struct search {
	const char *at;
	const char *name;
	struct json_object **values;
	struct toml_place place;
};

static bool read_value(struct search *search, const char *key, struct value *value,
		       unsigned int depth);

static void store(struct search *search, const struct value *value)
{
	if (!value->append || !*search->values) {
		json_object_put(*search->values);
		*search->values = new_array();
	}
	array_foreach(string, value->strings)
		array_add_string(*search->values, json_object_get_string(string));
}

/* Reads "KEY = VALUE" in @table, which is part of @outer unless that is NULL. */
static bool read_pair(struct search *search, const char *table, struct value *outer,
		      unsigned int depth)
{
	scoped_json strings = new_array();
	struct value value = { strings };
	struct toml_place place = { search->at, .is_inline = outer };
	size_t length = strlen(search->name);
	char key[256];

	snprintf(key, sizeof(key), "%s", table);
	if (!read_key(&search->at, key, sizeof(key)) || *search->at != '=')
		return false;
	search->at++;
	skip_blanks(&search->at, false);
	if (outer && !strcmp(key + strlen(table), ".append"))
		outer->append = !strncmp(search->at, "true", 4);
	place.value = search->at;
	if (!read_value(search, key, &value, depth))
		return false;
	place.end = search->at;
	if (!strcasecmp(key + 1, search->name)) {
		store(search, &value);
		search->place = place;
	} else if (strlen(table) <= length && !strncasecmp(key + 1, search->name, length) &&
		   key[1 + length] == '.') {
		search->place.is_inline = true;
	}
	return true;
}

static bool read_value(struct search *search, const char *key, struct value *value,
		       unsigned int depth)
{
	const char **at = &search->at;
	char end = **at == '[' ? ']' : '}';

	if (**at == '"' || **at == '\'') {
		struct json_object *string = read_string(at);

		return string && array_add(value->strings, string);
	}
	if (**at != '[' && **at != '{') {
		size_t length = strcspn(*at, ",]}#\n");

		*at += length;
		return length;
	}
	for ((*at)++; depth < MAX_DEPTH; *at += **at == ',') {
		skip_blanks(at, true);
		if (**at == end) {
			(*at)++;
			return true;
		}
		if (!(end == ']' ? read_value : read_pair)(search, key, value, depth + 1))
			break;
		skip_blanks(at, true);
	}
	return false;
}

static bool read_header(struct search *search, char *table, size_t size)
{
	const char **at = &search->at, *start = *at;
	size_t brackets = strspn(*at, "[");

	*at += brackets;
	table[0] = '\0';
	if (!read_key(at, table, size) || strspn(*at, "]") != brackets)
		return false;
	*at += brackets;
	if (!strcasecmp(table + 1, search->name))
		search->place = (struct toml_place){ start, .end = *at };
	return true;
}

static bool read_all(struct search *search)
{
	char table[224] = "";

	search->at += strncmp(search->at, "\xef\xbb\xbf", 3) ? 0 : 3;
	do {
		skip_blanks(&search->at, true);
		if (!*search->at)
			return true;
	} while (*search->at == '[' ? read_header(search, table, sizeof(table))
				    : read_pair(search, table, NULL, 0));
	return false;
}

struct toml_place toml_locate(const char *text, const char *name)
{
	scoped_json values = NULL;
	struct search search = { text, name, &values };

	read_all(&search);
	return search.place;
}

int toml_parse(const char *text, const char *name, struct json_object **values,
	       struct b4ns_error *err)
{
	struct search search = { text, name, values };
	unsigned int line = 1;

	if (read_all(&search))
		return 0;
	for (; text < search.at; text++)
		line += *text == '\n';
	return fail(err, -EINVAL, "not valid TOML on line %u", line);
}
