/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The scripts that lead an engine to "b4ns wrap": writing, recognising and retiring them. */

#include "engine.h"

#include <glob.h>
#include <stdio.h>

#include "base/proc.h"
#include "files.h"
#include "find.h"

/* In a script, the one line that leads to us starts so. */
#define OUR_LINE "\n[ -x "

/* What stands between double quotes in a shell. */
static char *shell_text(const char *text)
{
	return text_escape(text, "\"$\\`", "\\");
}

char *setup_script_path(const struct setup *setup, const char *name)
{
	return text_printf("%s/%s", setup->scripts, name);
}

int setup_script_choosing(const struct setup *setup, const char *name, const char *role,
			  const char *choice, struct b4ns_error *err)
{
	scoped_string path = setup_script_path(setup, name);
	scoped_string self = find_sibling(NULL);
	scoped_string b4ns = shell_text(self);
	scoped_string text = text_printf(
		"#!/bin/sh\n"
		"# From 'b4ns setup %s'. Without b4ns, it runs the engine's own program.\n"
		"%s" OUR_LINE "\"%s\" ] && exec \"%s\" wrap %s %s \"$@\"\n"
		"exec \"$@\"\n",
		setup->engine->name, choice, b4ns, b4ns, role, setup->all ? "all" : "annotated");
	int r = setup_write(setup, path, text, 0755, err);

	if (r < 0 || access(path, X_OK) == 0)
		return r;
	r = fail(err, -errno, "cannot run %s: %s; is its file system mounted noexec?", path,
		 strerror(errno));
	setup_remove(setup, path, NULL);
	return r;
}

int setup_script(const struct setup *setup, const char *name, const char *role, const char *real,
		 struct b4ns_error *err)
{
	scoped_string program = shell_text(real);
	scoped_string choice = text_printf("set -- \"%s\" \"$@\"", program);

	return setup_script_choosing(setup, name, role, choice, err);
}

static int is_engine_process(void *userdata, int pid)
{
	const struct engine *engine = userdata;
	unsigned long long uid;
	char name[32];

	return proc_read(name, sizeof(name), "%d/comm", pid) > 0 &&
	       is_listed(engine->processes, text_trim(name)) &&
	       proc_status(pid, "Uid:", 10, &uid) && uid == geteuid() &&
	       proc_inode("%d/ns/mnt", pid);
}

static int disarm(const char *path, struct b4ns_error *err)
{
	scoped_string text = NULL;
	char *line, *next;

	if (file_read(path, &text, NULL) < 0 || !(line = strstr(text, OUR_LINE)) ||
	    !(next = strchr(line + 1, '\n')))
		return 0;
	memmove(line, next, strlen(next) + 1);
	return file_replace(path, text, 0755, err);
}

static void list_scripts(const struct setup *setup, glob_t *ret)
{
	scoped_string folder = text_escape(setup->scripts, "*?[\\", "\\");
	scoped_string pattern = text_printf("%s/*", folder);

	*ret = (glob_t){ 0 };
	glob(pattern, 0, NULL, ret);
}

int setup_retire_scripts(const struct setup *setup, struct b4ns_error *err)
{
	bool in_use = proc_for_each_process(is_engine_process, (void *)setup->engine) > 0;
	glob_t found;
	int r = 0;

	list_scripts(setup, &found);
	for (size_t i = 0; r == 0 && i < found.gl_pathc; i++)
		r = in_use ? disarm(found.gl_pathv[i], err)
			   : setup_remove(setup, found.gl_pathv[i], err);
	if (r == 0 && in_use && found.gl_pathc)
		printf("Kept %s, which only runs %s's own programs now: %s is running, and may use it.\n"
		       "Repeat this command later to remove it.\n",
		       setup->scripts, setup->engine->name, setup->engine->name);
	globfree(&found);
	return r;
}

int setup_verify(const struct engine *engine, struct b4ns_error *err)
{
	scoped_setup setup = { 0 };
	bool armed = false;
	glob_t found;
	int r = setup_init(&setup, engine, err);

	if (r < 0)
		return r;
	list_scripts(&setup, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		scoped_string text = NULL;

		if (file_read(found.gl_pathv[i], &text, NULL) == 0 && strstr(text, OUR_LINE)) {
			armed = true;
			setup.all = strstr(text, " all \"$@\"");
		}
	}
	globfree(&found);
	if (!armed)
		return fail(err, -ENOENT, "not set up; run 'b4ns setup %s --all'", engine->name);
	setup.checking = true;
	return engine->apply(&setup, err);
}
