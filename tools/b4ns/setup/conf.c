/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "conf.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "files.h"
#include "find.h"

#define ROOTLESS_CONF "/etc/containers/containers.rootless.conf"

struct lookup {
	const char *name;
	const char *skipped;
	struct json_object **values;
	struct b4ns_error *err;
};

static int read_conf(const struct lookup *lookup, const char *path)
{
	scoped_string text = NULL;
	int r;

	if (!path || !*path || (lookup->skipped && !strcmp(path, lookup->skipped)))
		return 0;
	r = file_read(path, &text, lookup->err);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	r = toml_parse(text, lookup->name, lookup->values, lookup->err);
	return r < 0 ? fail(lookup->err, r, "%s: %s", path, lookup->err->message) : 0;
}

static int is_drop_in(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return suffix && !strcmp(suffix, ".conf") && entry->d_type != DT_DIR;
}

static int read_drop_ins(const struct lookup *lookup, const char *dir)
{
	struct dirent **entries = NULL;
	int count = scandir(dir, &entries, is_drop_in, alphasort);
	int r = 0;

	for (int i = 0; i < count; i++) {
		scoped_string path = text_printf("%s/%s", dir, entries[i]->d_name);

		r = r ?: read_conf(lookup, path);
		free(entries[i]);
	}
	free(entries);
	return r;
}

static int read_with_drop_ins(const struct lookup *lookup, const char *path)
{
	scoped_string dir = text_printf("%s.d", path);

	return read_conf(lookup, path) ?: read_drop_ins(lookup, dir);
}

static int read_usual_files(const struct lookup *lookup)
{
	scoped_string per_user = text_printf(ROOTLESS_CONF ".d/%u", geteuid());
	scoped_string config = find_config_home();
	int r = read_conf(lookup, "/usr/share/containers/containers.conf");

	r = r ?: read_with_drop_ins(lookup, "/etc/containers/containers.conf");
	r = r ?: read_with_drop_ins(lookup, ROOTLESS_CONF);
	r = r ?: read_drop_ins(lookup, per_user);
	if (r == 0 && config) {
		scoped_string path = text_printf("%s/containers/containers.conf", config);

		r = read_with_drop_ins(lookup, path);
	}
	return r;
}

int conf_lookup(const char *name, const char *skipped, struct json_object **values,
		struct b4ns_error *err)
{
	const struct lookup lookup = { name, skipped, values, err };
	const char *only = getenv("CONTAINERS_CONF");
	int r = only && *only ? read_conf(&lookup, only) : read_usual_files(&lookup);

	return r ?: read_conf(&lookup, getenv("CONTAINERS_CONF_OVERRIDE"));
}
