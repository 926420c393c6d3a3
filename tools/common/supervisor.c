/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "supervisor.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/proc.h"
#include "exchange.h"
#include "launch.h"
#include "paths.h"
#include "unixsock.h"

/* A worker may be giving way to the next.  Each request can be repeated. */
#define ATTEMPTS 5
#define RETRY_US 100000

/* Returns a connection on which the keeper has taken @message. */
static int tell_keeper(const char *path, struct json_object *message, int first_fd, int second_fd,
		       struct b4ns_error *err)
{
	scoped_fd sock = unix_connect(path, err);
	int r = sock < 0 ? sock
			 : exchange_send(sock, message, first_fd, second_fd, err)
				   ?: exchange_await_keeper(sock, err);

	return r < 0 ? r : fd_take(&sock);
}

/* Sends @message to the keeper and then @request, if any, to the worker.  *@ret is the last reply. */
static int ask_once(const char *path, struct json_object *message, int fd,
		    struct json_object *request, struct json_object **ret, struct b4ns_error *err)
{
	scoped_fd sock = tell_keeper(path, message, fd, -1, err);
	scoped_json greeting = NULL;
	int r = sock < 0 ? sock : exchange_await_reply(sock, request ? &greeting : ret, err);

	if (r < 0 || !request)
		return r;
	return exchange_send(sock, request, -1, -1, err) ?: exchange_await_reply(sock, ret, err);
}

static int ask(const char *path, struct json_object *message, int fd, struct json_object *request,
	       struct json_object **ret, struct b4ns_error *err)
{
	int r = ask_once(path, message, fd, request, ret, err);

	for (int i = 1; r == -EPIPE && i < ATTEMPTS; i++) {
		usleep(RETRY_US);
		r = ask_once(path, message, fd, request, ret, err);
	}
	return r;
}

static int ask_worker(const char *path, struct json_object *request, struct json_object **ret,
		      struct b4ns_error *err)
{
	scoped_json hello = exchange_command("hello", NULL);

	return ask(path, hello, -1, request, ret, err);
}

static int greet(const char *path, struct supervisor *ret, struct b4ns_error *err)
{
	scoped_json greeting = NULL;
	int r = ask_worker(path, NULL, &greeting, err);

	ret->adds_ports = json_member_number(greeting, "adds_ports");
	if (r == 0)
		snprintf(ret->path, sizeof(ret->path), "%s", path);
	return r == -ECONNREFUSED ? -ENOENT : r;
}

/*
 * The usual socket is for a supervisor in the user's own user namespace, which can serve every
 * engine.  One that is started within an engine's can serve only that, and has a socket named for it.
 */
struct places {
	char usual[PATH_MAX];
	char private[PATH_MAX];
	bool usual_is_taken; /* by a supervisor that is too old, or serves one container */
};

/* The private one comes first: an exec session must go where its container went. */
static int search(struct places *places, struct supervisor *ret, struct b4ns_error *err)
{
	int r = greet(places->private, ret, err);

	if (r != -ENOENT || places->usual_is_taken)
		return r;
	r = greet(places->usual, ret, err);
	places->usual_is_taken = r == -EPIPE || r == -EINVAL;
	if (places->usual_is_taken)
		return fail(
			err, -ENOENT,
			"the supervisor at %s is an older one, or serves one container: restart it",
			places->usual);
	return r == -ENOENT ? fail(err, r, "no supervisor listens at %s", places->usual) : r;
}

int supervisor_find(struct supervisor *ret, bool may_start, struct b4ns_error *err)
{
	struct places places = { 0 };
	char name[48], folder[PATH_MAX];
	scoped_fd lock = -1;
	int r;

	snprintf(name, sizeof(name), "userns-%ju.sock", (uintmax_t)proc_inode("self/ns/user"));
	r = path_default_listener(places.usual, err)
		    ?: path_in_state_dir(name, places.private, err);
	r = r ?: search(&places, ret, err);
	if (r != -ENOENT || !may_start || path_state_dir(folder, NULL) < 0)
		return r;
	/* An engine starts many containers at once. */
	lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
	r = search(&places, ret, err);
	if (r != -ENOENT)
		return r;
	return launch_supervisor(places.usual_is_taken ? NULL : places.usual, places.private, err)
		       ?: search(&places, ret, err);
}

static bool add_annotations(struct json_object *state, struct json_object *annotations)
{
	return !annotations || json_set(state, "annotations", json_object_get(annotations));
}

static struct json_object *describe(const char *command, const struct client_container *container,
				    const char *metadata)
{
	scoped_json message = exchange_command(command, "metadata", metadata, NULL);
	struct json_object *state = json_object_new_object();

	if (!json_set(message, "state", state) || !json_set_string(state, "id", container->id) ||
	    !json_set_string(state, "status", container->is_exec ? "running" : "creating") ||
	    !json_set_number(state, "pid", container->pid) ||
	    !json_set_string(state, "name", container->name) ||
	    !add_annotations(state, container->annotations))
		return NULL;
	return json_object_get(message);
}

/* A process id means nothing to a supervisor in another pid namespace, but a descriptor does. */
static int open_netns(const struct client_container *container)
{
	return container->netns < 0 ? proc_open("%d/ns/net", container->pid)
				    : fd_copy(container->netns);
}

int supervisor_hand_over(const struct supervisor *supervisor,
			 const struct client_container *container, int listener, unsigned int flags,
			 struct b4ns_error *err)
{
	scoped_fd netns = container->is_exec ? -1 : open_netns(container);
	char metadata[B4NS_METADATA_MAX];
	scoped_json message = NULL;
	scoped_json verdict = NULL;
	scoped_fd sock = -1;

	b4ns_filter_format_metadata(flags, metadata);
	message = describe("listener", container, metadata);
	sock = tell_keeper(supervisor->path, message, listener, netns, err);
	if (sock < 0)
		return sock;
	/* The keeper has the listener, whatever may become of this worker. */
	return exchange_await_reply(sock, &verdict, err) == -ECANCELED ? -ECANCELED : 0;
}

int supervisor_give_ports(const struct supervisor *supervisor,
			  const struct client_container *container, const char *spec,
			  struct json_object **left, const char *cause, struct b4ns_error *err)
{
	scoped_json message = describe("netns", container, NULL);
	scoped_json request = exchange_command("give", "id", container->id, "spec",
					       spec && *spec ? spec : NULL, "cause", cause, NULL);
	scoped_fd netns = open_netns(container);
	scoped_json reply = NULL;
	int r;

	if (netns < 0)
		return fail(err, netns, "cannot open the container's network namespace: %s",
			    strerror(-netns));
	if (!json_set_boolean(request, "partly", left != NULL))
		return fail(err, -ENOMEM, "out of memory");
	r = ask(supervisor->path, message, netns, request, &reply, err);
	if (r == 0 && left)
		*left = json_object_get(json_object_object_get(reply, "left"));
	return r;
}

int supervisor_take_ports(const struct supervisor *supervisor, const char *id, const char *spec,
			  struct b4ns_error *err)
{
	scoped_json request = exchange_command("take", "id", id, "spec", spec, NULL);
	scoped_json reply = NULL;

	return request ? ask_worker(supervisor->path, request, &reply, err)
		       : error_from_code(err, -ENOMEM);
}

int supervisor_list_ports(const struct supervisor *supervisor, struct json_object **ret,
			  struct b4ns_error *err)
{
	scoped_json request = exchange_command("list", NULL);
	scoped_json reply = NULL;
	int r = request ? ask_worker(supervisor->path, request, &reply, err)
			: error_from_code(err, -ENOMEM);

	if (r == 0)
		*ret = json_object_get(json_object_object_get(reply, "ports"));
	return r;
}
