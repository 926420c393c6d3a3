/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The client's side of a connection between pods. */

#include "pods/pods.h"

#include <fcntl.h>
#include <poll.h>

#include "base/socket.h"
#include "connect/dial.h"
#include "net/overlay.h"

/*
 * Even a non-blocking caller waits for both. The other kernel makes the handshake by itself, so a
 * late one means a node that is dead, behind a firewall, or too far away to hold a caller up for.
 */
#define HANDSHAKE_TIME (10 * MSEC)
#define ANSWER_TIME (250 * MSEC)

#define WAITING_MAX 256

struct departure {
	struct departures *departures;
	struct list link;
	struct watch watch;
	struct timer timer;
	struct request request;
	struct snapshot socket;
	struct endpoint to, node;
	struct hello hello;
	bool has_greeted;
	int fd;
};

static void departure_free(struct departure *departure)
{
	loop_remove(departure->departures->outbound->loop, departure->fd);
	timer_stop(&departure->timer);
	list_remove(&departure->link);
	departure->departures->count--;
	snapshot_drop(&departure->socket);
	fd_drop(&departure->fd);
	free(departure);
}

static bool caller_has_socket(const struct departure *departure)
{
	return !snapshot_was_closed(departure->departures->outbound->callers, &departure->request,
				    &departure->socket);
}

static void take_overlay(struct departure *departure, enum b4ns_reason reason)
{
	report_path(departure->departures->outbound->reporter, B4NS_PATH_OUT_SLOW, reason,
		    &departure->to);
	socket_dissolve(departure->fd);
	request_resolve(&departure->request,
			departure->socket.fd < 0 || caller_has_socket(departure) ? ANSWER_CONTINUE
										 : -EBADF);
	departure_free(departure);
}

static void give_up(struct departure *departure)
{
	directory_note(departure->departures->directory, &departure->node, false);
	take_overlay(departure, B4NS_REASON_NODE_SILENT);
}

static void hand_over(struct departure *departure)
{
	struct outbound *outbound = departure->departures->outbound;
	struct snapshot *socket = &departure->socket;
	bool nonblocking = fcntl(socket->fd, F_GETFL) & O_NONBLOCK;
	enum b4ns_reason reason = B4NS_REASON_RESOURCES;

	if (caller_has_socket(departure))
		reason = dial_swap_in(outbound->callers, &departure->request, socket, departure->fd,
				      socket->family, &departure->to, SWAP_IF_UNSEEN);
	if (reason) {
		take_overlay(departure, reason);
		return;
	}
	report_path(outbound->reporter, B4NS_PATH_OUT_REDIRECTED, reason, &departure->to);
	request_resolve(&departure->request, dial_answer(nonblocking));
	departure_free(departure);
}

static void greet(struct departure *departure)
{
	struct loop *loop = departure->departures->outbound->loop;
	const struct hello *hello = &departure->hello;

	if (send(departure->fd, hello, sizeof(*hello), MSG_NOSIGNAL) != sizeof(*hello) ||
	    loop_modify(loop, departure->fd, EPOLLIN, &departure->watch) < 0) {
		give_up(departure);
		return;
	}
	departure->has_greeted = true;
	timer_stop(&departure->timer);
	timer_start(loop, &departure->timer, ANSWER_TIME);
}

/* What follows the one byte is the server's. */
static void hear(struct departure *departure)
{
	char answer = 0;

	recv(departure->fd, &answer, 1, 0);
	directory_note(departure->departures->directory, &departure->node, true);
	if (answer == WELCOME)
		hand_over(departure);
	else
		take_overlay(departure, B4NS_REASON_NODE_DECLINED);
}

static void on_ready(struct watch *watch, uint32_t events)
{
	struct departure *departure = container_of(watch, struct departure, watch);

	(departure->has_greeted ? hear : greet)(departure);
}

/* It may be we who were late. */
static void on_timeout(struct timer *timer)
{
	struct departure *departure = container_of(timer, struct departure, timer);

	if (socket_poll(departure->fd, departure->has_greeted ? POLLIN : POLLOUT) > 0)
		on_ready(&departure->watch, 0);
	else
		give_up(departure);
}

/* Each of these would hold back the hello or the answer. */
static bool delays_greeting(const struct options *options)
{
	return options_get(options, IPPROTO_TCP, TCP_CORK) ||
	       options_get(options, SOL_SOCKET, SO_RCVLOWAT) > 1;
}

/* A pod that could not dial the other node on a host socket gets none for its pods either. */
static enum b4ns_reason dial(struct outbound *outbound, const struct request *request,
			     const struct snapshot *socket, struct view *view,
			     const struct endpoint *node, int *fd)
{
	struct answer answer =
		network_ask(outbound->network, view, node, socket->fd, socket->family);
	enum b4ns_reason reason;
	struct options options;
	int r;

	if (answer.reason)
		return answer.reason;
	if (!snapshot_is_fresh(socket))
		return B4NS_REASON_BOUND;
	reason = outbound_examine(outbound, request, socket, &options);
	if (reason)
		return reason;
	if (delays_greeting(&options))
		return B4NS_REASON_SOCKET_OPTION;
	r = *fd =
		outbound_socket(outbound, socket->family, true, &options, &node->ip, answer.device);
	r = r < 0 ? r : socket_connect(*fd, socket->family, node, 0);
	return r < 0 ? reason_of_setup(r) : B4NS_REASON_NONE;
}

static bool park(struct departure *departure, const struct request *request)
{
	struct departures *departures = departure->departures;
	struct loop *loop = departures->outbound->loop;

	if (loop_add(loop, departure->fd, EPOLLOUT, &departure->watch) < 0 ||
	    request_park(&departure->request, request) < 0)
		return false;
	list_append(&departures->waiting, &departure->link);
	departures->count++;
	timer_start(loop, &departure->timer, HANDSHAKE_TIME);
	return true;
}

bool departure_start(struct departures *departures, struct request *request,
		     struct snapshot *socket, struct view *view, const struct endpoint *to,
		     enum b4ns_reason *reason)
{
	struct outbound *outbound = departures->outbound;
	struct departure *departure;
	struct contact contact;
	struct ip client;
	scoped_fd fd = -1;
	int found;

	if (*reason == B4NS_REASON_LOCAL || *reason == B4NS_REASON_ON_LINK ||
	    (found = directory_find(departures->directory, &to->ip, &contact)) == -ENOENT)
		return false;
	*reason = overlay_judge_departure(outbound->network, view, to, &client);
	if (!*reason && found < 0)
		*reason = B4NS_REASON_NODE_SILENT;
	*reason = *reason ?: dial(outbound, request, socket, view, &contact.at, &fd);
	if (*reason)
		return false;

	*reason = B4NS_REASON_RESOURCES;
	if (departures->count >= WAITING_MAX || !(departure = malloc(sizeof(*departure))))
		return false;
	*departure = (struct departure){ departures,
					 .watch.ready = on_ready,
					 .timer.expired = on_timeout,
					 .socket = *socket,
					 .to = *to,
					 .node = contact.at,
					 .hello = hello_write(&contact, &client, to),
					 .fd = fd };
	if (!park(departure, request)) {
		free(departure);
		return false;
	}
	fd_take(&fd);
	fd_take(&socket->fd);
	return true;
}

void departures_init(struct departures *departures)
{
	list_init(&departures->waiting);
}

void departures_clear(struct departures *departures)
{
	list_for_each(struct departure, departure, &departures->waiting, link) {
		request_abandon(&departure->request);
		departure_free(departure);
	}
}
