/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <bypass4netns.h>

#include "commands.h"

struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary; /* NULL for one that only other programs call */
};

static const struct command commands[] = {
	/* Running containers */
	{ "check", command_check, "try what this machine allows" },
	{ "run", command_run, "run a command in an accelerated network namespace" },
	{ "setup", command_setup, "accelerate podman, Docker, nerdctl or containerd" },
	{ "wrap", command_wrap, NULL },
	{ "hook", command_hook, NULL },
	{ "profile", command_profile, "print a seccomp profile for podman, Docker, crun or runc" },

	/* Looking at them and changing them */
	{ "status", command_status, "show whether each container is accelerated, and its ports" },
	{ "connections", command_connections, "list containers' open connections" },
	{ "debug", command_debug, "follow one container's debug log" },
	{ "publish", command_publish, "change a running container's ports" },

	/* Many hosts, and analysis */
	{ "service", command_service, "edit the virtual addresses that all nodes share" },
	{ "trace", command_trace, "show what a program does with its sockets" },

	{ NULL },
};

static void print_help(void)
{
	puts("Usage: b4ns COMMAND [OPTION]...\n"
	     "Give rootless containers the host's network speed.\n"
	     "\n"
	     "Commands:");
	for (const struct command *command = commands; command->name; command++)
		if (command->summary)
			printf("  %-12s %s\n", command->name, command->summary);
	puts("\n"
	     "Examples:\n"
	     "  b4ns check\n"
	     "  b4ns run -p 8080:80 -- busybox httpd -f\n"
	     "  b4ns setup podman --all\n"
	     "  podman run -p 8080:80 IMAGE\n"
	     "  b4ns status\n"
	     "\n"
	     "See 'b4ns COMMAND --help', 'b4ns --version' and b4ns(1).");
}

static int run_command(int argc, char **argv)
{
	static char title[32];

	for (const struct command *command = commands; command->name; command++) {
		if (strcmp(command->name, argv[0]) != 0)
			continue;
		snprintf(title, sizeof(title), "b4ns %s", command->name);
		argv[0] = program_invocation_short_name = title;
		return command->run(argc, argv);
	}
	warnx("unknown %s '%s'; see 'b4ns --help'", argv[0][0] == '-' ? "option" : "command",
	      argv[0]);
	return 2;
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	if (argc < 2) {
		warnx("no command given; see 'b4ns --help'");
		return 2;
	}
	if (argc == 3 && !strcmp(argv[1], "help"))
		status = run_command(2, (char *[]){ argv[2], "--help", NULL });
	else if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		print_help();
	else if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
		printf("b4ns %s\n", b4ns_version());
	else
		status = run_command(argc - 1, argv + 1);

	/* A profile that was cut short by a full disk must not pass for a whole one. */
	if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_SUCCESS) {
		warn("cannot write to standard output");
		return EXIT_FAILURE;
	}
	return status;
}
