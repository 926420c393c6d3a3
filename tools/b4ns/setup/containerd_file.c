/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "containerd_file.h"

#include <stdio.h>

#include "files.h"
#include "settings.h"
#include "toml.h"

#define ADDED " # added by b4ns setup"
#define OFF "#b4ns setup# "

#define SHIM "io.containerd.runc.v2"

/* A file that is being edited. */
struct draft {
	char *text;
	const char *newline;
	struct b4ns_error *err;
};

/* A table, as toml_parse() names it and as a header does. */
struct table {
	char name[192], header[224];
};

static void splice_text(struct draft *draft, const char *at, size_t length, const char *new)
{
	scoped_string old = draft->text;

	draft->text = text_printf("%.*s%s%s", (int)(at - old), old, new, at + length);
}

static const char *line_end(const char *at)
{
	return at + strcspn(at, "\r\n");
}

static bool is_added(const char *line)
{
	size_t length = line_end(line) - line;

	return length > strlen(ADDED) &&
	       !strncmp(line + length - strlen(ADDED), ADDED, strlen(ADDED));
}

/* Whether the user has put a setting into one of our tables, which must then stay. */
static bool tables_are_in_use(const char *text)
{
	bool ours = false;

	for (const char *line = text; *(line += strspn(line, BLANKS)); line = line_end(line)) {
		if (*line == '[')
			ours = is_added(line);
		else if (ours && *line != '#' && !is_added(line))
			return true;
	}
	return false;
}

static bool is_our_setting(const char *line)
{
	return memmem(line, line_end(line) - line, "BinaryName", strlen("BinaryName")) ||
	       memmem(line, line_end(line) - line, "pod_annotations", strlen("pod_annotations"));
}

/* An added line goes with the newline before it, so that the file ends as it did. */
char *containerd_file_revert(const char *text)
{
	bool keep_tables = tables_are_in_use(text);
	char *result = text_printf("%s", text), *to = result;

	while (*text) {
		const char *line = text + (*text == '\r');
		size_t newline, length;

		line += *line == '\n';
		newline = line - text;
		length = line_end(line) - line;
		if (!is_added(line) || (keep_tables && !is_our_setting(line))) {
			size_t off = strncmp(line, OFF, strlen(OFF)) == 0 ? strlen(OFF) : 0;

			to = mempcpy(to, text, newline);
			to = mempcpy(to, line + off,
				     length - off - (is_added(line) ? strlen(ADDED) : 0));
		}
		text = line + length;
	}
	*to = '\0';
	return result;
}

static void add_line(struct draft *draft, const char *after, const char *line)
{
	scoped_string marked = text_printf("%s%s" ADDED, draft->newline, line);

	splice_text(draft, after, 0, marked);
}

/* Before the file's last newline, if it ends with one. */
static void add_last_line(struct draft *draft, const char *line)
{
	size_t length = strlen(draft->text), newline = strlen(draft->newline);

	if (length >= newline && !strcmp(draft->text + length - newline, draft->newline))
		length -= newline;
	add_line(draft, draft->text + length, line);
}

/* The new line follows the old ones, which become comments. */
static void replace_setting(struct draft *draft, const struct toml_place *place, const char *value)
{
	scoped_string line =
		text_printf("%.*s%s", (int)(place->value - place->start), place->start, value);
	size_t first = place->start - draft->text, at = place->end - draft->text;

	add_line(draft, line_end(place->end), line);
	do {
		while (at > 0 && draft->text[at - 1] != '\n')
			at--;
		splice_text(draft, draft->text + at, 0, OFF);
	} while (at-- > first);
}

static int set(struct draft *draft, const struct table *table, const char *key, const char *value)
{
	scoped_string name = text_printf("%s.%s", table->name, key);
	scoped_string line = text_printf("%s = %s", key, value);
	struct toml_place setting = toml_locate(draft->text, name);
	struct toml_place header = toml_locate(draft->text, table->name);

	if (setting.value && !setting.is_inline) {
		replace_setting(draft, &setting, value);
	} else if (setting.is_inline || header.is_inline || header.value) {
		return fail(draft->err, -EINVAL, "give the table %s a header of its own",
			    table->header);
	} else if (header.start) {
		add_line(draft, line_end(header.end), line);
	} else {
		add_last_line(draft, table->header);
		add_last_line(draft, line);
	}
	return 0;
}

/* The strings of a setting, as a new array. */
static struct json_object *get_all(const struct draft *draft, const char *table, const char *key)
{
	scoped_string name = text_printf("%s.%s", table, key);
	struct json_object *values = NULL;

	toml_parse(draft->text, name, &values, NULL);
	return values ?: new_array();
}

static char *get(const struct draft *draft, const char *table, const char *key,
		 const char *otherwise)
{
	scoped_json values = get_all(draft, table, key);
	const char *text = json_text(json_object_array_get_idx(values, 0));

	return text_printf("%s", text && *text ? text : otherwise);
}

/* JSON's strings and lists of them are TOML's too. */
static const char *as_toml(struct json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

static bool has_settings(const char *text)
{
	for (; *(text += strspn(text, BLANKS)); text = line_end(text))
		if (*text != '#')
			return true;
	return false;
}

static int find_runtime(struct draft *draft, struct table *runtime, struct table *options)
{
	struct toml_place place = toml_locate(draft->text, "version");
	long version = place.value && !place.is_inline ? strtol(place.value, NULL, 10) : 1;
	const char *plugin =
		version > 2 ? "io.containerd.cri.v1.runtime" : "io.containerd.grpc.v1.cri";
	scoped_string table = text_printf("plugins.%s.containerd", plugin);
	scoped_string name = get(draft, table, "default_runtime_name", "runc");

	if (!has_settings(draft->text))
		add_last_line(draft, "version = 2");
	else if (version < 2)
		return fail(draft->err, -EINVAL, "it needs 'version = 2' or later");
	/* Kubernetes takes a DNS label for a runtime's name. */
	if (strlen(name) > 63 || name[strspn(name, TOML_BARE_KEY)])
		return fail(draft->err, -EINVAL, "default_runtime_name is no plain name");
	snprintf(runtime->name, sizeof(runtime->name), "%s.runtimes.%s", table, name);
	snprintf(options->name, sizeof(options->name), "%s.runtimes.%s.options", table, name);
	snprintf(runtime->header, sizeof(runtime->header),
		 "[plugins.\"%s\".containerd.runtimes.%s]", plugin, name);
	snprintf(options->header, sizeof(options->header),
		 "[plugins.\"%s\".containerd.runtimes.%s.options]", plugin, name);
	return 0;
}

static int wrap(struct draft *draft, const struct table *runtime, const struct table *options,
		const char *wrapper, const char *real)
{
	scoped_json patterns = get_all(draft, runtime->name, "pod_annotations");
	scoped_string type = get(draft, runtime->name, "runtime_type", "");
	scoped_json path = json_object_new_string(wrapper);
	int r = 0;

	if ((*type && strcmp(type, SHIM) != 0) || !is_listed("crun runc", basename(real)))
		return fail(
			draft->err, -EINVAL,
			"its default runtime is '%.80s', and only runc and crun can be accelerated",
			*type && strcmp(type, SHIM) != 0 ? type : real);
	/* To name a runtime's table at all is to lose its defaults. */
	if (!*type)
		r = set(draft, runtime, "runtime_type", "\"" SHIM "\"");
	array_add_string(patterns, ANNOTATION "*");
	r = r ?: set(draft, runtime, "pod_annotations", as_toml(patterns));
	return r ?: set(draft, options, "BinaryName", as_toml(path));
}

int containerd_file_wrap(const char *text, const char *wrapper, char **ret, char **real,
			 struct b4ns_error *err)
{
	struct draft draft = { text_printf("%s", text), strstr(text, "\r\n") ? "\r\n" : "\n", err };
	scoped_string reverted = NULL;
	scoped_json unused = NULL;
	struct table runtime, options;
	int r = toml_parse(text, "", &unused, err) ?: find_runtime(&draft, &runtime, &options);

	*real = r < 0 ? NULL : get(&draft, options.name, "BinaryName", "runc");
	r = r ?: wrap(&draft, &runtime, &options, wrapper, *real);
	*ret = draft.text;
	if (r < 0)
		return r;
	/* Nothing is written that cannot be taken back. */
	reverted = containerd_file_revert(draft.text);
	if (strcmp(reverted, text) != 0 || toml_parse(draft.text, "", &unused, NULL) < 0)
		return fail(err, -EINVAL,
			    "it cannot be edited safely: put each setting on a line of its own");
	return 0;
}
