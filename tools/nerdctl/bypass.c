/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bypass.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "files.h"
#include "request.h"
#include "unixsock.h"
#include "worker/logs.h"
#include "worker/ports.h"
#include "worker/served.h"

static const char *path_of(const struct served *served, const char *key)
{
	return request_path(json_object_object_get(served->description, "request"), key);
}

static int open_log(struct served *served, struct b4ns_error *err)
{
	const char *path = path_of(served, "logFilePath");
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, 0600)
		      : -1;

	if (path && fd < 0)
		return fail(err, -errno, "cannot open %s: %s", path, strerror(errno));
	logs_copy(served, fd);
	return 0;
}

static void remove_file(const struct served *served, const char *key, mode_t type)
{
	const char *path = path_of(served, key);
	struct stat status;

	if (path && lstat(path, &status) == 0 && (status.st_mode & S_IFMT) == type)
		unlink(path);
}

static void remove_files(const struct served *served)
{
	remove_file(served, "socketPath", S_IFSOCK);
	remove_file(served, "pidFilePath", S_IFREG);
}

void bypass_resume_all(struct worker *worker)
{
	list_for_each(struct served, served, &worker->containers, link)
		if (served->has_socket)
			open_log(served, NULL);
}

void bypass_leave_all(struct worker *worker, bool for_good)
{
	list_for_each(struct served, served, &worker->containers, link)
		if (served->has_socket && for_good)
			remove_files(served);
}

struct served *bypass_find(struct worker *worker, const char *id)
{
	list_for_each(struct served, served, &worker->containers, link)
		if (served->has_socket && !strcmp(served->id, id))
			return served;
	return NULL;
}

static int open_intake(struct served *served, struct b4ns_error *err)
{
	const char *pid_path = path_of(served, "pidFilePath");
	struct saved_fd saved = {
		.kind = SAVED_SOCKET,
		.key = socket_key(served->owner),
		.owner = served->owner,
	};
	scoped_fd intake = unix_listen(path_of(served, "socketPath"), err);
	int r = intake < 0 ? intake : open_log(served, err);

	if (r == 0 && pid_path)
		r = pid_file_create(NULL, pid_path, served->worker->args->keeper, err);
	if (r < 0) {
		if (intake >= 0)
			remove_file(served, "socketPath", S_IFSOCK);
		return r;
	}
	worker_report(served->worker, VERB_ADD, &saved, intake);
	served->has_socket = true;
	return 0;
}

int bypass_create(struct worker *worker, struct json_object *request, struct served **ret,
		  struct b4ns_error *err)
{
	scoped_json description = NULL;
	scoped_fd file = -1;
	struct served *served;
	struct saved_fd saved;
	int r = request_describe(request, &description, err);

	if (r < 0)
		return r;
	saved = saved_for_container(json_member_string(request, "id"), 0);
	served = bypass_find(worker, json_member_string(request, "id"));
	if (served && served->container)
		return fail(err, -EEXIST, "the bypass %s exists already", served->name);
	/* Its container has ended, and the DELETE for that never came. */
	if (served)
		bypass_delete(served);

	file = json_to_memfd(description);
	served = file < 0 ? NULL : served_new(worker, saved.owner, description);
	if (!served)
		return fail(err, -ENOMEM, "out of descriptors or memory");
	worker_report(worker, VERB_ADD, &saved, file);
	r = served_open(served, err);
	if (r == 0)
		r = open_intake(served, err);
	if (r < 0) {
		worker_report(worker, VERB_DROP, &saved, -1);
		served_end(served);
		return r;
	}
	*ret = served;
	return 0;
}

void bypass_delete(struct served *served)
{
	served->has_socket = false;
	remove_files(served);
	if (served->container)
		ports_release(served->worker, served->container);
	worker_report(served->worker, VERB_DROP,
		      &(struct saved_fd){ .key = socket_key(served->owner) }, -1);
}

struct json_object *bypass_describe(struct served *served)
{
	struct json_object *request = json_object_object_get(served->description, "request");
	scoped_json status = json_object_new_object();

	if (!json_set_string(status, "id", served->id) ||
	    !json_set_number(status, "pid", served->worker->args->keeper) ||
	    !json_set(status, "spec", json_object_get(request)))
		return NULL;
	return json_object_get(status);
}
