/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <signal.h>

#include "commands.h"
#include "wrap.h"

static const struct role {
	const char *name;
	int (*run)(const struct wrapped *wrapped);
} roles[] = {
	{ "runtime", wrap_runtime },
	{ "pasta", wrap_pasta },
	{ "rootlessport", wrap_rootlessport },
	{ "docker-proxy", wrap_docker_proxy },
};

void become(char **argv)
{
	execvp(argv[0], argv);
	log_error("%s: %s; if it has moved, run 'b4ns setup' again", argv[0], strerror(errno));
	_exit(127);
}

int command_wrap(int argc, char **argv)
{
	struct wrapped wrapped;

	if (argc < 4)
		return usage_error("this is for engines to run; see 'b4ns setup --help'");
	wrapped = (struct wrapped){ !strcmp(argv[2], "all"), argv + 3, argc - 3 };
	log_setup("bypass4netns", LOG_INFO);
	openlog("b4ns", 0, LOG_USER);
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!strcmp(argv[1], roles[i].name))
			return roles[i].run(&wrapped);
	become(wrapped.argv);
}
