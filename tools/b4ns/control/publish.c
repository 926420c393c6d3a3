/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "client.h"
#include "commands.h"
#include "exchange.h"
#include "fields.h"
#include "survey.h"

static const char help[] =
	"Usage: b4ns publish add [CONTAINER] SPEC...\n"
	"       b4ns publish remove [CONTAINER] SPEC...\n"
	"       b4ns publish list [CONTAINER]\n"
	"Change the published ports of a running container.\n"
	"\n"
	"SPEC is [IP:]HOST[-HOST]:CTR[-CTR][/tcp|/udp].  CONTAINER is a name or the start of an id,\n"
	"and may be left out while there is only one.  'add' prints the container's ports.\n"
	"\n"
	"Examples:\n"
	"  b4ns publish add 8080:80\n"
	"  b4ns publish add web 127.0.0.1::443\n"
	"  b4ns publish remove 8080:80\n";

static void list_ports(struct json_object *owner)
{
	array_foreach(port, member(owner, "ports"))
		printf("%-12s %s\n", title_of(owner).text, port_format(port).text);
}

static int list(struct json_object *survey, const char *name, struct b4ns_error *err)
{
	if (name) {
		struct json_object *container = survey_find(survey, "containers", name, err);

		list_ports(container);
		return container ? 0 : -ENOENT;
	}
	array_foreach(owner, member(survey, "containers"))
		list_ports(owner);
	array_foreach(owner, member(survey, "supervisors"))
		list_ports(owner);
	return 0;
}

/* The only container, or else the only supervisor. */
static struct json_object *sole_target(struct json_object *survey, struct b4ns_error *err)
{
	const char *kind = element_at(survey, "containers", 0) ? "containers" : "supervisors";

	if (element_at(survey, kind, 1)) {
		error_format(err, "there are several %s: name a container; see 'b4ns status'",
			     kind);
		return NULL;
	}
	error_format(err, "no supervisor of this user is running");
	return element_at(survey, kind, 0);
}

static int send_change(struct json_object *target, const char *command, const char *specs,
		       struct b4ns_error *err)
{
	const char *id = json_member_string(target, "id");
	scoped_json request = exchange_command(command, "spec", specs, "container", id, NULL);
	scoped_json status = NULL;
	struct json_object *container;
	int r;

	r = control_call(text_at(target, "control"), request, -1, &status, err);
	if (r < 0 || strcmp(command, "add") != 0)
		return r;
	container = id ? survey_find(status, "containers", id, NULL) : status;
	list_ports(container);
	return 0;
}

/* A host port has one owner, so there is no need to name it. */
static int remove_anywhere(struct json_object *survey, const char *specs, struct b4ns_error *err)
{
	error_format(err, "no supervisor of this user is running");
	array_foreach(owner, member(survey, "containers"))
		if (send_change(owner, "remove", specs, err) == 0)
			return 0;
	array_foreach(owner, member(survey, "supervisors"))
		if (send_change(owner, "remove", specs, err) == 0)
			return 0;
	return -ENOENT;
}

static int change(struct json_object *survey, const char *command, char **words,
		  struct b4ns_error *err)
{
	const char *name = words[1] && !strpbrk(words[0], ":/") ? *words++ : NULL;
	scoped_string specs = NULL;
	struct json_object *target;

	for (; *words; words++) {
		if (b4ns_publish_check(*words, err) < 0)
			return -EINVAL;
		if (comma_list_append(&specs, *words) < 0)
			return fail(err, -ENOMEM, "out of memory");
	}
	if (!name && !strcmp(command, "remove") && specs && strchr(specs, ':'))
		return remove_anywhere(survey, specs, err);
	target = name ? survey_find(survey, "containers", name, err) : sole_target(survey, err);
	return target ? send_change(target, command, specs, err) : -ENOENT;
}

static bool is_well_formed(const char *command, int words)
{
	if (!strcmp(command, "list"))
		return words <= 1;
	return words >= 1 && (!strcmp(command, "add") || !strcmp(command, "remove"));
}

int command_publish(int argc, char **argv)
{
	static const struct option table[] = { { "help", no_argument, NULL, 'h' }, { NULL } };
	int option = getopt_long(argc, argv, "h", table, NULL);
	scoped_json survey = NULL;
	struct b4ns_error err;
	char *command;
	int silent;
	int r;

	if (option == 'h')
		fputs(help, stdout);
	if (option != -1)
		return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
	command = argv[optind++];
	for (char *c = command; c && *c; c++)
		*c = (char)tolower((unsigned char)*c);
	if (!command || !is_well_formed(command, argc - optind)) {
		log_error("expected 'add [CONTAINER] SPEC', 'remove [CONTAINER] SPEC' or "
			  "'list [CONTAINER]'");
		return EXIT_USAGE;
	}
	r = silent = control_survey(&survey, &err);
	if (r >= 0)
		r = !strcmp(command, "list") ? list(survey, argv[optind], &err)
					     : change(survey, command, argv + optind, &err);
	if (r < 0)
		log_error("%s", err.message);
	return r < 0 || (silent && !strcmp(command, "list")) ? EXIT_FAILURE : EXIT_SUCCESS;
}
