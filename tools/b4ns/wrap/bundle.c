/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bundle.h"

#include "base/proc.h"
#include "files.h"
#include "profile/profile.h"

#define CRI_TYPE "io.kubernetes.cri.container-type"

struct json_object *bundle_network(struct json_object *config)
{
	array_foreach(namespace, member(member(config, "linux"), "namespaces"))
		if (member_is(namespace, "type", "network"))
			return namespace;
	return NULL;
}

bool bundle_is_sandbox(struct json_object *config)
{
	struct json_object *annotations = member(config, "annotations");
	struct json_object *command = member(member(config, "process"), "args");

	/* Podman 5 has no annotation for it. */
	return member_is(annotations, CRI_TYPE, "sandbox") ||
	       member_is(annotations, "io.kubernetes.cri-o.ContainerType", "sandbox") ||
	       (array_length(command) == 2 && json_has_string(command, "/catatonit") &&
		json_has_string(command, "-P"));
}

bool bundle_has_listener(struct json_object *config)
{
	return profile_notifies(member(member(config, "linux"), "seccomp"));
}

unsigned int bundle_filter(struct json_object *config)
{
	return b4ns_filter_parse_metadata(
		json_member_string(member(member(config, "linux"), "seccomp"), "listenerMetadata"));
}

static void set_name(struct json_object *record, const char *name)
{
	if (name && *name)
		member_set_string(record, "name", name);
}

static struct json_object *read_beside(const char *folder, const char *name)
{
	scoped_string path = text_printf("%s/%s", folder, name);
	struct json_object *object = NULL;

	json_read_file(path, &object, NULL);
	return object;
}

/* Its parent is conmon, which is told the name. */
static bool identify_podman(struct json_object *record)
{
	char line[4096];
	int length = proc_read(line, sizeof(line), "%d/cmdline", getppid());
	const char *option = memmem(line, MAX(length, 0), "\0-n\0", 4);

	member_set_string(record, "engine", "podman");
	set_name(record, option ? option + 4 : NULL);
	/* With a user namespace of its own, as for keep-id, the network is made after "create". */
	return !member(record, "netns");
}

static bool identify_nerdctl(struct json_object *annotations, struct json_object *record)
{
	scoped_json network = read_beside(json_member_string(annotations, "nerdctl/state-dir"),
					  "network-config.json");
	/* Before 2.1.3 they are in an annotation. */
	scoped_json listed =
		json_tokener_parse(json_member_string(annotations, "nerdctl/ports") ?: "");
	struct json_object *ports = member(network, "portMappings") ?: listed;

	member_set_string(record, "engine", "nerdctl");
	set_name(record, json_member_string(annotations, "nerdctl/name"));
	if (array_length(ports))
		member_set(record, "ports", json_object_get(ports));
	return array_length(ports) || member(record, "netns");
}

/* The folder that is called after the container holds its settings, and the source of a mount. */
static char *find_docker_folder(struct json_object *config, const char *id)
{
	scoped_string mark = text_printf("/containers/%s/", id);

	array_foreach(mount, member(config, "mounts")) {
		const char *source = json_member_string(mount, "source") ?: "";
		const char *found = strstr(source, mark);

		if (found)
			return text_printf("%.*s%s", (int)(found - source), source, mark);
	}
	return NULL;
}

static bool identify_docker(const char *folder, struct json_object *record)
{
	scoped_json container = read_beside(folder, "config.v2.json");
	scoped_json host = read_beside(folder, "hostconfig.json");
	struct json_object *bindings = json_member(host, "PortBindings", json_type_object);
	const char *name = json_member_string(container, "Name") ?: "";

	member_set_string(record, "engine", "docker");
	set_name(record, name + (*name == '/'));
	return !host || (bindings && json_object_object_length(bindings)) ||
	       json_member_number(host, "PublishAllPorts");
}

bool bundle_identify(struct json_object *config, struct json_object *record)
{
	struct json_object *annotations = member(config, "annotations");
	const char *id = json_member_string(record, "id");
	scoped_string folder = find_docker_folder(config, id);

	if (member(annotations, "io.container.manager"))
		return identify_podman(record);
	if (json_member_string(annotations, "nerdctl/state-dir"))
		return identify_nerdctl(annotations, record);
	if (folder)
		return identify_docker(folder, record);
	if (member(annotations, CRI_TYPE)) {
		member_set_string(record, "engine", "containerd");
		set_name(record, json_member_string(annotations, "io.kubernetes.cri.sandbox-name"));
	}
	/* A step of a build has no ports. */
	return strncmp(id, "buildah-", strlen("buildah-")) != 0;
}
