/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "connect/dial.h"

#include <fcntl.h>

#include "base/socket.h"
#include "caller/setsockopt.h"
#include "connect/graft.h"
#include "socket/seal.h"

/* Where there is another target to try, the caller waits this long to hear of a refusal. */
#define PATIENCE_BLOCKING (250 * MSEC)
#define PATIENCE_NONBLOCKING (10 * MSEC)

/* A target that stays silent for this long has failed. */
#define SILENCE (2 * SEC)

#define TRIES_MAX 16
#define WATCHED_MAX 256

struct dial {
	struct list link;
	struct watch watch;
	struct timer timer;
	struct outbound *outbound;
	struct request request;
	bool parked;

	struct snapshot socket;
	struct endpoint asked;
	struct options options;
	bool nonblocking;
	bool keeps_socket; /* SELinux lets us make none in its place, so it is relayed */

	struct pick pick;
	size_t tries;
	int fd, family;		 /* the connection to the target */
	enum b4ns_reason reason; /* why that is not a host socket */
};

static void stop_watching(struct dial *dial)
{
	timer_stop(&dial->timer);
	if (list_linked(&dial->link)) {
		loop_remove(dial->outbound->loop, dial->fd);
		list_remove(&dial->link);
		dial->outbound->n_dials--;
	}
}

static void dial_free(struct dial *dial)
{
	stop_watching(dial);
	if (dial->parked)
		request_abandon(&dial->request);
	snapshot_drop(&dial->socket);
	fd_drop(&dial->fd);
	free(dial);
}

void dials_clear(struct outbound *outbound)
{
	list_for_each(struct dial, dial, &outbound->dials, link)
		dial_free(dial);
}

/* A target that a host socket may not reach is left to the container's own network. */
static int open_towards_target(struct dial *dial)
{
	struct outbound *outbound = dial->outbound;
	const struct endpoint *to = &dial->pick.to;
	struct host_route host;
	struct answer answer;
	struct view *view;

	if (network_view_of_socket(outbound->network, dial->socket.fd, dial->socket.netns, &view))
		return -ENOBUFS;
	answer = network_ask(outbound->network, view, to, dial->socket.fd, dial->socket.family);
	/* Under pasta the container has the host's address, and a target means the host. */
	if (answer.reason == B4NS_REASON_LOCAL &&
	    network_ask_host(outbound->network, to, &host) == 0 && host.route == ROUTE_LOCAL)
		answer = (struct answer){ decide_host(&host), host.device };
	dial->reason = dial->options.foreign ? B4NS_REASON_SOCKET_OPTION : answer.reason;
	if (!dial->reason)
		return outbound_socket(outbound, dial->family, true, &dial->options, &to->ip,
				       answer.device);
	return outbound_inner_socket(outbound, view, dial->family, &dial->options);
}

static bool is_relayed(const struct dial *dial)
{
	return dial->pick.graft || dial->keeps_socket;
}

static int connect_to_target(struct dial *dial)
{
	dial->family = ip_family(&dial->pick.to.ip);
	if (dial->pick.graft) {
		dial->reason = B4NS_REASON_GRAFT;
		dial->fd = graft_connect(&dial->pick);
		return MIN(dial->fd, 0);
	}
	dial->fd = open_towards_target(dial);
	return dial->fd < 0 ? -ENOBUFS : socket_connect(dial->fd, dial->family, &dial->pick.to, 0);
}

enum b4ns_reason dial_swap_in(struct callers *callers, struct request *request,
			      struct snapshot *socket, int fd, int family,
			      const struct endpoint *asked, enum swap_mode mode)
{
	struct label label = { LABEL_REDIRECT, socket->family, *asked };

	request->may_step_aside = true;
	if (name_socket(callers, fd, family, &label, NULL) < 0)
		return B4NS_REASON_RESOURCES;
	return fd == socket->fd ? B4NS_REASON_NONE
				: swap_socket(callers, request, socket, fd, true, mode);
}

static int hand_over(struct dial *dial, enum swap_mode mode)
{
	struct outbound *outbound = dial->outbound;
	scoped_fd inner = -1;
	int fd = dial->fd;

	if (dial->parked && snapshot_was_closed(outbound->callers, &dial->request, &dial->socket))
		return -EBADF;
	if (dial->keeps_socket)
		dial->reason = B4NS_REASON_NO_ACCESS;
	if (is_relayed(dial)) {
		dial->family = dial->socket.family;
		inner = graft_attach(outbound, &dial->socket,
				     dial->keeps_socket ? NULL : &dial->options, &dial->fd);
		if (inner < 0)
			return -ENOBUFS;
		fd = dial->keeps_socket ? dial->socket.fd : inner;
	}
	if (dial_swap_in(outbound->callers, &dial->request, &dial->socket, fd, dial->family,
			 &dial->asked, mode))
		return -ENOBUFS;
	report_path(outbound->reporter, B4NS_PATH_OUT_REDIRECTED, dial->reason, &dial->asked);
	return dial_answer(dial->nonblocking);
}

static bool start_watching(struct dial *dial)
{
	struct outbound *outbound = dial->outbound;

	if (outbound->n_dials >= WATCHED_MAX)
		return false;
	if (!dial->parked && request_park(&dial->request, &dial->request) < 0)
		return false;
	dial->parked = true;
	if (loop_add(outbound->loop, dial->fd, EPOLLOUT, &dial->watch) < 0)
		return false;
	list_append(&outbound->dials, &dial->link);
	outbound->n_dials++;
	timer_start(outbound->loop, &dial->timer,
		    dial->nonblocking ? PATIENCE_NONBLOCKING : PATIENCE_BLOCKING);
	return true;
}

/* @error is the answer if no target is left. */
static int try_next(struct dial *dial, int error)
{
	struct redirect_table *table = dial->outbound->redirects;

	while (dial->tries < MIN(dial->pick.choices, TRIES_MAX) &&
	       redirect_pick(table, &dial->asked, &dial->pick)) {
		dial->tries++;
		fd_drop(&dial->fd);
		error = connect_to_target(dial);
		if (error == -ENOBUFS)
			break;
		if (error < 0) {
			redirect_blame(table, &dial->pick);
			continue;
		}
		if ((dial->pick.choices > 1 || is_relayed(dial)) && start_watching(dial))
			return ANSWER_LATER;
		return hand_over(dial, SWAP_ANYWAY);
	}
	report_path(dial->outbound->reporter, B4NS_PATH_OUT_REFUSED,
		    error == -ENOBUFS ? B4NS_REASON_RESOURCES : B4NS_REASON_NO_LISTENER,
		    &dial->asked);
	return error;
}

static void answer_caller(struct dial *dial, int answer)
{
	dial->parked = false;
	request_resolve(&dial->request, answer);
}

static void on_result(struct watch *watch, uint32_t events)
{
	struct dial *dial = container_of(watch, struct dial, watch);
	/* Once the program has the socket, its error is the program's to read. */
	int error = dial->parked ? socket_get(dial->fd, SOL_SOCKET, SO_ERROR) : 0, answer;
	bool failed = dial->parked ? error != 0 : events & (EPOLLERR | EPOLLHUP);

	stop_watching(dial);
	if (failed)
		redirect_blame(dial->outbound->redirects, &dial->pick);
	if (dial->parked) {
		answer = failed ? try_next(dial, -error) : hand_over(dial, SWAP_ANYWAY);
		if (answer == ANSWER_LATER)
			return;
		fd_drop(&dial->fd);
		answer_caller(dial, answer);
	}
	dial_free(dial);
}

static void on_timeout(struct timer *timer)
{
	struct dial *dial = container_of(timer, struct dial, timer);

	if (!dial->parked) {
		redirect_blame(dial->outbound->redirects, &dial->pick);
		dial_free(dial);
		return;
	}
	if (is_relayed(dial))
		stop_watching(dial);
	answer_caller(dial, hand_over(dial, SWAP_ANYWAY));
	if (is_relayed(dial))
		dial_free(dial);
	else
		timer_start(dial->outbound->loop, timer, SILENCE);
}

static struct dial *dial_new(struct outbound *outbound, const struct request *request,
			     struct snapshot *socket, const struct endpoint *to)
{
	struct dial *dial = malloc(sizeof(*dial));

	if (!dial)
		return NULL;
	*dial = (struct dial){ .watch.ready = on_result,
			       .timer.expired = on_timeout,
			       .outbound = outbound,
			       .request = *request,
			       .socket = *socket,
			       .asked = *to,
			       .nonblocking = fcntl(socket->fd, F_GETFL) & O_NONBLOCK,
			       .pick.choices = 1,
			       .fd = -1 };
	if (caller_options(outbound->callers, request, socket->fd, socket->family, USE_TCP,
			   &dial->options) < 0) {
		free(dial);
		return NULL;
	}
	dial->keeps_socket = dial->options.context.refused;
	if (dial->keeps_socket)
		dial->options.context = (struct selinux_context){ 0 };
	fd_take(&socket->fd);
	return dial;
}

/* The container's own way leads there too, so any doubt leaves the call to it. */
static bool dial_direct_port(struct outbound *outbound, struct request *request,
			     struct snapshot *socket, struct view *view, const struct endpoint *to,
			     enum b4ns_reason reason, int *answer)
{
	struct endpoint target;
	struct dial *dial;
	int device;

	if (view != outbound->network->own || !snapshot_is_fresh(socket) ||
	    subnets_contain(&outbound->network->settings.ignored, &to->ip) ||
	    !outbound->direct_target(outbound, to, reason, &target, &device) ||
	    seal_device(socket->fd))
		return false;
	dial = dial_new(outbound, request, socket, to);
	if (!dial)
		return false;
	dial->family = ip_family(&target.ip);
	if (!dial->options.foreign && !dial->keeps_socket)
		dial->fd = outbound_socket(outbound, dial->family, true, &dial->options, &target.ip,
					   device);
	*answer = dial->fd < 0 || socket_connect(dial->fd, dial->family, &target, 0) < 0
			  ? -ENOBUFS
			  : hand_over(dial, SWAP_IF_UNSEEN);
	if (*answer == -ENOBUFS) {
		socket_abort(&dial->fd);
		report_path(outbound->reporter, B4NS_PATH_OUT_SLOW, reason, to);
		*answer = ANSWER_CONTINUE;
	}
	dial_free(dial);
	return true;
}

/* A redirect must not lead around a firewall, the container's routes or the user's --ignore. */
static bool may_redirect(struct outbound *outbound, struct view *view, const struct endpoint *to,
			 enum b4ns_reason reason)
{
	if (reason == B4NS_REASON_NONE)
		return true;
	if (reason != B4NS_REASON_ON_LINK && reason != B4NS_REASON_OTHER_NETWORK &&
	    !reason_is_hosts(reason) && reason != B4NS_REASON_UPLINK_OPTIONS &&
	    !(reason == B4NS_REASON_LOCAL && ip_is_link_local(&to->ip)))
		return false;
	return !subnets_contain(&outbound->network->settings.ignored, &to->ip) &&
	       !network_restriction(outbound->network, view) &&
	       network_passes(outbound->network, view, to);
}

bool dial_if_redirected(struct outbound *outbound, struct request *request, struct snapshot *socket,
			struct view *view, const struct endpoint *to, enum b4ns_reason reason,
			int *answer)
{
	struct dial *dial;

	if (!redirect_exists(outbound->redirects, to) || !may_redirect(outbound, view, to, reason))
		return dial_direct_port(outbound, request, socket, view, to, reason, answer);
	dial = dial_new(outbound, request, socket, to);
	*answer = dial ? try_next(dial, -ECONNREFUSED) : -ENOBUFS;
	if (dial && *answer != ANSWER_LATER)
		dial_free(dial);
	return true;
}
