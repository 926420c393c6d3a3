/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine.h"

#include <stdio.h>
#include <sys/stat.h>

#include "child.h"
#include "files.h"
#include "find.h"

const struct engine *const engines[] = { &engine_podman, &engine_docker, &engine_nerdctl,
					 &engine_containerd, NULL };

int setup_init(struct setup *setup, const struct engine *engine, struct b4ns_error *err)
{
	const char *home = find_home();

	if (!home)
		return fail(err, -ENOENT, "HOME is not set");
	*setup = (struct setup){
		.engine = engine,
		.scripts = text_printf("%s/.local/lib/bypass4netns/%s", home, engine->name),
		.config = find_config_home(),
	};
	return 0;
}

void setup_clear(struct setup *setup)
{
	free(setup->scripts);
	free(setup->config);
}

int setup_write(const struct setup *setup, const char *path, const char *text, mode_t mode,
		struct b4ns_error *err)
{
	scoped_string target = realpath(path, NULL);
	scoped_string old = NULL;
	struct stat status;
	int r;

	if (file_read(path, &old, NULL) == 0 && !strcmp(old, text))
		return 0;
	if (setup->checking)
		return fail(err, -ESTALE, "%s is out of date; run 'b4ns setup %s%s' again", path,
			    setup->engine->name, setup->all ? " --all" : "");
	if (stat(path, &status) == 0)
		mode = status.st_mode & 0777;
	r = file_replace(target ?: path, text, mode, err);
	if (r == 0)
		printf("Wrote %s\n", path);
	return r;
}

int setup_remove(const struct setup *setup, const char *path, struct b4ns_error *err)
{
	scoped_string folder = text_printf("%s", path);

	if (access(path, F_OK) < 0 || setup->checking)
		return 0;
	if (unlink(path) < 0)
		return fail(err, -errno, "cannot remove %s: %s", path, strerror(errno));
	printf("Removed %s\n", path);
	do
		*strrchr(folder, '/') = '\0';
	while (strcmp(folder, find_home()) != 0 && rmdir(folder) == 0);
	return 0;
}

char *setup_unit_text(const char *text)
{
	scoped_string literal = text_escape(text, "%", "%");

	return text_escape(literal, "\"\\", "\\");
}

int setup_service(const struct setup *setup, const char *service, const char *assignment,
		  struct b4ns_error *err)
{
	scoped_string path = text_printf("%s/systemd/user/%s.service.d/" SERVICE_DROP_IN,
					 setup->config, service);
	scoped_string text = text_printf("# From 'b4ns setup %s'.\n"
					 "[Unit]\n"
					 "Wants=b4ns-supervisor.socket\n"
					 "After=b4ns-supervisor.socket\n"
					 "[Service]\n"
					 "Environment=\"%s\"\n",
					 setup->engine->name, assignment ?: "");
	int r = assignment ? setup_write(setup, path, text, 0644, err)
			   : setup_remove(setup, path, err);

	if (r == 0 && !setup->checking)
		free(child_output((const char *[]){ "systemctl", "--user", "daemon-reload", NULL },
				  NULL));
	return r;
}
