/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <getopt.h>
#include <stdio.h>

#include "commands.h"
#include "engine.h"
#include "paths.h"
#include "wrap/record.h"

static const char help[] =
	"Usage: b4ns setup podman|docker|nerdctl [--all] [--undo]\n"
	"       b4ns setup containerd [--all] [--undo] [--config FILE]\n"
	"Accelerate the containers of your rootless engine, with their ports as they are.\n"
	"It keeps your other settings, and may be repeated.\n"
	"\n"
	"  --all   every container, unless it has the annotation bypass4netns=false\n"
	"          (default: those with bypass4netns=true)\n"
	"  --undo  restore what was there\n"
	"  --config FILE\n"
	"          containerd's settings (default: ~/.config/containerd/config.toml)\n"
	"\n"
	"Examples:\n"
	"  b4ns setup podman --all\n"
	"  podman run -p 8080:80 IMAGE\n"
	"  b4ns setup docker\n"
	"  docker run --annotation bypass4netns=true -p 8080:80 IMAGE\n";

static int apply(const struct setup *setup, struct b4ns_error *err)
{
	const struct engine *engine = setup->engine;
	int r = engine->apply(setup, err);

	if (r < 0)
		return r;
	if (engine->restart)
		printf("Now %s\n", engine->restart);
	if (engine->restart && engine != &engine_containerd && !has_user_manager())
		puts("No systemd runs for you, so do by hand what the drop-in says: start b4ns-supervisor, and set its variable.");
	printf(setup->all
		       ? "New %s containers are accelerated, unless they have the annotation bypass4netns=false.\n"
		       : "New %s containers are accelerated if they have the annotation bypass4netns=true.\n",
	       engine->name);
	return 0;
}

static void name_dependents(const struct engine *engine)
{
	scoped_json records = records_load(true);

	array_foreach(record, records)
		if (member_is(record, "engine", engine->name) && record_is_accelerated(record) &&
		    record_is_alive(record))
			log_warning("container %s needs the supervisor until you restart it",
				    record_title(record));
}

static int undo(const struct setup *setup, struct b4ns_error *err)
{
	const struct engine *engine = setup->engine;
	int r = engine->undo(setup, err) ?: setup_retire_scripts(setup, err);

	fflush(stdout);
	if (r == 0)
		name_dependents(engine);
	return r;
}

static const struct engine *find_engine(const char *name)
{
	const struct engine *const *engine = engines;

	while (*engine && strcasecmp((*engine)->name, name) != 0)
		engine++;
	return *engine;
}

int command_setup(int argc, char **argv)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "undo", no_argument, NULL, 'u' },
		{ "config", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL },
	};
	int (*action)(const struct setup *, struct b4ns_error *) = apply;
	const struct engine *engine;
	scoped_setup setup = { 0 };
	struct b4ns_error err;
	const char *file = NULL;
	bool all = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == '?')
			return EXIT_USAGE;
		if (option == 'h')
			return fputs(help, stdout) < 0;
		all |= option == 'a';
		file = option == 'c' ? optarg : file;
		action = option == 'u' ? undo : action;
	}
	if (optind == argc)
		return usage_error("name the engine, as in: b4ns setup podman --all");
	engine = find_engine(text_trim(argv[optind]));
	if (!engine)
		return usage_error("unknown engine '%s'; see 'b4ns setup --help'", argv[optind]);
	if (optind + 1 < argc)
		return usage_error("unexpected argument '%s'", argv[optind + 1]);
	if (file && engine != &engine_containerd)
		return usage_error("--config is for containerd only");
	if (geteuid() == 0 && action == apply) {
		log_error("this is for rootless %s; run it as the user, not as root", engine->name);
		return EXIT_FAILURE;
	}
	if (setup_init(&setup, engine, &err) < 0)
		return report_failure(&err);
	setup.all = all;
	setup.file = file;
	return action(&setup, &err) < 0 ? report_failure(&err) : EXIT_SUCCESS;
}
