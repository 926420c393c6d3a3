/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * nerdctl has no setting for its runtime.  By default containerd and BuildKit run whichever "runc"
 * is first on their PATH, so their services get a PATH that starts with our folder.
 */

#include <glob.h>

#include "child.h"
#include "engine.h"
#include "files.h"
#include "find.h"
#include "unit.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char *const services[] = { "containerd", "buildkit" };

/* Each PATH here is in the form of unit.h.  This one is for services that set none. */
static char *find_managers_path(void)
{
	scoped_string list = child_output(
		(const char *[]){ "systemctl", "--user", "show-environment", NULL }, NULL);
	scoped_string lines = text_printf("\n%s", list ?: "");
	const char *line = strstr(lines, "\nPATH=");
	scoped_string rest = text_escape(line ? line + strlen("\nPATH=") : USUAL_PATH, "%", "%");
	/* One with special characters is shown as $'...', with the escapes of a unit. */
	const char *value = rest + (rest[0] == '$');

	return unit_next_word(&value);
}

static bool read_path(const char *file, char **path)
{
	scoped_string text = NULL;

	if (file_read(file, &text, NULL) < 0)
		return false;
	unit_read_path(text, path);
	return true;
}

/* Those whose names come after ours have the last word anyway. */
static void read_drop_ins(const struct setup *setup, const char *service, char **path)
{
	scoped_string config = text_escape(setup->config, "*?[\\", "\\");
	scoped_string pattern = text_printf("%s/systemd/user/%s.service.d/*.conf", config, service);
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (strcmp(basename(found.gl_pathv[i]), SERVICE_DROP_IN) < 0)
			read_path(found.gl_pathv[i], path);
	globfree(&found);
}

/* systemd cannot add to a variable, and shows a service's only as our drop-in has left it. */
static char *find_path_of(const struct setup *setup, const char *service)
{
	scoped_string data = text_printf("%s/.local/share", find_home());
	const char *const roots[] = {
		setup->config,	    "/etc",	  getenv("XDG_DATA_HOME") ?: data,
		"/usr/local/share", "/usr/share", "/usr/local/lib",
		"/usr/lib"
	};
	char *path = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		scoped_string unit = text_printf("%s/systemd/user/%s.service", roots[i], service);

		if (read_path(unit, &path))
			break;
	}
	read_drop_ins(setup, service, &path);
	return path ?: find_managers_path();
}

static char *find_runc_of(const struct setup *setup, const char *service)
{
	scoped_string path = find_path_of(setup, service);
	char *real = NULL;

	for (char *rest = path, *folder; !real && (folder = strsep(&rest, ":"));) {
		scoped_string expanded = !strncmp(folder, "%h", 2)
						 ? text_printf("%s%s", find_home(), folder + 2)
						 : text_printf("%s", folder);

		real = find_program_in(expanded, "runc");
	}
	return real ?: find_program("runc");
}

static int apply(const struct setup *setup, struct b4ns_error *err)
{
	scoped_string real = find_runc_of(setup, services[0]);
	scoped_string ours = setup_unit_text(setup->scripts);
	int r;

	if (!real || strstr(real, setup->scripts))
		return fail(err, -ENOENT, "runc is not installed");
	r = setup_script(setup, "runc", "runtime", real, err);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(services); i++) {
		scoped_string path = find_path_of(setup, services[i]);
		scoped_string assignment = text_printf("PATH=%s:%s", ours, path);

		r = setup_service(setup, services[i], assignment, err);
	}
	return r;
}

static int undo(const struct setup *setup, struct b4ns_error *err)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(services); i++)
		r = setup_service(setup, services[i], NULL, err);
	return r;
}

const struct engine engine_nerdctl = {
	.name = "nerdctl",
	.apply = apply,
	.undo = undo,
	.processes = "",
	.restart =
		"restart containerd, which stops its containers: systemctl --user restart containerd",
	.client = "nerdctl",
};
