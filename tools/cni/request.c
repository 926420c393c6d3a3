/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "request.h"

#include <ctype.h>
#include <inttypes.h>
#include <net/if.h>
#include <stdio.h>
#include <strings.h>

#include "base/map.h"
#include "port_list.h"

#define PORTS_MAX 4096

const char *const cni_versions[] = { "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0", NULL };

static const struct {
	const char *name, *since;
} commands[] = {
	[CNI_ADD] = { "ADD", "0.3.0" },	      [CNI_DEL] = { "DEL", "0.3.0" },
	[CNI_CHECK] = { "CHECK", "0.4.0" },   [CNI_GC] = { "GC", "1.1.0" },
	[CNI_STATUS] = { "STATUS", "1.1.0" }, [CNI_VERSION] = { "VERSION" },
};

void cni_request_clear(struct cni_request *request)
{
	free(request->ports);
}

/* Plugins in Go ignore a key's letter case, and containerd 1.7 relies on it: it says "HostPort". */
static struct json_object *member(struct json_object *object, const char *name)
{
	if (json_object_is_type(object, json_type_object)) {
		json_object_object_foreach(object, key, value)
			if (strcasecmp(key, name) == 0)
				return value;
	}
	return NULL;
}

static bool is_null_or(struct json_object *value, enum json_type type)
{
	return !value || json_object_is_type(value, type);
}

static bool is_name(const char *text)
{
	if (!text || !isalnum((unsigned char)*text))
		return false;
	while (isalnum((unsigned char)*text) || (*text && strchr("_.-", *text)))
		text++;
	return !*text;
}

static uint64_t hash(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text, strlen(text));
}

static void name_attachment(const struct cni_request *request, const char *container,
			    const char *interface, char ret[PORTS_ID_MAX + 1])
{
	snprintf(ret, PORTS_ID_MAX + 1, "%.64s.%016" PRIx64 "%s", container,
		 hash(hash(0, container), interface), request->network);
}

bool cni_is_stale(const struct cni_request *request, const char *id)
{
	char valid[PORTS_ID_MAX + 1];

	if (strcmp(strrchr(id, '.') ?: "", request->network) != 0)
		return false;
	array_foreach(attachment, request->valid) {
		name_attachment(request, json_text(member(attachment, "containerID")),
				json_text(member(attachment, "ifname")), valid);
		if (strcmp(id, valid) == 0)
			return false;
	}
	return true;
}

static enum cni_error read_command(struct cni_request *request, const char *name,
				   struct b4ns_error *err)
{
	for (request->command = 0; request->command < ARRAY_SIZE(commands); request->command++)
		if (strcmp(name ?: "", commands[request->command].name) == 0)
			return CNI_OK;
	return fail(err, CNI_BAD_ENVIRONMENT,
		    "CNI_COMMAND is '%.32s', not ADD, DEL, CHECK, GC, STATUS or VERSION",
		    name ?: "");
}

static enum cni_error check_version(const struct cni_request *request, const char *version,
				    struct b4ns_error *err)
{
	const char *since = commands[request->command].since;
	bool has_command = false;

	for (const char *const *known = cni_versions; *known; known++) {
		has_command |= strcmp(*known, since) == 0;
		if (has_command && strcmp(*known, version) == 0)
			return CNI_OK;
	}
	return fail(err, CNI_BAD_VERSION, "%s needs a cniVersion from %s to 1.1.0, not '%.32s'",
		    commands[request->command].name, since, version);
}

static void read_name(struct cni_request *request, const char *args)
{
	for (size_t length; (length = next_word(&args, ";")); args += length)
		if (sscanf(args, "K8S_POD_NAME=%63[^;]", request->name) == 1)
			return;
}

static enum cni_error read_attachment(struct cni_request *request,
				      const struct cni_environment *environment,
				      struct b4ns_error *err)
{
	const char *interface = environment->interface ?: "";

	request->netns = environment->netns ?: "";
	if (!is_name(environment->container))
		return fail(err, CNI_BAD_ENVIRONMENT, "CNI_CONTAINERID is '%.80s', which is no id",
			    environment->container ?: "");
	if (!*interface || strlen(interface) >= IF_NAMESIZE || strpbrk(interface, "/:" BLANKS))
		return fail(err, CNI_BAD_ENVIRONMENT,
			    "CNI_IFNAME is '%.32s', which is no device's name", interface);
	if (request->command != CNI_DEL && !*request->netns)
		return fail(err, CNI_BAD_ENVIRONMENT, "CNI_NETNS is not set");
	name_attachment(request, environment->container, interface, request->id);
	read_name(request, environment->args ?: "");
	return CNI_OK;
}

static enum cni_error read_number(struct json_object *mapping, const char *key, int least,
				  unsigned int *ret, struct b4ns_error *err)
{
	struct json_object *value = member(mapping, key);
	int number = json_object_get_int(value);

	if (!is_null_or(value, json_type_int) || number < least || number > UINT16_MAX)
		return fail(err, CNI_BAD_CONFIG, "portMappings: %s is %.32s, not a port", key,
			    json_object_to_json_string(value));
	*ret = number;
	return CNI_OK;
}

static const char *text_or(struct json_object *value, const char *otherwise)
{
	const char *text = value ? json_text(value) ?: json_object_to_json_string(value) : "";

	return *text ? text : otherwise;
}

static enum cni_error read_port(struct json_object *mapping, struct cni_port *port,
				struct b4ns_error *err)
{
	const char *protocol = text_or(member(mapping, "protocol"), "tcp");
	const char *address = text_or(member(mapping, "hostIP"), NULL);
	enum cni_error r =
		read_number(mapping, "hostPort", 0, &port->host, err)
			?: read_number(mapping, "containerPort", 1, &port->container, err);

	/* Kubernetes lists a port that is only declared with a hostPort of 0. */
	if (r || !port->host)
		return r;
	port->is_udp = strcasecmp(protocol, "udp") == 0;
	if (!port->is_udp && strcasecmp(protocol, "tcp") != 0)
		return fail(err, CNI_UNSUPPORTED_FIELD,
			    "portMappings: protocol is '%.32s'; only tcp and udp can be published",
			    protocol);
	port->has_address = address != NULL;
	if (address && !ip_parse(address, &port->address))
		return fail(err, CNI_BAD_CONFIG,
			    "portMappings: hostIP is '%.64s', not an IP address", address);
	return CNI_OK;
}

static enum cni_error read_ports(struct cni_request *request, struct json_object *mappings,
				 struct b4ns_error *err)
{
	if (!is_null_or(mappings, json_type_array) || array_length(mappings) > PORTS_MAX)
		return fail(err, CNI_BAD_CONFIG, "portMappings is not a list of at most %d ports",
			    PORTS_MAX);
	request->ports = calloc(array_length(mappings) + 1, sizeof(*request->ports));
	if (!request->ports)
		return fail(err, CNI_TRY_AGAIN, "out of memory");
	array_foreach(mapping, mappings) {
		struct cni_port *port = &request->ports[request->n_ports];
		enum cni_error r = read_port(mapping, port, err);

		if (r)
			return r;
		request->n_ports += port->host != 0;
	}
	return CNI_OK;
}

int cni_format_ports(const struct cni_request *request, char **ret)
{
	*ret = NULL;
	for (size_t i = 0; i < request->n_ports; i++) {
		const struct cni_port *port = &request->ports[i];

		if (port_list_append(ret, port->has_address ? &port->address : NULL, port->host,
				     port->container, port->is_udp ? "udp" : "tcp") < 0)
			return -ENOMEM;
	}
	return 0;
}

static enum cni_error read_pod(struct cni_request *request, struct json_object *config,
			       struct b4ns_error *err)
{
	struct json_object *runtime = member(config, "runtimeConfig");

	request->previous = member(config, "prevResult");
	request->annotations = member(runtime, "io.kubernetes.cri.pod-annotations");
	if (!json_object_is_type(request->previous, json_type_object))
		return fail(
			err, CNI_BAD_CONFIG,
			"there is no prevResult: list bypass4netns after the plugin that makes the "
			"pod's device");
	if (!is_null_or(runtime, json_type_object) ||
	    !is_null_or(request->annotations, json_type_object))
		return fail(err, CNI_BAD_CONFIG,
			    "runtimeConfig or its pod-annotations is no object");
	return read_ports(request, member(runtime, "portMappings"), err);
}

/* libcni gives the list under both keys; the specification first named the second by mistake. */
static enum cni_error read_valid(struct cni_request *request, struct json_object *config,
				 struct b4ns_error *err)
{
	request->valid = member(config, "cni.dev/valid-attachments")
				 ?: member(config, "cni.dev/attachments");
	if (!is_null_or(request->valid, json_type_array))
		return fail(err, CNI_BAD_CONFIG, "cni.dev/valid-attachments is not a list");
	array_foreach(attachment, request->valid)
		if (!json_text(member(attachment, "containerID")) ||
		    !json_text(member(attachment, "ifname")))
			return fail(err, CNI_BAD_CONFIG,
				    "a valid attachment lacks its containerID or its ifname");
	return CNI_OK;
}

enum cni_error cni_request_read(struct cni_request *request,
				const struct cni_environment *environment,
				struct json_object *config, struct b4ns_error *err)
{
	const char *version = json_text(member(config, "cniVersion"));
	const char *network = json_text(member(config, "name"));
	enum cni_error r = read_command(request, environment->command, err);

	request->version = version ?: cni_versions[ARRAY_SIZE(cni_versions) - 2];
	if (r || request->command == CNI_VERSION ||
	    (r = check_version(request, version ?: "", err)))
		return r;
	if (!is_name(network))
		return fail(err, CNI_BAD_CONFIG, "the network's name is missing or invalid");
	snprintf(request->network, sizeof(request->network), ".cni%08" PRIx32,
		 (uint32_t)hash(0, network));
	if (request->command == CNI_STATUS)
		return CNI_OK;
	if (request->command == CNI_GC)
		return read_valid(request, config, err);
	r = read_attachment(request, environment, err);
	/* DEL must clean up after an ADD that failed for a bad port. */
	return r || request->command == CNI_DEL ? r : read_pod(request, config, err);
}
