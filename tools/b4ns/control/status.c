/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <getopt.h>
#include <stdio.h>

#include "commands.h"
#include "document.h"
#include "fields.h"
#include "show.h"
#include "survey.h"

static const char help[] =
	"Usage: b4ns status [--json | --prometheus] [--watch] [CONTAINER]\n"
	"Show whether each container is accelerated, its ports, and what to change if it is not.\n"
	"CONTAINER is a name, or the start of an id.\n"
	"\n"
	"      --json        print one JSON object; with --watch, one a line\n"
	"      --prometheus  print metrics in Prometheus's text format\n"
	"  -w, --watch       repeat every second\n"
	"\n"
	"Example:\n"
	"  b4ns status --json | jq '.containers[].connections'\n";

enum form {
	TEXT = 0,
	JSON = 'j',
	METRICS = 'p'
};

/* Leaves in *@survey only the container @name and its supervisor, and returns the container. */
static struct json_object *narrow(struct json_object **survey, const char *name,
				  struct b4ns_error *err)
{
	scoped_json whole = *survey;

	*survey = new_object();
	for (size_t i = 0; survey_lists[i]; i++) {
		struct json_object *container =
			survey_find(whole, survey_lists[i], name, i ? NULL : err);

		if (!container)
			continue;
		array_foreach(supervisor, member(whole, "supervisors"))
			if (json_member_number(supervisor, "pid") ==
			    json_member_number(container, "supervisor"))
				array_add(ensure_array(*survey, "supervisors"),
					  json_object_get(supervisor));
		return array_add(ensure_array(*survey, survey_lists[i]),
				 json_object_get(container));
	}
	return NULL;
}

static int show(const char *name, enum form form, bool watch)
{
	int style = JSON_C_TO_STRING_NOSLASHESCAPE | (watch ? 0 : JSON_C_TO_STRING_PRETTY);
	scoped_json survey = NULL;
	struct json_object *container = NULL;
	struct b4ns_error err;
	int silent = control_survey(&survey, &err);

	if (silent < 0 || (name && !(container = narrow(&survey, name, &err)))) {
		log_error("%s", err.message);
		return -1;
	}
	if (watch && form != JSON)
		fputs(isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "\n", stdout);
	if (form == JSON)
		puts(json_object_to_json_string_ext(container ?: survey, style));
	else if (form == METRICS)
		show_as_metrics(survey);
	else
		show_as_text(survey);
	return silent;
}

int command_status(int argc, char **argv)
{
	static const struct option table[] = {
		{ "json", no_argument, NULL, JSON },
		{ "prometheus", no_argument, NULL, METRICS },
		{ "watch", no_argument, NULL, 'w' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL },
	};
	enum form form = TEXT;
	bool watch = false;
	int option;
	int r;

	while ((option = getopt_long(argc, argv, "wh", table, NULL)) != -1) {
		if (option == 'h')
			fputs(help, stdout);
		if (option == 'h' || option == '?')
			return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
		if (option == 'w')
			watch = true;
		else if (form && (int)form != option)
			return usage_error("--json and --prometheus exclude each other");
		else
			form = option;
	}
	if (argc - optind > 1)
		return usage_error("unexpected argument '%s'", argv[optind + 1]);
	while ((r = show(argv[optind], form, watch)) >= 0 && watch && fflush(stdout) == 0)
		sleep(1);
	return r ? EXIT_FAILURE : EXIT_SUCCESS;
}
