/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "find.h"

#include <err.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "files.h"

bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *find_program_in(const char *dirs, const char *name)
{
	for (size_t length; (length = next_word(&dirs, ":")); dirs += length) {
		char *path = text_printf("%.*s/%s", (int)length, dirs, name);

		if (is_program(path))
			return path;
		free(path);
	}
	return NULL;
}

char *find_program(const char *name)
{
	return find_program_in(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin", name);
}

const char *find_home(void)
{
	const char *home = getenv("HOME");
	const struct passwd *user;

	if (home && home[0] == '/')
		return home;
	user = getpwuid(geteuid());
	return user ? user->pw_dir : NULL;
}

char *find_config_home(void)
{
	const char *config = getenv("XDG_CONFIG_HOME");

	if (config && config[0] == '/')
		return text_printf("%s", config);
	return find_home() ? text_printf("%s/.config", find_home()) : NULL;
}

char *find_sibling(const char *name)
{
	scoped_string self = realpath("/proc/self/exe", NULL);

	if (!self)
		err(EXIT_FAILURE, "/proc/self/exe");
	return text_printf("%.*s%s", (int)(basename(self) - self), self, name ?: basename(self));
}
