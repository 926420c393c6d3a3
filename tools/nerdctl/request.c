/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "request.h"

#include <stdio.h>
#include <string.h>

#include "base/address.h"
#include "keeper/handover.h"
#include "options.h"
#include "port_list.h"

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

static int add_port(char **list, struct json_object *port, struct b4ns_error *err)
{
	struct json_object *protos = json_member(port, "protos", json_type_array);
	int64_t parent = json_object_get_int64(json_member(port, "parentPort", json_type_int));
	int64_t child = json_object_get_int64(json_member(port, "childPort", json_type_int));
	const char *address = json_member_string(port, "parentIP") ?: "";
	struct ip ip;

	if (!json_object_is_type(port, json_type_object))
		return fail(err, -EINVAL, "\"portMapping\" must hold objects");
	if (check_types(port, port_fields, err) < 0)
		return -EINVAL;
	if (*address && !ip_parse(address, &ip))
		return fail(err, -EINVAL, "\"parentIP\": '%.60s' is no IP address", address);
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
		if (port_list_append(list, *address ? &ip : NULL, parent, child, proto) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int format_ports(struct json_object *ports, char **ret, struct b4ns_error *err)
{
	int r = 0;

	array_foreach(port, ports)
		r = r ?: add_port(ret, port, err);
	return r;
}

static int format_subnets(struct json_object *subnets, char **ret, struct b4ns_error *err)
{
	array_foreach(entry, subnets) {
		const char *subnet = json_text(entry);

		if (!subnet)
			return fail(err, -EINVAL, "\"ignoreSubnets\" must hold strings");
		if (ignore_list_append(ret, subnet) < 0)
			return -ENOMEM;
	}
	return 0;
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
	if (r == 0 && !json_member_number(request, "ignoreBind"))
		r = format_ports(json_object_object_get(request, "portMapping"), &publish, err);
	if (r == -EINVAL)
		return r;

	description = json_object_new_object();
	annotations = json_object_new_object();
	if (!json_set(description, "annotations", annotations) || r < 0 ||
	    !json_set_string(annotations, ANNOTATION ".publish", publish) ||
	    !json_set_string(annotations, ANNOTATION ".ignore", ignore) ||
	    !json_set_string(description, "id", json_member_string(request, "id")) ||
	    !json_set(description, "request", json_object_get(request)))
		return fail(err, -ENOMEM, "out of memory");
	*ret = json_object_get(description);
	return 0;
}
