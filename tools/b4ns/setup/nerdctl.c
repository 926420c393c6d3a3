/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * nerdctl has no setting for its runtime.  By default containerd and BuildKit run whichever "runc"
 * is first on their PATH, so their services get a PATH that starts with our folder.
 */

#include "engine.h"
#include "files.h"

#define PATH_SETTING "\nEnvironment=PATH="
#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char *const services[] = { "containerd", "buildkit" };

/* systemd cannot add to a variable.  nerdctl's set-up tool writes this one into each unit. */
static char *find_path_of(const struct setup *setup, const char *service)
{
	scoped_string unit = text_printf("%s/systemd/user/%s.service", setup->config, service);
	scoped_string text = NULL;
	const char *line = file_read(unit, &text, NULL) == 0 ? strstr(text, PATH_SETTING) : NULL;
	const char *path = line ? line + strlen(PATH_SETTING) : USUAL_PATH;

	return text_printf("%.*s", (int)strcspn(path, "\r\n"), path);
}

static int apply(const struct setup *setup, struct b4ns_error *err)
{
	scoped_string daemon_path = find_path_of(setup, services[0]);
	scoped_string real = find_program_in(daemon_path, "runc") ?: find_program("runc");
	int r;

	if (!real || strstr(real, setup->scripts))
		return fail(err, -ENOENT, "runc is not installed");
	r = setup_script(setup, "runc", "runtime", real, err);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(services); i++) {
		scoped_string path = find_path_of(setup, services[i]);
		scoped_string assignment = text_printf("PATH=%s:%s", setup->scripts, path);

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
