/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Serving the program's accept from its own listener. */

#include "accept/inbound.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/socket.h"
#include "caller/holders.h"
#include "caller/setsockopt.h"

/*
 * Returns the caller's new descriptor. @inode is that of @fd, or 0. The kernel waits here until the
 * caller has run, and other threads may serve the container meanwhile.
 */
static int install(const struct acceptance *call, int fd, ino_t inode, const struct endpoint *peer)
{
	struct request *request = call->request;
	struct stat info = { .st_ino = inode };
	int r;

	request->may_step_aside = true;
	r = request->args[1] ? request_write_address(request, peer, call->listener.family) : 0;
	if (r == 0 && (inode || (r = checked(fstat(fd, &info))) == 0)) {
		request->slot->installing = info.st_ino;
		r = request_install(request, fd, -1, call->flags & SOCK_CLOEXEC);
	}
	request->may_step_aside = false;
	return r;
}

/* The same for a socket from the backlog. If even that is denied, the program must accept itself. */
static int install_inner(const struct acceptance *call, int fd, const struct endpoint *peer)
{
	int r = install(call, fd, 0, peer);

	if (r != -EACCES)
		return r;
	call->service->inbound->installs = INSTALLS_NONE;
	return ANSWER_CONTINUE;
}

static const struct options *listener_options(const struct acceptance *call,
					      const struct client *client, struct options *room)
{
	struct service *service = call->service;
	const struct options *recent = recent_options_find(call, client);

	if (recent)
		return recent;
	if (caller_options(service->inbound->callers, call->request, call->listener.fd, AF_INET,
			   USE_INHERITED, room) < 0)
		return NULL;
	service->defers = options_get(room, IPPROTO_TCP, TCP_DEFER_ACCEPT);
	service->shares_port = options_get(room, SOL_SOCKET, SO_REUSEPORT);
	recent_options_keep(call, room);
	return room;
}

/* Makes the client's socket look as if the listener had accepted it, or says why not. */
static enum b4ns_reason inherit_from_listener(const struct acceptance *call, struct client *client)
{
	struct service *service = call->service;
	struct inbound *inbound = service->inbound;
	struct label label = { LABEL_LOCAL,
			       call->listener.family,
			       { inbound->network->address[0], service->key.port } };
	const struct options *options;
	struct options room;

	if (client->is_visitor) {
		label.kind = LABEL_VISITOR;
		label.endpoint.ip = client->peer.ip;
	}
	if (inbound->installs != INSTALLS_ANY)
		return B4NS_REASON_NO_ACCESS;
	options = listener_options(call, client, &room);
	if (!options)
		return B4NS_REASON_RESOURCES;
	if (options->foreign || options_apply(options, client->fd, AF_INET) < 0)
		return B4NS_REASON_SOCKET_OPTION;
	return name_socket(inbound->callers, client->fd, AF_INET, &label, &client->inode) < 0
		       ? B4NS_REASON_RESOURCES
		       : B4NS_REASON_NONE;
}

/* Gives the program the client's own socket. If that cannot be, the client has a reason afterwards. */
static int install_client(const struct acceptance *call, struct client *client)
{
	struct inbound *inbound = call->service->inbound;
	bool nonblocking = call->flags & SOCK_NONBLOCK;
	int r;

	if (!client->reason && !client->from_inside) {
		client->reason = inherit_from_listener(call, client);
		shared_doorbell_note_listener(call, !client->reason);
	}
	if (client->reason)
		return -EAGAIN;
	if (client->nonblocking != nonblocking)
		socket_set_nonblocking(client->fd, nonblocking);
	client->nonblocking = nonblocking;
	r = install(call, client->fd, client->inode, &client->peer);
	if (r != -EACCES)
		return r;
	inbound->installs = MAX(inbound->installs, INSTALLS_CONTAINERS_OWN);
	client->reason = B4NS_REASON_NO_ACCESS;
	return -EAGAIN;
}

/* A relayed client is shown as its doorbell only where its own address would mislead or not fit. */
static const struct endpoint *shown(const struct acceptance *call, const struct endpoint *real,
				    const struct endpoint *doorbell)
{
	return !ip_is_loopback(&real->ip) &&
			       (ip_is_v4(&real->ip) || call->listener.family == AF_INET6)
		       ? real
		       : doorbell;
}

/*
 * The program gets the client's socket, or else *@far_end, its doorbell's, which is -1 if it had
 * none. The client is kept until the program surely has one of them.
 */
static int hand_over(const struct acceptance *call, struct client *client, int *far_end)
{
	int r;

	client_begin_hand_over(client);
	r = install_client(call, client);
	if (client->reason && *far_end >= 0)
		r = install_inner(call, *far_end,
				  shown(call, &client->peer, &client->doorbell.end.in.from));
	if (r < 0)
		client_requeue(client, far_end);
	else if (client->reason)
		client_relay(client, client->reason);
	else
		client_delivered(client, far_end);
	return r;
}

/* A connection from the container or a sibling, or one that the relay has taken over already. */
static int pass_on(const struct acceptance *call, int *fd, const struct endpoint *peer)
{
	struct service *service = call->service;
	struct client *client;
	struct endpoint real;
	int r;

	if (relay_find_client(service->inbound->relay, peer, service->key.port, &real))
		peer = shown(call, &real, peer);
	r = install_inner(call, *fd, peer);
	/* It cannot go back into the backlog, so it gets a doorbell like any other. */
	if (r < 0 && (client = client_new(service, fd, call->flags & SOCK_NONBLOCK, peer)))
		client->from_inside = true;
	return r;
}

static bool is_blocking(struct acceptance *call)
{
	if (call->blocking < 0)
		call->blocking = !(fcntl(call->listener.fd, F_GETFL) & O_NONBLOCK);
	return call->blocking;
}

/*
 * We must not block, but the listener's file is the program's too, and accept(2) has no flag for
 * one call. The journal tells our successor if we die before O_NONBLOCK is taken off again.
 */
static int take_from_backlog(struct acceptance *call, struct endpoint *peer)
{
	int listener = call->listener.fd, fd;

	/* An accept that finds nothing costs ten times as much as asking. */
	if (call->service->clients.count[CLIENT_ANNOUNCED] == 0 &&
	    !(socket_poll(listener, POLLIN) & POLLIN))
		return -EAGAIN;
	if (is_blocking(call)) {
		call->request->slot->unblocked = true;
		socket_set_nonblocking(listener, true);
	}
	fd = socket_accept(listener, call->flags & SOCK_NONBLOCK, peer);
	if (is_blocking(call)) {
		socket_set_nonblocking(listener, false);
		call->request->slot->unblocked = false;
	}
	return fd;
}

static int serve_from_backlog(struct acceptance *call)
{
	struct endpoint peer;
	scoped_fd fd = take_from_backlog(call, &peer);
	struct client *client;

	if (fd == -EAGAIN || (fd >= 0 && primed_doorbell_misfired(call->service, &peer)))
		return -EAGAIN;
	/* The program's own call has the descriptor that we lack. A doorbell is then relayed. */
	if (fd < 0)
		return ANSWER_CONTINUE;
	client = client_of_doorbell(call->service, &peer);
	return client ? hand_over(call, client, &fd) : pass_on(call, &fd, &peer);
}

static int serve_unannounced(struct acceptance *call, bool backlog_is_empty)
{
	struct client *client = shared_doorbell_next(call, backlog_is_empty);

	return client ? hand_over(call, client, &(int){ -1 }) : -EAGAIN;
}

/* The middle step alone would do. */
static int serve(struct acceptance *call)
{
	int r = serve_unannounced(call, false);

	if (r == -EAGAIN)
		r = serve_from_backlog(call);
	return r == -EAGAIN ? serve_unannounced(call, true) : r;
}

/* Picks up where a supervisor died. Returns the descriptor that it had installed, or -1. */
static int recover(const struct acceptance *call)
{
	struct journal_slot *slot = call->request->slot;

	if (slot->unblocked)
		socket_set_nonblocking(call->listener.fd, false);
	slot->unblocked = false;
	return slot->installing ? holder_find_number(call->request->tid, slot->installing) : -1;
}

/* Fetches the listener, and returns its service or NULL. */
static struct service *identify(struct inbound *inbound, struct acceptance *call)
{
	struct snapshot *socket = &call->listener;

	socket->fd = task_fetch(inbound->callers, call->request, request_fd(call->request));
	call->cookie = socket_cookie(socket->fd, SO_COOKIE);
	if (call->cookie == 0)
		return NULL;
	if (!last_listener_recall(inbound, call)) {
		if (snapshot_fill(inbound->callers, socket) < 0 || !snapshot_is_stream(socket) ||
		    !inbound->network->own || socket->netns != inbound->network->own->cookie)
			return NULL;
		last_listener_keep(inbound, call);
	}
	if (socket_get(socket->fd, SOL_SOCKET, SO_ACCEPTCONN) <= 0 ||
	    !inbound_reaches(inbound, &socket->local.ip))
		return NULL;
	return service_of_pod(inbound, socket->local.port);
}

static int serve_held(struct acceptance *call)
{
	struct service *service = call->service;
	scoped_hold(service);
	int r;

	service->accepts = ACCEPTS_TRAPPED;
	r = serve(call);
	service->accepted_lately = true;
	if (r >= 0)
		pace_note_accept(service);
	announce_clients(service);
	if (r != -EAGAIN || !is_blocking(call))
		return r;
	/* After an ADDFD, ours or a former supervisor's, the caller's state no longer tells of signals. */
	return call->request->slot->installing ? ANSWER_CONTINUE : ANSWER_LATER;
}

int accept_try(struct inbound *inbound, struct acceptance *call)
{
	uint64_t expected = call->cookie;
	int r;

	call->flags = (int)call->request->args[3];
	call->blocking = call->listener.fd = -1;
	if (call->flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC) || inbound->installs == INSTALLS_NONE)
		return ANSWER_CONTINUE;
	call->service = identify(inbound, call);
	if ((r = recover(call)) >= 0)
		return r;
	if (expected && call->listener.fd >= 0 && call->cookie != expected)
		return -EBADF;
	return call->service ? serve_held(call) : ANSWER_CONTINUE;
}

int on_accept(struct inbound *inbound, struct request *request)
{
	struct acceptance call = { request };
	struct task *task = NULL;
	int answer;

	if ((inbound->by_port.count == 0 && !inbound->is_pod) || !request_may_write(request))
		return ANSWER_CONTINUE;
	answer = accept_try(inbound, &call);
	if (answer != ANSWER_CONTINUE && task_get(inbound->callers, request, &task) == 0)
		task->serves = true;
	if (answer == ANSWER_LATER && (!task || waiter_add(inbound, &call, task->process->pid) < 0))
		answer = ANSWER_CONTINUE;
	snapshot_drop(&call.listener);
	return answer;
}
