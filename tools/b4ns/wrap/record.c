/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "record.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/proc.h"
#include "files.h"
#include "paths.h"

/* Two engines may hand out the same address, or the same id. */
char *record_folder(void)
{
	char state[PATH_MAX], *folder;

	if (path_state_dir(state, NULL) < 0)
		return NULL;
	folder = text_printf("%s/engine-%ju", state, (uintmax_t)proc_inode("self/ns/user"));
	mkdir(folder, 0700);
	return folder;
}

static char *record_path(const char *id)
{
	scoped_string folder = record_folder();

	return folder ? text_printf("%s/%s.json", folder, id) : NULL;
}

static struct json_object *load(const char *path)
{
	scoped_json record = NULL;

	if (!path || json_read_file(path, &record, NULL) < 0 || !json_member_string(record, "id"))
		return NULL;
	return json_object_get(record);
}

struct json_object *record_load(const char *id)
{
	scoped_string path = record_path(id);

	return load(path);
}

int record_save(struct json_object *record, struct b4ns_error *err)
{
	scoped_string path = record_path(json_member_string(record, "id"));

	if (!path)
		return fail(err, -ENOENT, "there is no runtime directory");
	return file_replace(path, document_format(record), 0600, err);
}

void record_remove(const char *id)
{
	scoped_string path = record_path(id);

	if (path)
		unlink(path);
}

struct json_object *records_load(bool everywhere)
{
	struct json_object *records = new_array();
	scoped_string pattern = NULL;
	char state[PATH_MAX];
	glob_t found;

	if (path_state_dir(state, NULL) < 0)
		return records;
	pattern = everywhere ? text_printf("%s/engine-*/*.json", state) : record_path("*");
	if (!pattern || glob(pattern, 0, NULL, &found) != 0)
		return records;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct json_object *record = load(found.gl_pathv[i]);

		if (record)
			array_add(records, record);
	}
	globfree(&found);
	return records;
}

const char *record_title(struct json_object *record)
{
	return json_member_string(record, "name") ?: json_member_string(record, "id");
}

static pid_t first_process(struct json_object *record)
{
	return (pid_t)json_member_number(record, "pid")
		       ?: (pid_t)file_read_number(json_member_string(record, "pid_file") ?: "", 0);
}

void record_note_pid(struct json_object *record)
{
	member_set_number(record, "pid", first_process(record));
}

bool record_is_alive(struct json_object *record)
{
	pid_t pid = first_process(record);

	return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM);
}

/* The path may be that of a process which has gone, so the container's own comes first. */
int record_open_netns(struct json_object *record)
{
	int netns = proc_open("%d/ns/net", first_process(record));

	if (netns >= 0)
		return netns;
	return checked(open(json_member_string(record, "netns") ?: "", O_RDONLY | O_CLOEXEC));
}

struct client_container record_describe(struct json_object *record, int netns)
{
	return (struct client_container){
		.id = json_member_string(record, "id"),
		.name = json_member_string(record, "name"),
		.annotations = member(record, "annotations"),
		.pid = first_process(record),
		.netns = MAX(netns, -1),
	};
}
