/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "request.h"

#include <stdio.h>
#include <string.h>

#include "base/address.h"
#include "keeper/handover.h"
#include "options.h"

struct field {
	const char *key;
	enum json_type type;
};

static const struct field request_fields[] = {
	{ "id", json_type_string },	     { "socketPath", json_type_string },
	{ "pidFilePath", json_type_string }, { "logFilePath", json_type_string },
	{ "portMapping", json_type_array },  { "ignoreSubnets", json_type_array },
	{ "ignoreBind", json_type_boolean }, { NULL },
};

static const struct field port_fields[] = {
	{ "protos", json_type_array },	 { "parentIP", json_type_string },
	{ "parentPort", json_type_int }, { "childIP", json_type_string },
	{ "childPort", json_type_int },	 { NULL },
};

/* Any field may be null or absent. */
static int check_types(struct json_object *object, const struct field *field,
		       struct b4ns_error *err)
{
	for (; field->key; field++) {
		struct json_object *value = json_object_object_get(object, field->key);

		if (value && (!json_object_is_type(value, field->type) ||
			      (field->type == json_type_string && !json_text(value))))
			return fail(err, -EINVAL, "\"%s\" must be of type %s", field->key,
				    json_type_to_name(field->type));
	}
	return 0;
}

const char *request_path(struct json_object *request, const char *key)
{
	const char *path = json_member_string(request, key);

	return path && *path ? path : NULL;
}

static int check_names(struct json_object *request, struct b4ns_error *err)
{
	static const char *const paths[] = { "socketPath", "pidFilePath", "logFilePath" };
	const char *id = json_member_string(request, "id");

	if (!id || !*id || strlen(id) > CONTAINER_ID_MAX)
		return fail(err, -EINVAL, "\"id\" takes 1 to %d bytes", CONTAINER_ID_MAX);
	if (!request_path(request, "socketPath"))
		return fail(err, -EINVAL, "\"socketPath\" is missing");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		const char *path = request_path(request, paths[i]);

		if (path && path[0] != '/')
			return fail(err, -EINVAL, "\"%s\" must be an absolute path", paths[i]);
	}
	return 0;
}

/* Writes [ADDRESS:]PORT, as a spec starts. */
static int format_host(const char *address, uint16_t port, char ret[ENDPOINT_TEXT_MAX],
		       struct b4ns_error *err)
{
	struct endpoint host = { .port = port };

	if (!address || !*address)
		snprintf(ret, ENDPOINT_TEXT_MAX, "%u", port);
	else if (ip_parse(address, &host.ip))
		snprintf(ret, ENDPOINT_TEXT_MAX, "%s", endpoint_format(&host).text);
	else
		return fail(err, -EINVAL, "\"parentIP\": '%.60s' is no IP address", address);
	return 0;
}

static int write_port(FILE *specs, struct json_object *port, struct b4ns_error *err)
{
	struct json_object *protos = json_member(port, "protos", json_type_array);
	int64_t parent = json_object_get_int64(json_member(port, "parentPort", json_type_int));
	int64_t child = json_object_get_int64(json_member(port, "childPort", json_type_int));
	char host[ENDPOINT_TEXT_MAX];

	if (!json_object_is_type(port, json_type_object))
		return fail(err, -EINVAL, "\"portMapping\" must hold objects");
	if (check_types(port, port_fields, err) < 0 ||
	    format_host(json_member_string(port, "parentIP"), parent, host, err) < 0)
		return -EINVAL;
	if (parent < 1 || parent > UINT16_MAX || child < 1 || child > UINT16_MAX)
		return fail(err, -EINVAL, "\"%s\" must be from 1 to 65535",
			    parent < 1 || parent > UINT16_MAX ? "parentPort" : "childPort");
	for (size_t i = 0; i == 0 || i < array_length(protos); i++) {
		const char *proto = array_length(protos)
					    ? json_text(json_object_array_get_idx(protos, i))
					    : "tcp";

		if (!proto || (strcasecmp(proto, "tcp") != 0 && strcasecmp(proto, "udp") != 0))
			return fail(err, -EINVAL, "\"protos\": '%.60s' is neither tcp nor udp",
				    proto ? proto : "(no string)");
		fprintf(specs, "%s%s:%d/%s", ftell(specs) ? "," : "", host, (int)child, proto);
	}
	return 0;
}

static int format_ports(struct json_object *ports, char **ret, struct b4ns_error *err)
{
	size_t length;
	FILE *specs = open_memstream(ret, &length);
	int r = specs ? 0 : -ENOMEM;

	for (size_t i = 0; r == 0 && i < array_length(ports); i++)
		r = write_port(specs, json_object_array_get_idx(ports, i), err);
	if (r == 0 && ferror(specs))
		r = -ENOMEM;
	if (specs && (fclose(specs) != 0 || !*ret))
		r = -ENOMEM;
	return r;
}

static int format_subnets(struct json_object *subnets, char **ret, struct b4ns_error *err)
{
	array_foreach(saved, subnets) {
		const char *subnet = json_text(saved);

		if (!subnet)
			return fail(err, -EINVAL, "\"ignoreSubnets\" must hold strings");
		if (ignore_list_append(ret, subnet) < 0)
			return -ENOMEM;
	}
	return 0;
}

static bool set_unless_empty(struct json_object *object, const char *key, const char *text)
{
	return !text || !*text || json_set(object, key, json_object_new_string(text));
}

int request_describe(struct json_object *request, struct json_object **ret, struct b4ns_error *err)
{
	scoped_json description = NULL;
	scoped_string publish = NULL;
	scoped_string ignore = NULL;
	struct json_object *annotations;
	int r;

	if (check_types(request, request_fields, err) < 0 || check_names(request, err) < 0)
		return -EINVAL;
	r = format_subnets(json_object_object_get(request, "ignoreSubnets"), &ignore, err);
	/* With ignoreBind, the engine's own forwarder has the ports. */
	if (r == 0 && !json_object_get_boolean(json_object_object_get(request, "ignoreBind")))
		r = format_ports(json_object_object_get(request, "portMapping"), &publish, err);
	if (r == -EINVAL)
		return r;

	description = json_object_new_object();
	annotations = json_object_new_object();
	if (!json_set(description, "annotations", annotations) || r < 0 ||
	    !set_unless_empty(annotations, ANNOTATION ".publish", publish) ||
	    !set_unless_empty(annotations, ANNOTATION ".ignore", ignore) ||
	    !set_unless_empty(description, "id", json_member_string(request, "id")) ||
	    !json_set(description, "request", json_object_get(request)))
		return fail(err, -ENOMEM, "out of memory");
	*ret = json_object_get(description);
	return 0;
}
