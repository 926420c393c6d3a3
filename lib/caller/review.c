/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/review.h"

#include "base/proc.h"
#include "base/socket.h"
#include "caller/holders.h"
#include "caller/snapshot.h"
#include "socket/seal.h"

/* However often things change, reviews take one part in this many of the time. */
#define SHARE 10

struct round {
	struct review *review;
	ino_t host;
	pid_t pid;
	bool is_nested;
	size_t ended;
};

static struct connection connection_of(const struct snapshot *socket, const struct endpoint *peer)
{
	const struct label *label = &socket->label;
	int device = seal_device(socket->fd);
	struct connection connection = {
		{ *peer, .from.port = socket->local.port, .is_open = true },
		/* A client's address, or one that is redirected, may have a meaning in the container. */
		.may_be_nearby = label->endpoint.port || !device,
		.device = device,
		.real_peer = *peer,
		.real_source = socket->local.ip,
	};

	if (label->kind == LABEL_REDIRECT) {
		connection.journey.to = label->endpoint;
		connection.journey.to_the_end = true;
	} else if (label->kind == LABEL_LOCAL && label->endpoint.port) {
		connection.journey.from = label->endpoint;
		connection.journey.is_inbound = true;
	} else if (label->kind == LABEL_VISITOR) {
		connection.journey.to.ip = label->endpoint.ip;
		connection.journey.from.port = label->endpoint.port;
		connection.journey.is_inbound = connection.journey.to_the_end = true;
	}
	return connection;
}

/* Unlike getpeername(2), this also names the peer of a socket that is still connecting. */
static bool read_peer(const struct snapshot *socket, struct endpoint *ret)
{
	union socket_address address;
	socklen_t size = socket->family == AF_INET ? sizeof(address.v4) : sizeof(address.v6);

	return getsockopt(socket->fd, SOL_SOCKET, SO_PEERNAME, &address, &size) == 0 &&
	       endpoint_from_socket(ret, &address, size);
}

/* Returns whether it was still open. */
static bool end_connection(int fd, int state)
{
	/* The peer has sent all that it will, and the program may yet read that. */
	if (state == TCP_CLOSE_WAIT)
		return shutdown(fd, SHUT_WR) == 0;
	/* Linux 6.4 and 6.5 refuse to dissolve a socket on which a thread is waiting. */
	return socket_dissolve(fd) == 0 || shutdown(fd, SHUT_RDWR) == 0;
}

static void review_socket(void *userdata, int fd)
{
	struct round *round = userdata;
	struct network *network = round->review->network;
	struct view *view = network->own;
	struct snapshot socket = { .fd = fd };
	struct connection connection;
	struct endpoint peer;
	int state;

	/* Outside the container's namespace, only its label shows that a socket is this container's. */
	if (snapshot_fill(round->review->callers, &socket) < 0 || !socket.is_ours ||
	    !snapshot_is_stream(&socket) || (round->is_nested && !socket.label.kind))
		return;
	round->review->found = true;
	state = socket_tcp_state(fd);
	if (state == TCP_LAST_ACK || !read_peer(&socket, &peer) || !ip_is_routable(&peer.ip) ||
	    state == TCP_CLOSE ||
	    (round->is_nested && network_view_of_task(network, round->pid, &view)))
		return;
	connection = connection_of(&socket, &peer);
	connection.is_connecting = state == TCP_SYN_SENT;
	if (!network_still_carries(network, view, &connection))
		round->ended += end_connection(fd, state);
}

static int review_process(void *userdata, int pid)
{
	struct round *round = userdata;
	const struct network *network = round->review->network;
	ino_t netns = proc_inode("%d/ns/net", pid);

	round->pid = pid;
	round->is_nested = netns != network->own->inode;
	if (!round->is_nested || (network->settings.nested && netns && netns != round->host))
		holder_for_each_socket(pid, review_socket, round);
	return 0;
}

static void on_due(struct timer *timer)
{
	struct review *review = container_of(timer, struct review, timer);
	struct round round = { review, proc_inode("thread-self/ns/net") };
	struct callers *callers = review->callers;
	int64_t start = time_now();

	/* A socket that has been granted may not have arrived yet. */
	review->found = review->network->asked;
	review->network->asked = false;
	if (proc_for_each_process(review_process, &round) < 0)
		timer_start(callers->loop, timer, SEC);
	review->not_before = start + (time_now() - start) * SHARE;
	if (round.ended)
		report(callers->reporter, LOG_NOTICE,
		       "ended %zu open connection%s: the routes or firewall rules on the way have changed",
		       round.ended, round.ended == 1 ? "" : "s");
}

void review_soon(struct review *review)
{
	if (!review->found && !review->network->asked)
		return;
	review->timer.expired = on_due;
	timer_start(review->callers->loop, &review->timer, MAX(review->not_before - time_now(), 0));
}
