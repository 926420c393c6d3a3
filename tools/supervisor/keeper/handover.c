/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "handover.h"

#include <limits.h>
#include <string.h>

#include "settings.h"
#include "supervisor.h"

#define ID_MARKS "._+-:/"
#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" ID_MARKS

static int parse_pid(struct json_object *object, pid_t *ret, struct b4ns_error *err)
{
	struct json_object *value = json_object_object_get(object, "pid");
	int64_t pid = json_object_get_int64(value);

	if (value && (!json_object_is_type(value, json_type_int) || pid < 0 || pid > INT_MAX))
		return fail(err, -EINVAL, "the message's \"pid\" is no process id");
	if (pid)
		*ret = (pid_t)pid;
	return 0;
}

static int parse_command(const char *command, struct handover *ret, struct b4ns_error *err)
{
	static const char *const words[] = {
		[HANDOVER_LISTENER] = "listener",
		[HANDOVER_NETNS] = "netns",
		[HANDOVER_HELLO] = "hello",
	};

	ret->wants_answer = command;
	for (size_t i = 0; command && i < ARRAY_SIZE(words); i++) {
		if (!strcmp(command, words[i])) {
			ret->kind = i;
			return 0;
		}
	}
	return command ? fail(err, -EINVAL, "unknown command '%.40s'", command) : 0;
}

static const char *find_name(struct json_object *state, struct json_object *annotations)
{
	return json_member_string(state, "name")
		       ?: json_member_string(annotations, "nerdctl/name")
		       ?: json_member_string(annotations, "io.kubernetes.cri.sandbox-name");
}

int handover_parse(struct json_object *message, struct handover *ret, struct b4ns_error *err)
{
	struct json_object *state = json_member(message, "state", json_type_object);
	const char *status = json_member_string(state, "status");
	struct handover handover = {
		.id = json_member_string(state, "id"),
		.is_exec = status && !strcmp(status, "running"),
		.flags = b4ns_filter_parse_metadata(json_member_string(message, "metadata")),
		.annotations = json_member(state, "annotations", json_type_object),
	};

	handover.name = find_name(state, handover.annotations);
	if (parse_command(json_member_string(message, "command"), &handover, err) < 0)
		return -EINVAL;
	if (handover.kind == HANDOVER_HELLO)
		handover.id = "-";
	if (!handover.id || !*handover.id)
		return fail(err, -EINVAL, "the message names no container in \"state.id\"");
	if (strlen(handover.id) > CONTAINER_ID_MAX)
		return fail(err, -EINVAL, "the container's id is longer than %d bytes",
			    CONTAINER_ID_MAX);
	if (handover.kind == HANDOVER_NETNS &&
	    (strlen(handover.id) > PORTS_ID_MAX || handover.id[strspn(handover.id, ID_CHARACTERS)]))
		return fail(err, -EINVAL,
			    "the id '%.100s' is not up to %d letters, digits and " ID_MARKS,
			    handover.id, PORTS_ID_MAX);
	if (parse_pid(message, &handover.pid, err) < 0 || parse_pid(state, &handover.pid, err) < 0)
		return -EINVAL;
	*ret = handover;
	return 0;
}

struct json_object *handover_describe(const struct handover *handover)
{
	scoped_json description = json_object_new_object();
	char name[SHORT_NAME_MAX];

	short_name(handover->name ?: "", name);
	if (!json_set(description, "annotations", settings_select(handover->annotations)) ||
	    !json_set_string(description, "id", handover->id) ||
	    !json_set_string(description, "name", *name ? name : NULL))
		return NULL;
	return json_object_get(description);
}
