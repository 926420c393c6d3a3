/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CNI plugin.  It keeps no state: the supervisor holds a pod's ports, and registers the pod. */

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "port_list.h"
#include "request.h"
#include "settings.h"

static bool print(struct json_object *object, const char *version)
{
	return json_set_string(object, "cniVersion", version) &&
	       puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE)) >= 0 &&
	       fflush(stdout) == 0;
}

static enum cni_error reply(const struct cni_request *request, struct json_object *object,
			    struct b4ns_error *err)
{
	return print(object, request->version)
		       ? CNI_OK
		       : fail(err, CNI_IO_FAILURE, "cannot write the result: %m");
}

static enum cni_error version(const struct cni_request *request, struct b4ns_error *err)
{
	scoped_json object = json_object_new_object();
	struct json_object *list = json_object_new_array();
	bool whole = json_set(object, "supportedVersions", list);

	for (const char *const *known = cni_versions; *known && whole; known++)
		whole = json_push(list, json_object_new_string(*known));
	return reply(request, whole ? object : NULL, err);
}

static enum cni_error give(const struct cni_request *request, int netns, struct b4ns_error *err)
{
	scoped_json annotations = request->annotations ? json_object_get(request->annotations)
						       : json_object_new_object();
	struct client_container pod = { request->id, request->name, annotations, .netns = netns };
	scoped_settings settings = { 0 };
	struct supervisor supervisor;
	scoped_string spec = NULL;
	int r;

	if (cni_format_ports(request, &spec) < 0 ||
	    !json_set_string(annotations, ANNOTATION ".pod", "true"))
		return fail(err, CNI_TRY_AGAIN, "out of memory");
	if (settings_parse(&settings, annotations, err) < 0)
		return CNI_REFUSED;
	/* A pod that declines acceleration still needs its hostPorts, which are then relayed. */
	if (settings.disabled && !spec)
		return CNI_OK;
	if (settings.disabled)
		pod.annotations = NULL;
	if (supervisor_find(&supervisor, true, err) < 0)
		return CNI_TRY_AGAIN;
	r = supervisor_give_ports(&supervisor, &pod, spec, NULL, NULL, err);
	return r == 0 ? CNI_OK : is_shortage(r) ? CNI_TRY_AGAIN : CNI_REFUSED;
}

static enum cni_error add(const struct cni_request *request, struct b4ns_error *err)
{
	scoped_fd netns = open(request->netns, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	enum cni_error r;

	if (netns < 0)
		return fail(err, CNI_BAD_ENVIRONMENT, "CNI_NETNS: cannot open %.120s: %m",
			    request->netns);
	if (ioctl(netns, NS_GET_NSTYPE) != CLONE_NEWNET)
		return fail(err, CNI_BAD_ENVIRONMENT, "CNI_NETNS: %.120s is no network namespace",
			    request->netns);
	r = give(request, netns, err);
	/* A pod without hostPorts loses only speed. */
	if (r && request->n_ports == 0)
		fprintf(stderr, "bypass4netns: other nodes reach this pod by the overlay: %s\n",
			err->message);
	return r && request->n_ports > 0 ? r : reply(request, request->previous, err);
}

/* Leaves *@ret NULL if there is no supervisor, which then holds nothing. */
static enum cni_error list(struct supervisor *supervisor, struct json_object **ret,
			   struct b4ns_error *err)
{
	int r = supervisor_find(supervisor, false, err)
			?: supervisor_list_ports(supervisor, ret, err);

	return r < 0 && r != -ENOENT ? CNI_TRY_AGAIN : CNI_OK;
}

static enum cni_error del(const struct cni_request *request, struct b4ns_error *err)
{
	struct supervisor supervisor;
	int r = supervisor_find(&supervisor, false, err)
			?: supervisor_take_ports(&supervisor, request->id, NULL, err);

	/* An error would keep the plugins before us from cleaning up, and the ports go by themselves. */
	if (r < 0 && r != -ENOENT)
		fprintf(stderr, "bypass4netns: %s\n", err->message);
	return CNI_OK;
}

/* The supervisor lists ports in a row as one range. */
static bool is_in_range(const struct cni_port *port, struct json_object *range)
{
	struct ip address;
	struct port_row row = port_row_read(range, &address);

	return port_row_target(&row, port->is_udp ? "udp" : "tcp", port->host) ==
		       (int)port->container &&
	       row.address &&
	       (port->has_address ? ip_equal(&address, &port->address) : ip_is_any(&address));
}

static enum cni_error check(const struct cni_request *request, struct b4ns_error *err)
{
	struct supervisor supervisor;
	scoped_json held = NULL;
	enum cni_error r = request->n_ports ? list(&supervisor, &held, err) : CNI_OK;

	for (size_t i = 0; i < request->n_ports && !r; i++) {
		bool found = false;

		array_foreach(range, json_member(held, request->id, json_type_array))
			found |= is_in_range(&request->ports[i], range);
		if (!found)
			r = fail(err, CNI_LOST, "no supervisor holds hostPort %u for this pod",
				 request->ports[i].host);
	}
	return r;
}

static enum cni_error collect(const struct cni_request *request, struct b4ns_error *err)
{
	struct supervisor supervisor;
	scoped_json held = NULL;
	enum cni_error r = list(&supervisor, &held, err);
	struct json_object_iter each;

	if (r || !held)
		return r;
	json_object_object_foreachC(held, each) {
		if (cni_is_stale(request, each.key) &&
		    supervisor_take_ports(&supervisor, each.key, NULL, err) < 0)
			r = CNI_TRY_AGAIN;
	}
	return r;
}

/* A runtime starts no pod while STATUS fails, and most pods can do without a supervisor. */
static enum cni_error status(const struct cni_request *request, struct b4ns_error *err)
{
	return CNI_OK;
}

static enum cni_error (*const handlers[])(const struct cni_request *, struct b4ns_error *) = {
	[CNI_ADD] = add,    [CNI_DEL] = del,	   [CNI_CHECK] = check,
	[CNI_GC] = collect, [CNI_STATUS] = status, [CNI_VERSION] = version,
};

int main(void)
{
	struct cni_environment environment = { getenv("CNI_COMMAND"), getenv("CNI_CONTAINERID"),
					       getenv("CNI_IFNAME"), getenv("CNI_NETNS"),
					       getenv("CNI_ARGS") };
	__attribute__((cleanup(cni_request_clear))) struct cni_request request = { 0 };
	struct b4ns_error unread, err;
	scoped_json config = NULL;
	scoped_json error = NULL;
	enum cni_error code;
	int r = 0;

	/* Without a command, somebody may be at a terminal. */
	if (environment.command)
		r = json_read_fd(STDIN_FILENO, "the configuration", &config, &unread);
	code = cni_request_read(&request, &environment, config, &err);
	if (r < 0 && code == CNI_BAD_VERSION)
		code = fail(&err, r == -EINVAL || r == -E2BIG ? CNI_BAD_JSON : CNI_IO_FAILURE, "%s",
			    unread.message);
	code = code ?: handlers[request.command](&request, &err);
	if (code == CNI_OK)
		return EXIT_SUCCESS;
	error = json_object_new_object();
	if (json_set_number(error, "code", code) && json_set_string(error, "msg", err.message))
		print(error, request.version);
	return EXIT_FAILURE;
}
