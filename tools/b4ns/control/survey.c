/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "survey.h"

#include <stdio.h>

#include "client.h"
#include "exchange.h"
#include "fields.h"
#include "log.h"
#include "paths.h"
#include "trail.h"
#include "wrap/record.h"

#define ATTEMPTS 3

const char *const survey_lists[] = { "containers", "lost", "not_accelerated", NULL };

/* A package manager puts a new file in the old one's place, and the kernel then calls that deleted. */
static bool runs_replaced_code(long long pid)
{
	scoped_string line = NULL;
	bool replaced = false;
	char path[48];
	size_t room;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%lld/maps", pid);
	maps = fopen(path, "re");
	while (maps && !replaced && getline(&line, &room, maps) > 0) {
		const char *name = strrchr(line, '/') ?: "";

		replaced = strstr(name, " (deleted)\n") &&
			   (strstr(name, "/b4ns-supervisor") || strstr(name, "/bypass4netnsd") ||
			    strstr(name, "/libbypass4netns"));
	}
	if (maps)
		fclose(maps);
	return replaced;
}

static bool merge(struct json_object *survey, struct json_object *status, const char *path)
{
	struct json_object *containers = member(survey, "containers");

	array_foreach(container, member(status, "containers")) {
		if (!json_set_number(container, "supervisor", json_member_number(status, "pid")) ||
		    !json_set_string(container, "control", path) ||
		    !json_push(containers, json_object_get(container)))
			return false;
	}
	json_object_object_del(status, "containers");
	if (!json_member_string(status, "version") && !json_set_string(status, "version", "0.1.0"))
		return false;
	return json_set_string(status, "control", path) &&
	       json_set_boolean(status, "replaced",
				runs_replaced_code(json_member_number(status, "pid"))) &&
	       json_push(member(survey, "supervisors"), json_object_get(status));
}

struct inquiry {
	struct json_object *survey;
	int silent;
};

static int ask(void *userdata, const char *path)
{
	struct inquiry *inquiry = userdata;
	scoped_json request = exchange_command("status", NULL);
	scoped_json status = NULL;
	struct b4ns_error err;
	int r = -EPIPE;

	/* A worker may be giving way to the next, or the supervisor may be ending. */
	for (int attempt = 0; r == -EPIPE && attempt < ATTEMPTS; attempt++)
		r = control_call(path, request, -1, &status, &err);
	/* A socket's name is never used again, so this one's supervisor was killed. */
	if (r == -ECONNREFUSED)
		unlink(path);
	if (r == 0)
		return merge(inquiry->survey, status, path) ? 0 : -ENOMEM;
	if (r != -ECONNREFUSED && r != -ENOENT) {
		log_warning("%s", err.message);
		inquiry->silent++;
	}
	return 0;
}

static bool has_pid(struct json_object *array, long long pid)
{
	array_foreach(element, array)
		if (json_member_number(element, "pid") == pid)
			return true;
	return false;
}

static bool is_served(struct json_object *survey, long long pid)
{
	array_foreach(container, member(survey, "containers"))
		if (has_pid(member(container, "members"), pid))
			return true;
	return false;
}

/* One that has just come or gone is in only one of the two lists. */
static bool add_lost(struct json_object *survey, struct json_object *before)
{
	scoped_json after = trail_list();

	array_foreach(container, after) {
		long long pid = json_member_number(container, "pid");

		if (has_pid(before, pid) && !is_served(survey, pid) &&
		    !json_push(member(survey, "lost"), json_object_get(container)))
			return false;
	}
	return true;
}

/* No supervisor knows of those, but the runtime wrapper does. */
struct json_object *survey_unaccelerated(void)
{
	struct json_object *list = new_array();
	scoped_json records = records_load(true);

	array_foreach(record, records) {
		struct json_object *row;

		if (!json_member_string(record, "why_not") || !record_is_alive(record))
			continue;
		row = array_add(list, new_object());
		member_set_string(row, "id", text_at(record, "id"));
		if (json_member_string(record, "name"))
			member_set_string(row, "name", text_at(record, "name"));
		member_set_string(row, "reason", text_at(record, "why_not"));
	}
	return list;
}

int control_survey(struct json_object **ret, struct b4ns_error *err)
{
	scoped_json survey =
		json_tokener_parse("{\"supervisors\": [], \"containers\": [], \"lost\": []}");
	scoped_json trails = trail_list();
	struct inquiry inquiry = { survey };
	int r;

	error_format(err, "out of memory");
	r = survey ? state_dir_foreach(CONTROL_SUFFIX, ask, &inquiry, err) : -ENOMEM;
	if (r < 0)
		return r;
	if (!inquiry.silent && !add_lost(survey, trails))
		return -ENOMEM;
	member_set(survey, "not_accelerated", survey_unaccelerated());
	*ret = json_object_get(survey);
	return inquiry.silent;
}

enum likeness {
	UNLIKE,
	ID_STARTS_SO,
	SAME,
	LIKENESSES
};

static enum likeness likeness(struct json_object *container, const char *name)
{
	enum likeness best = *name && !strncasecmp(text_at(container, "id"), name, strlen(name));

	if (*name &&
	    (!strcmp(text_at(container, "id"), name) || !strcmp(text_at(container, "name"), name)))
		return SAME;
	array_foreach(each, member(container, "members")) {
		enum likeness its = likeness(each, name);

		best = MAX(best, its);
	}
	return best;
}

struct json_object *survey_find(struct json_object *survey, const char *key, const char *name,
				struct b4ns_error *err)
{
	struct json_object *found[LIKENESSES] = { NULL };
	unsigned int count[LIKENESSES] = { 0 };
	enum likeness best;

	array_foreach(container, member(survey, key)) {
		best = likeness(container, name);
		found[best] = container;
		count[best]++;
	}
	best = count[SAME] ? SAME : ID_STARTS_SO;
	if (count[best] == 1)
		return found[best];
	error_format(err, "%s container has the name or id '%.64s'; see 'b4ns status'",
		     count[best] ? "more than one" : "no accelerated", name);
	return NULL;
}
