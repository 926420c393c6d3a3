/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "paths.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Podman's hooks run as root of the user's namespace, with no environment. */
static unsigned long outer_uid(void)
{
	FILE *map = fopen("/proc/self/uid_map", "re");
	unsigned long uid = geteuid();
	char line[64];

	while (map && fgets(line, sizeof(line), map)) {
		char *rest;
		unsigned long inside = strtoul(line, &rest, 10);
		unsigned long outside = strtoul(rest, &rest, 10);

		if (uid >= inside && uid - inside < strtoul(rest, NULL, 10)) {
			uid = outside + (uid - inside);
			break;
		}
	}
	if (map)
		fclose(map);
	return uid;
}

static int make_private_dir(const char *path, struct b4ns_error *err)
{
	struct stat status;

	if ((mkdir(path, 0700) < 0 && errno != EEXIST) || lstat(path, &status) < 0)
		return fail(err, -errno, "cannot create %s: %s", path, strerror(errno));
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 022))
		return fail(err, -EPERM, "%s is not a directory that only this user can write to",
			    path);
	return 0;
}

int path_runtime_dir(char ret[PATH_MAX], struct b4ns_error *err)
{
	const char *dir = getenv("XDG_RUNTIME_DIR");
	unsigned long uid;

	/* Where there is none, podman makes one up for its helpers, which the user's shell lacks. */
	if (dir && dir[0] == '/' && !strstr(dir, "/podman-run-") && !strstr(dir, "/storage-run-")) {
		if (snprintf(ret, PATH_MAX, "%s", dir) >= PATH_MAX / 2)
			return fail(err, -ENAMETOOLONG, "XDG_RUNTIME_DIR is too long");
		return 0;
	}
	uid = outer_uid();
	snprintf(ret, PATH_MAX, "/run/user/%lu", uid);
	if (access(ret, W_OK | X_OK) == 0)
		return 0;
	snprintf(ret, PATH_MAX, "/tmp/b4ns-%lu", uid);
	return make_private_dir(ret, err);
}

int path_in_runtime_dir(const char *name, char ret[PATH_MAX], struct b4ns_error *err)
{
	int r = path_runtime_dir(ret, err);

	if (r == 0)
		snprintf(ret + strlen(ret), PATH_MAX / 2, "/%s", name);
	return r;
}

bool has_user_manager(void)
{
	char path[PATH_MAX];

	return path_in_runtime_dir("systemd/private", path, NULL) == 0 && access(path, F_OK) == 0;
}

int path_default_listener(char ret[PATH_MAX], struct b4ns_error *err)
{
	return path_in_runtime_dir(DEFAULT_LISTENER_NAME, ret, err);
}

int path_state_dir(char ret[PATH_MAX], struct b4ns_error *err)
{
	int r = path_in_runtime_dir("b4ns", ret, err);

	return r < 0 ? r : make_private_dir(ret, err);
}

int path_in_state_dir(const char *name, char ret[PATH_MAX], struct b4ns_error *err)
{
	int r = path_state_dir(ret, err);

	if (r == 0)
		snprintf(ret + strlen(ret), PATH_MAX / 4, "/%s", name);
	return r;
}

int state_dir_foreach(const char *suffix, int (*fn)(void *userdata, const char *path),
		      void *userdata, struct b4ns_error *err)
{
	struct dirent **entries;
	char path[PATH_MAX];
	int r = path_state_dir(path, err), count;
	size_t length;

	if (r < 0)
		return r;
	count = scandir(path, &entries, NULL, alphasort);
	if (count < 0)
		return fail(err, -EIO, "cannot list %s: %s", path, strerror(errno));
	length = strlen(path);
	for (int i = 0; i < count; i++) {
		snprintf(path + length, PATH_MAX / 4, "/%s", entries[i]->d_name);
		if (r >= 0 && !strcmp(strrchr(entries[i]->d_name, '.') ?: "", suffix))
			r = fn(userdata, path);
		free(entries[i]);
	}
	free(entries);
	return MIN(r, 0);
}
