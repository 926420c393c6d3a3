/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "client.h"

#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "log.h"
#include "paths.h"
#include "unixsock.h"

#define PATIENCE_MS 10000
#define ATTEMPTS 3

struct json_object *element_at(struct json_object *object, const char *key, size_t index)
{
	struct json_object *array = json_member(object, key, json_type_array);

	return array ? json_object_array_get_idx(array, index) : NULL;
}

const char *text_at(struct json_object *object, const char *key)
{
	const char *text = json_member_string(object, key);

	return text ? text : "";
}

long long number_at(struct json_object *object, const char *key)
{
	return json_object_get_int64(json_object_object_get(object, key));
}

static int send_all(int sock, const char *text)
{
	for (ssize_t n; *text; text += n) {
		n = unix_send_fd(sock, text, strlen(text), -1);
		if (n < 0)
			return (int)n;
	}
	return 0;
}

int control_call(const char *path, struct json_object *request, struct json_object **ret,
		 struct b4ns_error *err)
{
	const char *text = request ? json_object_to_json_string(request) : NULL;
	scoped_fd sock = unix_connect(path, err);
	scoped_json reply = NULL;
	scoped_fd file = -1;
	char byte;
	int r;

	if (sock < 0)
		return sock;
	if (!text)
		return fail(err, -ENOMEM, "out of memory");
	if (send_all(sock, text) == 0 &&
	    poll(&(struct pollfd){ sock, POLLIN }, 1, PATIENCE_MS) == 0)
		return fail(err, -ETIMEDOUT, "the supervisor at %s does not answer", path);
	if (unix_receive_fd(sock, &byte, 1, &file) <= 0 || file < 0)
		return fail(err, -EPIPE, "the supervisor at %s hung up without an answer", path);
	r = json_read_fd(file, path, &reply, err);
	if (r < 0)
		return r;
	if (json_member_string(reply, "error"))
		return fail(err, -EINVAL, "%s", json_member_string(reply, "error"));
	*ret = json_object_get(reply);
	return 0;
}

static bool merge(struct json_object *survey, struct json_object *status, const char *path)
{
	struct json_object *containers = json_object_object_get(survey, "containers");

	array_foreach(container, json_object_object_get(status, "containers")) {
		if (!json_set(container, "supervisor",
			      json_object_new_int64(number_at(status, "pid"))) ||
		    !json_set(container, "control", json_object_new_string(path)) ||
		    !json_push(containers, json_object_get(container)))
			return false;
	}
	json_object_object_del(status, "containers");
	return json_set(status, "control", json_object_new_string(path)) &&
	       json_push(json_object_object_get(survey, "supervisors"), json_object_get(status));
}

static int ask(struct json_object *survey, const char *path, struct b4ns_error *err)
{
	scoped_json request = json_tokener_parse("{\"command\": \"status\"}");
	scoped_json status = NULL;
	int r = -EPIPE;

	/* A worker may be giving way to the next, or the supervisor may be ending. */
	for (int attempt = 0; r == -EPIPE && attempt < ATTEMPTS; attempt++)
		r = control_call(path, request, &status, err);
	/* A socket's name is never used again, so this one's supervisor was killed. */
	if (r == -ECONNREFUSED)
		unlink(path);
	if (r == -ECONNREFUSED || r == -ENOENT)
		return 0;
	if (r == 0 && !merge(survey, status, path))
		return fail(err, -ENOMEM, "out of memory");
	return r;
}

static int is_control_socket(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return suffix && !strcmp(suffix, CONTROL_SUFFIX);
}

int control_survey(struct json_object **ret, struct b4ns_error *err)
{
	scoped_json survey = json_tokener_parse("{\"supervisors\": [], \"containers\": []}");
	char directory[PATH_MAX];
	struct dirent **entries;
	int silent = 0;
	int count = path_state_dir(directory, err);

	if (count < 0)
		return count;
	count = survey ? scandir(directory, &entries, is_control_socket, alphasort) : -1;
	if (count < 0)
		return fail(err, -EIO, "cannot list %s: %s", directory, strerror(errno));
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX + NAME_MAX + 1];

		snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
		free(entries[i]);
		if (ask(survey, path, err) < 0) {
			log_warning("%s", err->message);
			silent++;
		}
	}
	free(entries);
	*ret = json_object_get(survey);
	return silent;
}

struct json_object *survey_find(struct json_object *survey, const char *name,
				struct b4ns_error *err)
{
	struct json_object *found[2] = { NULL }; /* by a prefix, and exactly */
	unsigned int count[2] = { 0 };
	bool exact;

	array_foreach(container, json_object_object_get(survey, "containers")) {
		const char *id = text_at(container, "id");

		if (!*name || strncasecmp(id, name, strlen(name)) != 0)
			continue;
		exact = !strcmp(id, name);
		found[exact] = container;
		count[exact]++;
	}
	exact = count[true];
	if (count[exact] == 1)
		return found[exact];
	error_format(err, "%s container's id starts with '%.64s'; see 'b4ns status'",
		     count[exact] ? "more than one" : "no accelerated", name);
	return NULL;
}

static void range_format(long long first, long long count, char ret[16])
{
	if (count > 1)
		snprintf(ret, 16, "%hu-%hu", (unsigned short)first,
			 (unsigned short)(first + count - 1));
	else
		snprintf(ret, 16, "%hu", (unsigned short)first);
}

void port_format(struct json_object *port, char ret[PORT_SPEC_MAX])
{
	const char *address = text_at(port, "host_address");
	bool is_v6 = strchr(address, ':');
	char host[16];
	char container[16];

	range_format(number_at(port, "host_port"), number_at(port, "count"), host);
	range_format(number_at(port, "container_port"), number_at(port, "container_count"),
		     container);
	snprintf(ret, PORT_SPEC_MAX, "%s%.46s%s:%s:%s/%.3s", is_v6 ? "[" : "", address,
		 is_v6 ? "]" : "", host, container, text_at(port, "protocol"));
}
