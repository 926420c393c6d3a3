/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Serving the program's accept from its own listener. */

#include "accept/inbound.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "caller/holders.h"
#include "caller/setsockopt.h"
#include "relay/relay.h"
#include "socket/socket.h"

/* So many clients in a row may share a doorbell before those from inside have their turn. */
#define STREAK_MAX 32

struct acceptance {
	struct request *request;
	struct service *service;
	const struct snapshot *listener;
	uint64_t cookie;
	int flags; /* accept4's */
	bool blocking;
};

/* Returns the caller's new descriptor. @inode is that of @fd, or 0. */
static int deliver(const struct acceptance *call, int fd, ino_t inode, const struct endpoint *peer)
{
	struct request *request = call->request;
	int r = request->args[1] ? request_write_address(request, peer, call->listener->family) : 0;
	struct stat info = { .st_ino = inode };

	if (r == 0 && (inode || (r = checked(fstat(fd, &info))) == 0)) {
		request->slot->installing = info.st_ino;
		r = request_install(request, fd, -1, call->flags & SOCK_CLOEXEC);
	}
	return r;
}

/*
 * A connection inherits the options that its listener had at some time since its handshake. In a
 * steady stream of clients, no program can tell that from a millisecond before.
 */
static const struct options *inherited_options(const struct acceptance *call,
					       const struct client *client)
{
	struct inbound *inbound = call->service->inbound;
	struct inheritance **kept = &inbound->inheritance;
	struct service *service = call->service;
	struct options *options;

	if (!*kept && !(*kept = calloc(1, sizeof(**kept))))
		return NULL;
	options = &(*kept)->options;
	if ((*kept)->cookie == call->cookie &&
	    (*kept)->read_at > client->arrived - (service_is_steady(service) ? MSEC : 0))
		return options;
	(*kept)->cookie = 0;
	(*kept)->read_at = time_now();
	if (caller_options(inbound->callers, call->request, call->listener->fd, AF_INET,
			   USE_INHERITED, options) < 0)
		return NULL;
	(*kept)->cookie = call->cookie;
	service->defers = options_get(options, IPPROTO_TCP, TCP_DEFER_ACCEPT);
	service->shares_port = options_get(options, SOL_SOCKET, SO_REUSEPORT);
	return options;
}

/* Makes the client's socket look as if the listener had accepted it. */
static enum b4ns_reason dress(const struct acceptance *call, struct client *client)
{
	struct service *service = call->service;
	struct inbound *inbound = service->inbound;
	struct label label = { LABEL_LOCAL,
			       call->listener->family,
			       { inbound->network->address[0], service->key.port } };
	const struct options *options = inherited_options(call, client);

	if (!options)
		return B4NS_REASON_RESOURCES;
	if (options->foreign || options_apply(options, client->fd, AF_INET) < 0)
		return B4NS_REASON_SOCKET_OPTION;
	return name_socket(inbound->callers, client->fd, AF_INET, &label, &client->inode) < 0
		       ? B4NS_REASON_RESOURCES
		       : B4NS_REASON_NONE;
}

/* The client is kept until the program surely has it. */
static int hand_over(const struct acceptance *call, struct client *client, int *far_end)
{
	bool nonblocking = call->flags & SOCK_NONBLOCK;
	int r;

	if (client->nonblocking != nonblocking)
		socket_set_nonblocking(client->fd, nonblocking);
	client->nonblocking = nonblocking;
	r = deliver(call, client->fd, client->inode, &client->peer);
	(r < 0 ? client_requeue : client_delivered)(client, far_end);
	return r;
}

/* A relayed client is shown as its doorbell only where its own address would mislead or not fit. */
static const struct endpoint *shown(const struct acceptance *call, const struct endpoint *real,
				    const struct endpoint *bell)
{
	return !ip_is_loopback(&real->ip) &&
			       (ip_is_v4(&real->ip) || call->listener->family == AF_INET6)
		       ? real
		       : bell;
}

static int answer_bell(const struct acceptance *call, struct client *client, int *far_end)
{
	struct service *service = call->service;
	int r;

	if (!client->reason && !client->native) {
		client->reason = dress(call, client);
		service->plain = client->reason || service->defers || service->shares_port
					 ? 0
					 : call->cookie;
	}
	if (!client->reason)
		return hand_over(call, client, far_end);
	r = deliver(call, *far_end, 0, shown(call, &client->peer, &client->bell.from));
	if (r < 0)
		client_requeue(client, far_end);
	else
		client_relay(client, client->reason);
	return r;
}

static int pass_native(const struct acceptance *call, int *fd, const struct endpoint *peer)
{
	struct service *service = call->service;
	struct client *client;
	struct endpoint real;
	int r;

	if (relay_find_client(service->inbound->relay, peer, service->key.port, &real))
		peer = shown(call, &real, peer);
	r = deliver(call, *fd, 0, peer);
	/* It cannot go back into the backlog, so it gets a doorbell like any other. */
	if (r < 0 && (client = client_new(service, fd, peer))) {
		client->native = true;
		client->nonblocking = call->flags & SOCK_NONBLOCK;
	}
	return r;
}

/* The listener's file is the program's too, and there is no flag for one call. */
static int take_from_backlog(const struct acceptance *call, struct endpoint *peer)
{
	int listener = call->listener->fd, fd;

	if (!(socket_poll(listener, POLLIN) & POLLIN))
		return -EAGAIN;
	if (call->blocking) {
		call->request->slot->unblocked = true;
		socket_set_nonblocking(listener, true);
	}
	fd = socket_accept(listener, call->flags & SOCK_NONBLOCK, peer);
	if (call->blocking) {
		socket_set_nonblocking(listener, false);
		call->request->slot->unblocked = false;
	}
	return fd;
}

/* Returns -EAGAIN if no client can do without a doorbell. */
static int take_unannounced(const struct acceptance *call)
{
	struct service *service = call->service;
	struct client *client = service->plain == call->cookie ? doorbell_skip(service) : NULL;
	int none = -1;

	if (!client)
		return -EAGAIN;
	client->reason = dress(call, client);
	if (client->reason || service->defers || service->shares_port) {
		service->plain = 0;
		return -EAGAIN;
	}
	return hand_over(call, client, &none);
}

static int serve(const struct acceptance *call)
{
	struct service *service = call->service;
	struct client *client;
	struct endpoint peer;
	scoped_fd fd = -1;
	int r;

	/* Each further doorbell would otherwise hold up the backlog for a streak of its own. */
	if (service->n_rung <= 1 && service->streak++ < STREAK_MAX &&
	    (r = take_unannounced(call)) != -EAGAIN)
		return r;
	service->streak = 0;
	fd = take_from_backlog(call, &peer);
	if (fd == -EAGAIN)
		return take_unannounced(call);
	/* The program's own call has the descriptor that we lack. A doorbell is then relayed. */
	if (fd < 0)
		return ANSWER_CONTINUE;
	if (bell_misfired(service, &peer))
		return take_unannounced(call);
	client = doorbell_owner(service, &peer);
	return client ? answer_bell(call, client, &fd) : pass_native(call, &fd, &peer);
}

/* Picks up where a supervisor died. Returns the descriptor that it had installed, or -1. */
static int recover(struct request *request, const struct snapshot *listener)
{
	struct journal_slot *slot = request->slot;

	if (slot->unblocked)
		socket_set_nonblocking(listener->fd, false);
	slot->unblocked = false;
	return slot->installing ? holder_find_number(request->tid, slot->installing) : -1;
}

/* Fetches the listener, and returns its service or NULL. The one of the last call is known already. */
static struct service *identify(struct inbound *inbound, const struct request *request,
				struct snapshot *socket, uint64_t *cookie)
{
	struct regular *last = &inbound->regular;

	*socket = (struct snapshot){ .fd = task_fetch(inbound->callers, request,
						      request_fd(request)) };
	*cookie = socket_cookie(socket->fd, SO_COOKIE);
	if (*cookie == 0)
		return NULL;
	if (*cookie != last->cookie) {
		if (snapshot_fill(inbound->callers, socket) < 0 || !snapshot_is_stream(socket) ||
		    socket->netns != inbound->network->own->cookie)
			return NULL;
		*last = (struct regular){ *cookie, socket->family, socket->local };
	}
	socket->family = last->family;
	socket->local = last->local;
	if (socket_get(socket->fd, SOL_SOCKET, SO_ACCEPTCONN) <= 0 ||
	    !inbound_reaches(inbound, &socket->local.ip))
		return NULL;
	return service_find(inbound, socket->local.port, IPPROTO_TCP);
}

int accept_try(struct inbound *inbound, struct request *request, struct snapshot *socket)
{
	struct acceptance call = { request, .listener = socket, .flags = (int)request->args[3] };
	int r;

	if (call.flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC))
		return ANSWER_CONTINUE;
	call.service = identify(inbound, request, socket, &call.cookie);
	if ((r = recover(request, socket)) >= 0)
		return r;
	if (!call.service)
		return ANSWER_CONTINUE;

	call.blocking = !(fcntl(socket->fd, F_GETFL) & O_NONBLOCK);
	call.service->untrapped = false;
	call.service->accepted_lately = true;
	r = serve(&call);
	call.service->steady += r >= 0 && !service_is_steady(call.service);
	if (r != -EAGAIN || !call.blocking)
		doorbells_ring(call.service);
	return r == -EAGAIN && call.blocking ? ANSWER_LATER : r;
}

int on_accept(struct inbound *inbound, struct request *request)
{
	scoped_snapshot socket = { .fd = -1 };
	struct task *task;
	int answer;

	if (inbound->by_port.count == 0 || !request_may_write(request))
		return ANSWER_CONTINUE;
	answer = accept_try(inbound, request, &socket);
	if (answer != ANSWER_CONTINUE && task_get(inbound->callers, request, &task) == 0)
		task->serves = true;
	/* After a former supervisor's ADDFD, the caller's state no longer tells of signals. */
	if (answer == ANSWER_LATER &&
	    (request->slot->installing || waiter_add(inbound, request, socket.fd) < 0))
		return ANSWER_CONTINUE;
	return answer;
}
