/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trail.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/proc.h"
#include "paths.h"

#define SUFFIX ".container"

/* With its id, this tells a process from a later one.  0 if it has ended. */
static long long start_time(pid_t pid)
{
	char text[1024];
	const char *field =
		proc_read(text, sizeof(text), "%d/stat", pid) > 0 ? strrchr(text, ')') : NULL;

	/* The 22nd field.  The second is a name, which may hold anything. */
	for (int i = 2; field && i < 22; i++)
		field = strchr(field + 1, ' ');
	/* A zombie has left its namespaces. */
	return field && (proc_inode("%d/ns/net", pid) || errno != ENOENT) ? strtoll(field, NULL, 10)
									  : 0;
}

static int path_of(pid_t pid, char ret[PATH_MAX])
{
	char name[32];

	snprintf(name, sizeof(name), "%d" SUFFIX, pid);
	return path_in_state_dir(name, ret, NULL);
}

void trail_leave(pid_t pid, const char *id, const char *name)
{
	scoped_json file = json_object_new_object();
	char path[PATH_MAX];
	scoped_fd fd = -1;

	if (!id || path_of(pid, path) < 0 || !json_set_string(file, "id", id) ||
	    !json_set_string(file, "name", name) || !json_set_number(file, "pid", pid) ||
	    !json_set_number(file, "started", start_time(pid)))
		return;
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0)
		json_object_to_fd(fd, file, JSON_C_TO_STRING_PLAIN);
}

void trail_remove(pid_t pid)
{
	char path[PATH_MAX];

	if (path_of(pid, path) == 0)
		unlink(path);
}

static int add_if_running(void *list, const char *path)
{
	long long started = start_time((pid_t)strtol(basename(path), NULL, 10));
	scoped_json file = NULL;

	/* One that cannot be parsed is being written. */
	if (started && json_read_file(path, &file, NULL) < 0)
		return 0;
	if (!started || json_member_number(file, "started") != started) {
		unlink(path);
		return 0;
	}
	json_object_object_del(file, "started");
	return json_push(list, json_object_get(file)) ? 0 : -ENOMEM;
}

struct json_object *trail_list(void)
{
	scoped_json list = json_object_new_array();

	return state_dir_foreach(SUFFIX, add_if_running, list, NULL) < 0 ? NULL
									 : json_object_get(list);
}
