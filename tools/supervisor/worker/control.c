/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "control.h"

#include "logs.h"
#include "members.h"
#include "ports.h"
#include "served.h"
#include "status.h"
#include "unixsock.h"

struct request {
	struct worker *worker;
	struct json_object *json;
	const char *spec;
	struct served *served; /* the one that "container" or "id" names, or NULL */
	int *fd;
	struct json_object *reply; /* starts as an empty object */
};

static struct served *find_container(struct worker *worker, const char *id)
{
	list_for_each(struct served, served, &worker->containers, link)
		if (status_lists(served) &&
		    member_find(served, member_key(served->owner, hash_text(id))))
			return served;
	list_for_each(struct served, served, &worker->containers, link)
		if (status_lists(served) && !strcmp(served->id, id))
			return served;
	return NULL;
}

static int on_status(struct request *request, struct b4ns_error *err)
{
	json_object_put(request->reply);
	request->reply = status_describe(request->worker);
	return 0;
}

static int change(struct request *request, typeof(b4ns_publish_add) *how, struct b4ns_error *err)
{
	int r = how(request->worker->ctx, request->served ? request->served->container : NULL,
		    request->spec, err);

	return r < 0 ? r : on_status(request, err);
}

static int on_add(struct request *request, struct b4ns_error *err)
{
	return change(request, b4ns_publish_add, err);
}

static int on_remove(struct request *request, struct b4ns_error *err)
{
	return change(request, b4ns_publish_remove, err);
}

static int on_debug(struct request *request, struct b4ns_error *err)
{
	if (!request->served || *request->fd < 0)
		return fail(err, -EINVAL, "\"debug\" needs a container and a socket");
	logs_follow(request->served, fd_take(request->fd));
	return 0;
}

static int on_give(struct request *request, struct b4ns_error *err)
{
	struct served *served = request->served;
	struct json_object *left = json_object_new_array();

	if (!json_set(request->reply, "left", left))
		return -ENOMEM;
	if (!served)
		return fail(err, -ENOENT, "the network namespace has no process any more");
	if (!request->spec)
		return 0;
	ports_forget_left(served, request->spec);
	if (json_member_number(request->json, "partly"))
		return ports_take_what_is_free(served, request->spec,
					       json_member_string(request->json, "cause"), left);
	return b4ns_publish_ensure(request->worker->ctx, served->container, request->spec, err);
}

static int on_take(struct request *request, struct b4ns_error *err)
{
	struct served *served = request->served;
	struct member *name;
	int r;

	if (!served)
		return 0;
	if (request->spec) {
		ports_forget_left(served, request->spec);
		r = b4ns_publish_remove(request->worker->ctx, served->container, request->spec,
					err);
		return r == -ENOENT ? 0 : r;
	}
	name = member_find(served, netns_key(served->owner,
					     hash_text(json_member_string(request->json, "id"))));
	worker_report(request->worker, VERB_DROP, &name->saved, -1);
	served_remove_member(served, name);
	worker_sync(request->worker);
	return 0;
}

static int on_list(struct request *request, struct b4ns_error *err)
{
	return json_set(request->reply, "ports", status_list_names(request->worker)) ? 0 : -ENOMEM;
}

static const struct command {
	const char *name;
	int (*run)(struct request *request, struct b4ns_error *err);
} commands[] = {
	{ "status", on_status }, { "add", on_add },   { "remove", on_remove },
	{ "debug", on_debug },	 { "give", on_give }, { "take", on_take },
	{ "list", on_list },
};

static int execute(struct request *request, struct b4ns_error *err)
{
	static const char *const texts[] = { "command", "spec", "container", "id" };
	const char *name = json_member_string(request->json, "command") ?: "";
	const char *container = json_member_string(request->json, "container");
	const char *id = json_member_string(request->json, "id");

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (json_object_object_get(request->json, texts[i]) &&
		    !json_member_string(request->json, texts[i]))
			return fail(err, -EINVAL, "\"%s\" must be a string", texts[i]);
	if (id)
		request->served = members_find_name(request->worker, id);
	else if (container && (!strcmp(name, "give") || !strcmp(name, "take")))
		return fail(err, -EINVAL, "\"%s\" needs an \"id\"", name);
	else if (container && !(request->served = find_container(request->worker, container)))
		return fail(err, -ENOENT, "no container %.64s", container);
	request->spec = json_member_string(request->json, "spec");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return commands[i].run(request, err);
	return fail(err, -EINVAL, "unknown command '%.40s'", name);
}

static void send_reply(int sock, struct json_object *reply)
{
	scoped_fd file = json_to_memfd(reply);

	unix_send_fd(sock, "\n", 1, file);
}

static void send_error(int sock, int code, const struct b4ns_error *err)
{
	scoped_json reply = json_object_new_object();

	if (json_set_string(reply, "error", err->message) && json_set_number(reply, "errno", -code))
		send_reply(sock, reply);
}

static int on_request(struct json_socket *server, struct json_message *incoming,
		      struct b4ns_error *err)
{
	struct request request = { container_of(server, struct worker, control),
				   .fd = incoming->fds };
	int r = json_parse(incoming->text, incoming->length, "the message", &request.json, err);

	if (r < 0)
		return r;
	error_format(err, "out of memory");
	request.reply = json_object_new_object();
	r = execute(&request, err);
	ports_report(request.worker);
	if (r < 0)
		send_error(incoming->sock, r, err);
	else
		send_reply(incoming->sock, request.reply);
	json_object_put(request.reply);
	json_object_put(request.json);
	/* The request has had its effect, so it must not be delivered again even if no reply went. */
	return 0;
}

void control_greet(struct worker *worker, struct served *served, int *sock)
{
	const struct options *options = worker->options;
	bool adds_ports = options->publish || options->cluster.endpoints ||
			  options->cluster.n_redirects || options->defaults.flags;
	scoped_json greeting = json_object_new_object();

	if (*sock < 0)
		return;
	if (served && served->refusal.message[0]) {
		send_error(*sock, -ECANCELED, &served->refusal);
		served->refusal.message[0] = '\0';
		return;
	}
	/* The keeper and the service manager, too, are to have let go of ports that have ended. */
	ports_report(worker);
	if (!json_set_boolean(greeting, "adds_ports", adds_ports))
		return;
	send_reply(*sock, greeting);
	json_socket_adopt(&worker->control, sock);
}

void control_open(struct worker *worker, int listener)
{
	worker->control.name = "control";
	worker->control.deliver = on_request;
	json_socket_open(&worker->control, &worker->loop, listener);
}
