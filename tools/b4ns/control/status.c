/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <getopt.h>
#include <stdio.h>

#include "client.h"
#include "commands.h"

static const char help[] =
	"Usage: b4ns status [--json] [--watch] [CONTAINER]\n"
	"Show each container's published ports, and the paths that its connections took.\n"
	"\n"
	"      --json   print one JSON object; with --watch, one a line\n"
	"  -w, --watch  repeat every second\n"
	"\n"
	"Example:\n"
	"  b4ns status --json | jq '.containers[].connections'\n";

static void print_ports(struct json_object *owner)
{
	array_foreach(port, json_object_object_get(owner, "ports")) {
		char spec[PORT_SPEC_MAX];

		port_format(port, spec);
		printf("  port %s%s\n", spec, number_at(port, "exported") ? " (exported)" : "");
	}
}

static void print_container(struct json_object *container)
{
	char name[SHORT_NAME_MAX];

	short_name(text_at(container, "id"), name);
	printf("container %s (supervisor %lld)\n", name, number_at(container, "supervisor"));
	print_ports(container);
	if (!element_at(container, "connections", 0))
		puts("  no connections yet");
	array_foreach(row, json_object_object_get(container, "connections")) {
		printf("  %-14s %10lld", text_at(row, "path"), number_at(row, "count"));
		if (*text_at(row, "reason"))
			printf("  %s: %s", text_at(row, "reason"), text_at(row, "description"));
		putchar('\n');
	}
}

static void print_survey(struct json_object *survey)
{
	array_foreach(member, json_object_object_get(survey, "containers"))
		print_container(member);
	array_foreach(member, json_object_object_get(survey, "supervisors")) {
		if (!element_at(member, "ports", 0))
			continue;
		printf("waiting for a container to listen (supervisor %lld)\n",
		       number_at(member, "pid"));
		print_ports(member);
	}
	if (!element_at(survey, "containers", 0))
		puts(element_at(survey, "supervisors", 0)
			     ? "no containers"
			     : "no containers: no supervisor of this user is running");
}

static int show(const char *name, bool json, bool watch)
{
	int style = JSON_C_TO_STRING_NOSLASHESCAPE | (watch ? 0 : JSON_C_TO_STRING_PRETTY);
	scoped_json survey = NULL;
	struct json_object *container = NULL;
	struct b4ns_error err;
	int silent = control_survey(&survey, &err);

	if (silent < 0 || (name && !(container = survey_find(survey, name, &err)))) {
		log_error("%s", err.message);
		return -1;
	}
	if (watch && !json)
		fputs(isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "\n", stdout);
	if (json)
		puts(json_object_to_json_string_ext(container ? container : survey, style));
	else if (container)
		print_container(container);
	else
		print_survey(survey);
	return silent;
}

int command_status(int argc, char **argv)
{
	static const struct option table[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "watch", no_argument, NULL, 'w' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL },
	};
	bool json = false;
	bool watch = false;
	int option;
	int r;

	while ((option = getopt_long(argc, argv, "wh", table, NULL)) != -1) {
		if (option == 'h')
			fputs(help, stdout);
		if (option == 'h' || option == '?')
			return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
		json |= option == 'j';
		watch |= option == 'w';
	}
	if (argc - optind > 1) {
		log_error("unexpected argument '%s'", argv[optind + 1]);
		return EXIT_USAGE;
	}
	while ((r = show(argv[optind], json, watch)) >= 0 && watch && fflush(stdout) == 0)
		sleep(1);
	return r ? EXIT_FAILURE : EXIT_SUCCESS;
}
