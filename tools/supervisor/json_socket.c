/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "json_socket.h"

#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "frame.h"
#include "unixsock.h"

#define RETRY_MS 100
#define COMPLAINTS_MAX 100

/* It may be idle for any time: crun connects at "create", and can wait for "start" to send. */
struct connection {
	struct watch watch;
	struct json_socket *server;
	struct list link;
	int sock;
	pid_t sender;
	int fds[2];
	char *text;
	size_t length;
	size_t room;
	struct frame frame;
	bool complete;
	bool paused;
};

bool peer_is_same_user(int sock, pid_t *pid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(sock, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return false;
	if (pid)
		*pid = peer.pid;
	return peer.uid == geteuid();
}

static void complain(struct json_socket *server, const char *message)
{
	int left = log_limit_take(&server->complaints, COMPLAINTS_MAX);

	if (left >= 0)
		log_warning("%s: %s%s", server->name, message,
			    left ? "" : " (muting such messages)");
}

static void connection_free(struct connection *c)
{
	struct json_socket *server = c->server;

	list_remove(&c->link);
	server->n_connections--;
	server->bytes -= c->room;
	loop_drop(server->loop, &c->sock);
	fd_drop(&c->fds[0]);
	fd_drop(&c->fds[1]);
	free(c->text);
	free(c);
	if (!server->n_connections)
		malloc_trim(0);
}

/* Closes the largest connection but @spare, or the oldest of equals. */
static void evict(struct json_socket *server, const struct connection *spare)
{
	struct connection *victim = NULL;

	list_for_each(struct connection, c, &server->connections, link)
		if (c != spare && (!victim || c->room > victim->room))
			victim = c;
	if (!victim)
		return;
	complain(server, "too many unfinished messages; dropping one");
	connection_free(victim);
}

static int make_room(struct connection *c)
{
	size_t room = MIN(MAX(2 * c->room, 4096), JSON_SIZE_MAX + 1);
	char *text;

	if (c->length < c->room)
		return 0;
	text = realloc(c->text, room);
	if (!text)
		return -ENOMEM;
	c->server->bytes += room - c->room;
	c->text = text;
	c->room = room;
	while (c->server->bytes > JSON_SOCKET_BYTES_MAX)
		evict(c->server, c);
	return 0;
}

/* Returns 1 once the message is whole, 0 before, or a negative errno. */
static int receive(struct connection *c, struct b4ns_error *err)
{
	/* A descriptor that finds no free number is lost, and its container with it. */
	int probe = fcntl(c->sock, F_DUPFD_CLOEXEC, 0);
	ssize_t n;

	if (probe < 0)
		return -EMFILE;
	close(probe);
	if (make_room(c) < 0)
		return -ENOMEM;
	n = unix_receive_fd(c->sock, c->text + c->length, c->room - c->length,
			    &c->fds[c->fds[0] >= 0]);
	if (n == -EAGAIN)
		return 0;
	if (n <= 0)
		return c->length ? fail(err, -EPIPE, "the message is truncated after %zu bytes",
					c->length)
				 : -ENODATA;
	c->length += (size_t)n;
	return frame_scan(&c->frame, c->text, c->length, err);
}

static int deliver(struct connection *c, struct b4ns_error *err)
{
	struct json_message incoming = {
		c->text, c->frame.length, { c->fds[0], c->fds[1] }, c->sock, c->sender
	};
	int r = c->server->deliver(c->server, &incoming, err);

	memcpy(c->fds, incoming.fds, sizeof(c->fds));
	return r;
}

static void pause_watch(struct json_socket *server, int fd)
{
	loop_remove(server->loop, fd);
	timer_start(server->loop, &server->retry, RETRY_MS * MSEC);
}

static void on_readable(struct watch *watch, uint32_t events)
{
	struct connection *c = container_of(watch, struct connection, watch);
	struct b4ns_error err = { "" };
	int r = c->complete ? 1 : receive(c, &err);

	if (r == 0 && c->paused)
		r = loop_set(c->server->loop, c->sock, EPOLLIN, watch);
	c->paused = false;
	if (r == 0)
		return;
	if (r == 1) {
		c->complete = true;
		r = deliver(c, &err);
	}
	if (is_shortage(r)) {
		/* With nothing to read and nobody to send more, there is nothing to wait for. */
		if (!c->complete && recv(c->sock, &(char){ 0 }, 1, MSG_PEEK) == 0) {
			connection_free(c);
			return;
		}
		c->paused = true;
		pause_watch(c->server, c->sock);
		return;
	}
	if (r < 0 && r != -ENODATA)
		complain(c->server, err.message);
	if (r < 0 && c->server->tells_errors)
		unix_send_fd(c->sock, err.message, strlen(err.message), -1);
	connection_free(c);
}

/* Idle connections must leave descriptors for containers. */
static unsigned int connections_max(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return (unsigned int)MIN(limit.rlim_cur / 4, JSON_SOCKET_CONNECTIONS_MAX);
}

static void take_connection(struct json_socket *server, struct connection *c, int sock)
{
	if (server->n_connections >= connections_max())
		evict(server, NULL);
	c->sock = sock;
	c->watch.ready = on_readable;
	c->server = server;
	c->fds[0] = c->fds[1] = -1;
	list_append(&server->connections, &c->link);
	server->n_connections++;
	if (loop_add(server->loop, c->sock, EPOLLIN, &c->watch) < 0) {
		c->paused = true;
		pause_watch(server, c->sock);
	}
}

static void on_connection(struct watch *watch, uint32_t events)
{
	struct json_socket *server = container_of(watch, struct json_socket, watch);
	struct connection *c = calloc(1, sizeof(*c));
	scoped_fd sock =
		c ? accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK) : -1;

	if (sock >= 0 && peer_is_same_user(sock, &c->sender)) {
		take_connection(server, c, fd_take(&sock));
		return;
	}
	if (sock >= 0)
		complain(server, "refused a connection from another user");
	else if (errno != EAGAIN)
		pause_watch(server, server->listener);
	free(c);
}

void json_socket_adopt(struct json_socket *server, int *sock)
{
	struct connection *c = calloc(1, sizeof(*c));

	if (c && peer_is_same_user(*sock, &c->sender))
		take_connection(server, c, fd_take(sock));
	else
		free(c);
}

void json_socket_for_each_silent(struct json_socket *server,
				 void (*visit)(struct json_socket *server, int sock))
{
	if (!server->loop)
		return;
	list_for_each(struct connection, c, &server->connections, link)
		if (!c->length)
			visit(server, c->sock);
}

static void on_retry(struct timer *timer)
{
	struct json_socket *server = container_of(timer, struct json_socket, retry);

	if (server->listener >= 0 &&
	    loop_set(server->loop, server->listener, EPOLLIN, &server->watch) < 0)
		pause_watch(server, server->listener);
	/* A connection is always writable, so this runs its callback whether or not more has come. */
	list_for_each(struct connection, c, &server->connections, link)
		if (c->paused && loop_set(server->loop, c->sock, EPOLLIN | EPOLLOUT, &c->watch) < 0)
			pause_watch(server, c->sock);
}

void json_socket_open(struct json_socket *server, struct loop *loop, int fd)
{
	server->loop = loop;
	server->listener = fd;
	server->watch.ready = on_connection;
	server->retry.expired = on_retry;
	list_init(&server->connections);
	fcntl(fd, F_SETFL, O_NONBLOCK);
	on_retry(&server->retry);
}

void json_socket_close(struct json_socket *server)
{
	if (!server->loop)
		return;
	list_for_each(struct connection, c, &server->connections, link)
		connection_free(c);
	timer_stop(&server->retry);
	loop_remove(server->loop, server->listener);
	server->loop = NULL;
}
