/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * One drop-in of our own points podman at the scripts, so the user's files are never edited.  Podman
 * takes the first path that exists from each list, and cannot be told to put one in front.  So the
 * drop-in repeats the lists that are in use without it.
 */

#include <stdio.h>

#include "conf.h"
#include "engine.h"
#include "files.h"
#include "find.h"

/* Of the files that have a setting, the last in alphabetical order wins. */
#define DROP_IN "%s/containers/containers.conf.d/zz-bypass4netns.conf"
#define HELPERS "engine.helper_binaries_dir"

/* Podman's built-in lists. */
#define RUNTIME_FOLDERS \
	"/usr/bin /usr/sbin /usr/local/bin /usr/local/sbin /sbin /bin /run/current-system/sw/bin"
#define HELPER_FOLDERS \
	"/usr/local/libexec/podman /usr/local/lib/podman /usr/libexec/podman /usr/lib/podman"

/* Podman knows what a runtime can do by its name, so the wrapper goes by these. */
static const char *const runtimes[] = { "crun", "runc" };

struct plan {
	const struct setup *setup;
	char *drop_in;
	struct json_object *settings; /* {"TABLE.KEY": [PATH, ...]} */
};

/* The setting @key as it is without us.  By default it is each of @folders, and @suffix. */
static int find_list(const struct plan *plan, const char *key, const char *folders,
		     const char *suffix, struct json_object **ret, struct b4ns_error *err)
{
	*ret = new_array();
	for (size_t length; (length = next_word(&folders, " ")); folders += length) {
		scoped_string path = text_printf("%.*s%s", (int)length, folders, suffix);

		array_add_string(*ret, path);
	}
	return conf_lookup(key, plan->drop_in, ret, err);
}

/* The first of @list, with @suffix, that is somebody else's program; as a new string, or NULL. */
static char *find_real(const struct plan *plan, struct json_object *list, const char *suffix)
{
	array_foreach(entry, list) {
		char *path = text_printf("%s%s", json_object_get_string(entry), suffix);

		if (is_program(path) && !strstr(path, plan->setup->scripts))
			return path;
		free(path);
	}
	return NULL;
}

static void put_in_front(struct plan *plan, const char *key, const char *ours,
			 struct json_object *others)
{
	struct json_object *list = ensure_array(plan->settings, key);

	array_add_string(list, ours);
	array_remove(others, ours);
	array_foreach(entry, others)
		array_add(list, json_object_get(entry));
}

static int wrap_runtime(struct plan *plan, const char *name, struct b4ns_error *err)
{
	scoped_string key = text_printf("engine.runtimes.%s", name);
	scoped_string suffix = text_printf("/%s", name);
	scoped_string script = setup_script_path(plan->setup, name);
	scoped_string real = NULL;
	scoped_json list = NULL;
	int r = find_list(plan, key, RUNTIME_FOLDERS, suffix, &list, err);

	if (r < 0)
		return r;
	real = find_real(plan, list, "") ?: find_program(name);
	if (!real)
		return setup_remove(plan->setup, script, err);
	put_in_front(plan, key, script, list);
	return setup_script(plan->setup, name, "runtime", real, err);
}

static int wrap_forwarders(struct plan *plan, struct b4ns_error *err)
{
	scoped_string pasta_script = setup_script_path(plan->setup, "pasta");
	scoped_string rootlessport = NULL;
	scoped_string pasta = NULL;
	scoped_json list = NULL;
	int r = find_list(plan, HELPERS, HELPER_FOLDERS, "", &list, err);

	if (r < 0)
		return r;
	rootlessport = find_real(plan, list, "/rootlessport");
	pasta = find_real(plan, list, "/pasta") ?: find_program("pasta");
	/* This podman was built with another list, and ours would hide its helpers. */
	if (!rootlessport) {
		if (!plan->setup->checking)
			puts("Ports stay with podman's forwarder: rootlessport is not in helper_binaries_dir. Set that in containers.conf, and repeat this command.");
		return 0;
	}
	put_in_front(plan, HELPERS, plan->setup->scripts, list);
	r = setup_script(plan->setup, "rootlessport", "rootlessport", rootlessport, err);
	if (r < 0)
		return r;
	return pasta ? setup_script(plan->setup, "pasta", "pasta", pasta, err)
		     : setup_remove(plan->setup, pasta_script, err);
}

static int check_default_runtime(const struct plan *plan, struct b4ns_error *err)
{
	scoped_json names = NULL;
	int r = conf_lookup("engine.runtime", plan->drop_in, &names, err);

	array_foreach(name, names)
		if (r == 0 && json_object_get_string_len(name) &&
		    !is_listed("crun runc", json_object_get_string(name)))
			r = fail(
				err, -ENOTSUP,
				"podman's runtime is '%s'; in containers.conf, call it \"crun\" or \"runc\", and give its path under [engine.runtimes]",
				json_object_get_string(name));
	return r;
}

static int write_drop_in(const struct plan *plan, struct b4ns_error *err)
{
	scoped_string text = text_printf(
		"# From 'b4ns setup podman'. Run that again if you change these settings elsewhere.\n");

	/* A JSON array of strings is one in TOML too. */
	json_object_object_foreach(plan->settings, key, list) {
		scoped_string done = text;

		text = text_printf("%s%s = %s\n", done, key, document_format(list));
	}
	return setup_write(plan->setup, plan->drop_in, text, 0644, err);
}

static int check_in_force(const struct plan *plan, struct b4ns_error *err)
{
	json_object_object_foreach(plan->settings, key, list) {
		struct json_object *ours = json_object_array_get_idx(list, 0), *first;
		scoped_json in_use = NULL;
		int r = conf_lookup(key, NULL, &in_use, err);

		if (r < 0)
			return r;
		if (!array_get(in_use, 0, &first) || !json_object_equal(first, ours))
			return fail(
				err, -ESTALE,
				"CONTAINERS_CONF or a later file hides ours; put \"%s\" first in %s there",
				json_object_get_string(ours), key);
	}
	return 0;
}

char *podman_old_hook(const struct setup *setup)
{
	return text_printf("%s/containers/bypass4netns.hooks.d/bypass4netns.json", setup->config);
}

static int apply(const struct setup *setup, struct b4ns_error *err)
{
	scoped_string drop_in = text_printf(DROP_IN, setup->config);
	scoped_string hook = podman_old_hook(setup);
	scoped_json settings = new_object();
	struct plan plan = { setup, drop_in, settings };
	int r = check_default_runtime(&plan, err);

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(runtimes); i++)
		r = wrap_runtime(&plan, runtimes[i], err);
	if (r == 0 && !json_object_object_length(settings))
		return fail(err, -ENOENT, "neither crun nor runc is installed");
	r = r ?: wrap_forwarders(&plan, err);
	r = r ?: write_drop_in(&plan, err);
	r = r ?: check_in_force(&plan, err);
	return r ?: setup_remove(setup, hook, err);
}

static int undo(const struct setup *setup, struct b4ns_error *err)
{
	scoped_string drop_in = text_printf(DROP_IN, setup->config);
	scoped_string hook = podman_old_hook(setup);

	return setup_remove(setup, drop_in, err) ?: setup_remove(setup, hook, err);
}

const struct engine engine_podman = {
	.name = "podman",
	.apply = apply,
	.undo = undo,
	.processes = "podman conmon",
	.client = "podman",
};
