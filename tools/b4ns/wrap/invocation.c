/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "invocation.h"

#include "supervisor.h"

#define ID_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

/* If argv[*@at] is "@name VALUE" or "@name=VALUE", moves *@at to its end and stores the value. */
static bool take_option(int argc, char **argv, int *at, const char *name, const char **ret)
{
	const char *word = argv[*at];
	size_t length = strlen(name);

	if (strncmp(word, name, length) != 0)
		return false;
	if (word[length] == '=')
		*ret = word + length + 1;
	else if (!word[length] && *at + 1 < argc)
		*ret = argv[++*at];
	else
		return false;
	return true;
}

bool invocation_parse(int argc, char **argv, struct invocation *ret)
{
	static const char *const with_value[] = { "--root", "--cgroup-manager", "--log-level",
						  "--criu", "--rootless" };
	const char *log = NULL, *format = "", *other;
	int at = 1;

	for (; at < argc && argv[at][0] == '-'; at++) {
		bool taken = take_option(argc, argv, &at, "--log", &log) ||
			     take_option(argc, argv, &at, "--log-format", &format);

		for (size_t i = 0; !taken && i < ARRAY_SIZE(with_value); i++)
			taken = take_option(argc, argv, &at, with_value[i], &other);
	}
	if (at + 1 >= argc)
		return false;
	*ret = (struct invocation){
		.verb = argv[at],
		.verb_at = at,
		.id = argv[argc - 1],
		.bundle = ".",
		.json_log = strcmp(format, "json") ? NULL : log,
	};
	while (++at < argc - 1)
		if (!take_option(argc, argv, &at, "--bundle", &ret->bundle) &&
		    !take_option(argc, argv, &at, "-b", &ret->bundle))
			take_option(argc, argv, &at, "--pid-file", &ret->pid_file);
	return at == argc - 1 && *ret->id && *ret->id != '-' && strlen(ret->id) <= PORTS_ID_MAX &&
	       !ret->id[strspn(ret->id, ID_CHARACTERS)];
}
