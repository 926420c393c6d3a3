/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inbox.h"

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
	struct inbox *inbox;
	TAILQ_ENTRY(connection) link;
	pid_t sender;
	int fd;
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

static void complain(struct inbox *inbox, const char *message)
{
	int left = log_limit_take(&inbox->complaints, COMPLAINTS_MAX);

	if (left >= 0)
		log_warning("%s: %s%s", inbox->name, message,
			    left ? "" : " (muting such messages)");
}

static void connection_free(struct connection *c)
{
	struct inbox *inbox = c->inbox;

	TAILQ_REMOVE(&inbox->connections, c, link);
	inbox->n_connections--;
	inbox->bytes -= c->room;
	loop_close(inbox->loop, &c->watch);
	fd_drop(&c->fd);
	free(c->text);
	free(c);
	if (!inbox->n_connections)
		malloc_trim(0);
}

/* Closes the largest connection but @spare, or the oldest of equals. */
static void evict(struct inbox *inbox, const struct connection *spare)
{
	struct connection *victim = NULL;
	struct connection *c;

	TAILQ_FOREACH(c, &inbox->connections, link)
		if (c != spare && (!victim || c->room > victim->room))
			victim = c;
	if (!victim)
		return;
	complain(inbox, "too many unfinished messages; dropping one");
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
	c->inbox->bytes += room - c->room;
	c->text = text;
	c->room = room;
	while (c->inbox->bytes > INBOX_BYTES_MAX)
		evict(c->inbox, c);
	return 0;
}

/* Returns 1 once the message is whole, 0 before, or a negative errno. */
static int receive(struct connection *c, struct b4ns_error *err)
{
	/* A descriptor that finds no free number is lost, and its container with it. */
	int probe = fcntl(c->watch.fd, F_DUPFD_CLOEXEC, 0);
	ssize_t n;

	if (probe < 0)
		return -EMFILE;
	close(probe);
	if (make_room(c) < 0)
		return -ENOMEM;
	n = unix_receive_fd(c->watch.fd, c->text + c->length, c->room - c->length, &c->fd);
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
	struct letter letter = { c->text, c->frame.length, c->fd, c->watch.fd, c->sender };
	int r = c->inbox->deliver(c->inbox, &letter, err);

	c->fd = letter.fd;
	return r;
}

static void pause_watch(struct inbox *inbox, struct watch *watch)
{
	loop_unwatch(inbox->loop, watch);
	timer_start(inbox->loop, &inbox->retry, RETRY_MS);
}

static void on_readable(struct watch *watch, uint32_t events)
{
	struct connection *c = container_of(watch, struct connection, watch);
	struct b4ns_error err = { "" };
	int r = c->complete ? 1 : receive(c, &err);

	if (r == 0 && c->paused)
		r = loop_watch(c->inbox->loop, watch, EPOLLIN);
	c->paused = false;
	if (r == 0)
		return;
	if (r == 1) {
		c->complete = true;
		r = deliver(c, &err);
	}
	if (is_shortage(r)) {
		/* With nothing to read and nobody to send more, there is nothing to wait for. */
		if (!c->complete && recv(watch->fd, &(char){ 0 }, 1, MSG_PEEK) == 0) {
			connection_free(c);
			return;
		}
		c->paused = true;
		pause_watch(c->inbox, watch);
		return;
	}
	if (r < 0 && r != -ENODATA)
		complain(c->inbox, err.message);
	connection_free(c);
}

/* Idle connections must leave descriptors for containers. */
static unsigned int connections_max(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return (unsigned int)MIN(limit.rlim_cur / 4, INBOX_CONNECTIONS_MAX);
}

static void on_connection(struct watch *watch, uint32_t events)
{
	struct inbox *inbox = container_of(watch, struct inbox, listener);
	struct connection *c = calloc(1, sizeof(*c));
	scoped_fd sock = c ? accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK) : -1;

	if (sock < 0) {
		if (errno != EAGAIN)
			pause_watch(inbox, watch);
		free(c);
		return;
	}
	if (!peer_is_same_user(sock, &c->sender)) {
		complain(inbox, "refused a connection from another user");
		free(c);
		return;
	}
	if (inbox->n_connections >= connections_max())
		evict(inbox, NULL);
	c->watch = (struct watch){ fd_take(&sock), on_readable };
	c->inbox = inbox;
	c->fd = -1;
	TAILQ_INSERT_TAIL(&inbox->connections, c, link);
	inbox->n_connections++;
	if (loop_watch(inbox->loop, &c->watch, EPOLLIN) < 0) {
		c->paused = true;
		pause_watch(inbox, &c->watch);
	}
}

static void on_retry(struct timer *timer)
{
	struct inbox *inbox = container_of(timer, struct inbox, retry);
	struct connection *c;

	if (loop_watch(inbox->loop, &inbox->listener, EPOLLIN) < 0)
		pause_watch(inbox, &inbox->listener);
	/* A connection is always writable, so this runs its callback whether or not more has come. */
	TAILQ_FOREACH(c, &inbox->connections, link)
		if (c->paused && loop_watch(inbox->loop, &c->watch, EPOLLIN | EPOLLOUT) < 0)
			pause_watch(inbox, &c->watch);
}

void inbox_open(struct inbox *inbox, struct loop *loop, int fd)
{
	inbox->loop = loop;
	inbox->listener = (struct watch){ fd, on_connection };
	inbox->retry.expired = on_retry;
	TAILQ_INIT(&inbox->connections);
	fcntl(fd, F_SETFL, O_NONBLOCK);
	on_retry(&inbox->retry);
}

void inbox_close(struct inbox *inbox)
{
	if (!inbox->loop)
		return;
	for (struct connection *c = TAILQ_FIRST(&inbox->connections), *next; c; c = next) {
		next = TAILQ_NEXT(c, link);
		connection_free(c);
	}
	timer_stop(&inbox->retry);
	loop_unwatch(inbox->loop, &inbox->listener);
	inbox->loop = NULL;
}
