/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <string.h>
#include <sys/param.h>

#include "bypass.h"
#include "frame.h"
#include "log.h"

#define COLLECTION "/v1/bypass"
#define CONNECTIONS_MAX 256
#define IDLE_SECONDS 30
#define RETRY_MS 100

struct body {
	struct json_buffer json;
	int error;
};

/* Each returns the HTTP status, and leaves either the reply, which may be none, or a message. */
typedef unsigned int handler_fn(const char *id, const struct body *body, struct json_object **reply,
				struct b4ns_error *err);

static struct {
	struct worker *worker;
	struct MHD_Daemon *daemon;
	int socket;
	struct watch listener;
	struct watch events;
	struct timer timer;
} api;

static unsigned int status_for(int error)
{
	if (error == -EEXIST || error == -EADDRINUSE)
		return MHD_HTTP_CONFLICT;
	return is_shortage(error) ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_BAD_REQUEST;
}

static unsigned int on_list(const char *id, const struct body *body, struct json_object **reply,
			    struct b4ns_error *err)
{
	*reply = json_object_new_array();
	list_for_each(struct served, served, &api.worker->containers, link)
		if (served->has_socket && !json_push(*reply, bypass_describe(served)))
			return status_for(-ENOMEM);
	return *reply ? MHD_HTTP_OK : status_for(-ENOMEM);
}

static unsigned int on_create(const char *id, const struct body *body, struct json_object **reply,
			      struct b4ns_error *err)
{
	const char *text = body->json.text ?: "";
	scoped_json request = NULL;
	struct frame frame = { 0 };
	struct served *served = NULL;
	int r = frame_scan(&frame, text, body->json.length, err);

	if (r >= 0)
		r = json_parse(text, body->json.length, "the request", &request, err);
	if (r == 0)
		r = bypass_create(api.worker, request, &served, err);
	if (r < 0)
		return status_for(r);
	*reply = bypass_describe(served);
	return MHD_HTTP_CREATED;
}

static unsigned int on_delete(const char *id, const struct body *body, struct json_object **reply,
			      struct b4ns_error *err)
{
	struct served *served = bypass_find(api.worker, id);

	if (!served)
		return fail(err, MHD_HTTP_NOT_FOUND, "no bypass %.100s", id);
	bypass_delete(served);
	return MHD_HTTP_OK;
}

static const struct route {
	const char *method;
	bool takes_id;
	handler_fn *handle;
} routes[] = {
	{ MHD_HTTP_METHOD_GET, false, on_list },
	{ MHD_HTTP_METHOD_POST, false, on_create },
	{ MHD_HTTP_METHOD_DELETE, true, on_delete },
};

static unsigned int dispatch(const char *method, const char *url, const struct body *body,
			     struct json_object **reply, struct b4ns_error *err)
{
	bool has_id = !strncmp(url, COLLECTION "/", sizeof(COLLECTION));

	if (body->error == -E2BIG)
		return fail(err, MHD_HTTP_CONTENT_TOO_LARGE, "the request is larger than %d MiB",
			    JSON_SIZE_MAX >> 20);
	if (body->error)
		return status_for(body->error);
	if (!has_id && strcmp(url, COLLECTION) != 0)
		return fail(err, MHD_HTTP_NOT_FOUND, "no such path: %.100s", url);
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (routes[i].takes_id == has_id && !strcmp(routes[i].method, method))
			return routes[i].handle(has_id ? url + sizeof(COLLECTION) : NULL, body,
						reply, err);
	return fail(err, MHD_HTTP_METHOD_NOT_ALLOWED, "%.20s is not allowed on %.100s", method,
		    url);
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       struct json_object *reply)
{
	const int style = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text = reply ? json_object_to_json_string_ext(reply, style) : "";
	struct MHD_Response *response = NULL;
	enum MHD_Result result;

	if (text)
		response = MHD_create_response_from_buffer(strlen(text), (void *)text,
							   MHD_RESPMEM_MUST_COPY);
	if (!response)
		return MHD_NO;
	if (reply)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result on_request(void *userdata, struct MHD_Connection *connection,
				  const char *url, const char *method, const char *version,
				  const char *data, size_t *length, void **state)
{
	struct b4ns_error err = { "out of memory" };
	struct body *body = *state;
	scoped_json reply = NULL;
	unsigned int status;

	if (!body) {
		*state = calloc(1, sizeof(struct body));
		return *state ? MHD_YES : MHD_NO;
	}
	if (*length) {
		body->error = body->error ?: json_buffer_append(&body->json, data, *length);
		*length = 0;
		return MHD_YES;
	}
	status = dispatch(method, url, body, &reply, &err);
	if (status >= MHD_HTTP_BAD_REQUEST) {
		log_debug("answered %u: %s", status, err.message);
		json_object_put(reply);
		reply = json_object_new_object();
		json_set_string(reply, "message", err.message);
	}
	return respond(connection, status, reply);
}

static void on_completed(void *userdata, struct MHD_Connection *connection, void **state,
			 enum MHD_RequestTerminationCode code)
{
	struct body *body = *state;

	if (body)
		free(body->json.text);
	free(body);
}

static void run(void)
{
	MHD_UNSIGNED_LONG_LONG delay;

	MHD_run(api.daemon);
	timer_stop(&api.timer);
	if (MHD_get_timeout(api.daemon, &delay) == MHD_YES)
		timer_start(&api.worker->loop, &api.timer, ((int)MIN(delay, 1000) + 1) * MSEC);
}

static void on_events(struct watch *watch, uint32_t events)
{
	run();
}

static void on_timer(struct timer *timer)
{
	run();
}

static void on_retry(struct timer *timer)
{
	if (loop_add(&api.worker->loop, api.socket, EPOLLIN, &api.listener) < 0)
		timer_start(&api.worker->loop, timer, RETRY_MS * MSEC);
}

/* The library would accept anybody. */
static void on_connection(struct watch *watch, uint32_t events)
{
	static struct timer retry = { .expired = on_retry };
	const struct sockaddr peer = { .sa_family = AF_UNIX };
	scoped_fd sock = accept4(api.socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (sock < 0 && errno != EAGAIN) {
		loop_remove(&api.worker->loop, api.socket);
		timer_start(&api.worker->loop, &retry, RETRY_MS * MSEC);
	}
	if (sock < 0 || !peer_is_same_user(sock, NULL))
		return;
	MHD_add_connection(api.daemon, fd_take(&sock), &peer, sizeof(peer));
	run();
}

static int api_start(struct worker *worker, int listener, struct b4ns_error *err)
{
	api.worker = worker;
	api.daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL,
				      on_request, NULL, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
				      NULL, MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX,
				      MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	if (!api.daemon)
		return fail(err, -ENOMEM, "cannot start the HTTP server");
	fcntl(listener, F_SETFL, O_NONBLOCK);
	api.socket = listener;
	api.listener.ready = on_connection;
	api.events.ready = on_events;
	api.timer.expired = on_timer;
	if (loop_add(&worker->loop,
		     MHD_get_daemon_info(api.daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EPOLLIN,
		     &api.events) < 0 ||
	    loop_add(&worker->loop, listener, EPOLLIN, &api.listener) < 0)
		return fail(err, -ENOMEM, "cannot start the HTTP server: %s", strerror(errno));
	bypass_resume_all(worker);
	return 0;
}

static void api_stop(struct worker *worker, bool for_good)
{
	MHD_stop_daemon(api.daemon);
	bypass_leave_all(worker, for_good);
}

const struct front api_front = { api_start, api_stop };
