/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * We swap in an unconnected socket and let the call continue. The kernel thus connects in the
 * caller, with its own errors, timeouts, signals and Landlock rules.
 */

#include "connect/outbound.h"

#include <fcntl.h>

#include "base/socket.h"
#include "caller/setsockopt.h"
#include "connect/dial.h"
#include "socket/seal.h"

static enum b4ns_reason view_for(struct outbound *outbound, const struct request *request,
				 const struct snapshot *socket, struct view **ret)
{
	const struct view *own = outbound->network->own;

	if (!socket->is_ours)
		return network_view_of_socket(outbound->network, socket->fd, socket->netns, ret);
	if (outbound->network->settings.nested)
		return network_view_of_task(outbound->network, request->tid, ret);
	return network_view_of_socket(outbound->network, -1, own ? own->cookie : 0, ret);
}

int outbound_restore(struct outbound *outbound, const struct request *request,
		     struct snapshot *socket, bool keep_port)
{
	int family = snapshot_family(socket), r;
	struct endpoint local = { ip_any(family), socket->local.port };
	struct options options;
	struct view *view;
	scoped_fd fd = -1;

	if (view_for(outbound, request, socket, &view))
		return -ENOBUFS;
	r = caller_options(outbound->callers, request, socket->fd, socket->family, USE_TCP,
			   &options);
	fd = r < 0 ? r : outbound_inner_socket(outbound, view, family, &options);
	if (fd < 0)
		return -ENOBUFS;
	if (socket->label.kind == LABEL_LOCAL && socket->label.endpoint.port)
		local.port = socket->label.endpoint.port;
	if (keep_port && local.port)
		socket_bind(fd, family, &local);
	if (swap_socket(outbound->callers, request, socket, fd, true, SWAP_ANYWAY))
		return -ENOBUFS;
	return snapshot_take(outbound->callers, request, socket) < 0 ? -ENOBUFS : 0;
}

/*
 * A non-blocking connect that failed is still "connecting" until the next one has reported that.
 * Returns that report, or 0 if the socket is ready for a new address: then ours is too short.
 */
static int take_last_result(int fd)
{
	struct sockaddr_in address = { .sin_family = socket_get(fd, SOL_SOCKET, SO_DOMAIN) };
	int r = checked(connect(fd, (struct sockaddr *)&address, sizeof(address.sin_family)));

	return r == -EINVAL ? 0 : r ?: -EISCONN;
}

/*
 * Neither slirp4netns nor pasta keeps a connection's source port, so one that bind(2) has picked
 * means nothing outside.
 */
static bool left_its_name_open(const struct snapshot *socket, const struct answer *answer)
{
	const struct endpoint *local = &socket->local;

	return (ip_is_any(&local->ip) || ip_equal(&local->ip, &answer->source)) &&
	       port_looks_picked(local->port);
}

static struct ip source_to_show(const struct answer *answer)
{
	return ip_equal(&answer->source, &answer->host_source) ? ip_any(ip_family(&answer->source))
							       : answer->source;
}

/* Whether a closed host socket that the program uses again is right for this connection too. */
static bool still_fits(const struct snapshot *socket, const struct answer *answer)
{
	struct ip source = source_to_show(answer);
	const struct label *label = &socket->label;

	if (answer->reason || answer->device != seal_device(socket->fd))
		return false;
	if (ip_is_any(&source))
		return label->kind == LABEL_NONE;
	return label->kind == LABEL_LOCAL && label->endpoint.port == 0 &&
	       ip_equal(&label->endpoint.ip, &source);
}

enum b4ns_reason outbound_examine(struct outbound *outbound, const struct request *request,
				  const struct snapshot *socket, struct options *options)
{
	int r;

	if (socket->protocol != IPPROTO_TCP)
		return B4NS_REASON_SOCKET_OPTION;
	if (epolls_too_costly(outbound->callers, request))
		return B4NS_REASON_EPOLL;
	r = caller_options(outbound->callers, request, socket->fd, socket->family, USE_TCP,
			   options);
	if (r < 0)
		return reason_of_error(r);
	if (options->foreign)
		return options->bound ? B4NS_REASON_BOUND : B4NS_REASON_SOCKET_OPTION;
	return B4NS_REASON_NONE;
}

static enum b4ns_reason switch_socket(struct outbound *outbound, struct request *request,
				      struct snapshot *socket, const struct endpoint *to,
				      const struct answer *answer)
{
	bool nonblocking = snapshot_flags(outbound->callers, request, socket) & O_NONBLOCK;
	struct blueprint blueprint = { answer->device, nonblocking, source_to_show(answer),
				       socket->local.port };
	struct options options;
	enum b4ns_reason reason;
	scoped_fd host = -1;

	if (!left_its_name_open(socket, answer))
		return B4NS_REASON_BOUND;
	if (request->listener->flags & B4NS_FILTER_HOST_ADDRESS && !ip_is_any(&blueprint.source))
		return B4NS_REASON_OWN_ADDRESS;
	reason = outbound_examine(outbound, request, socket, &options);
	if (reason)
		return reason;
	host = outbound_labelled_socket(outbound, socket->family, &options, &to->ip, &blueprint);
	if (host < 0)
		return host == -EADDRINUSE && blueprint.port ? B4NS_REASON_BOUND
							     : reason_of_setup(host);
	outbound->has_switched = request->may_step_aside = true;
	return swap_socket(outbound->callers, request, socket, host, nonblocking, SWAP_IF_UNSEEN);
}

static enum b4ns_verdict ask_policy(struct outbound *outbound, const struct request *request,
				    const struct endpoint *to)
{
	union socket_address address;
	socklen_t size;

	if (!outbound->policy)
		return B4NS_VERDICT_SWITCH;
	size = endpoint_to_socket(to, ip_family(&to->ip), &address);
	return outbound->policy(outbound->policy_userdata, request->tid, &address.any, size);
}

static int route_call(struct outbound *outbound, struct request *request, struct snapshot *socket,
		      const struct endpoint *to, enum b4ns_verdict verdict)
{
	struct answer answer = { B4NS_REASON_POLICY };
	bool may_redirect = false;
	struct view *view;
	int r;

	if (verdict == B4NS_VERDICT_SWITCH &&
	    !(answer.reason = view_for(outbound, request, socket, &view))) {
		answer = network_ask(outbound->network, view, to, socket->fd, socket->family);
		may_redirect = true;
	}
	/* A sealed socket would hang on the way to anything that is not behind its device. */
	if (socket->is_ours) {
		if (still_fits(socket, &answer) && !redirect_exists(outbound->redirects, to)) {
			report_path(outbound->reporter, B4NS_PATH_OUT_SWITCHED, B4NS_REASON_NONE,
				    to);
			return ANSWER_CONTINUE;
		}
		r = outbound_restore(outbound, request, socket, false);
		if (r < 0)
			return r;
	}
	if (may_redirect &&
	    dial_if_redirected(outbound, request, socket, view, to, answer.reason, &r))
		return r;
	if (may_redirect && answer.reason &&
	    outbound->other_node(outbound, request, socket, view, to, &answer.reason))
		return ANSWER_LATER;
	if (!answer.reason)
		answer.reason = switch_socket(outbound, request, socket, to, &answer);
	report_path(outbound->reporter, answer.reason ? B4NS_PATH_OUT_SLOW : B4NS_PATH_OUT_SWITCHED,
		    answer.reason, to);
	return ANSWER_CONTINUE;
}

static bool is_unconnected_stream(const struct snapshot *socket)
{
	return snapshot_is_stream(socket) && ((!socket->is_ours && snapshot_is_fresh(socket)) ||
					      socket_tcp_state(socket->fd) == TCP_CLOSE);
}

/* A caller can make a read of its memory slow. */
static int read_address(struct request *request, struct endpoint *ret)
{
	struct request reading = *request;

	reading.may_step_aside = true;
	scoped_aside(&reading);
	return request_read_address(request, ret);
}

/* Only a host socket that is used again needs our help to get to the container's loopback. */
static bool may_pass_unseen(const struct outbound *outbound, const struct endpoint *to)
{
	const struct callers *callers = outbound->callers;

	return ip_is_loopback(&to->ip) && !outbound->policy && !outbound->has_switched &&
	       !outbound->network->is_host && !callers->is_direct && !callers->journal->inherited &&
	       !callers->journal->shared->names_differ[false];
}

int on_connect(struct outbound *outbound, struct request *request)
{
	scoped_snapshot socket = { .fd = -1 };
	enum b4ns_verdict verdict;
	struct endpoint to;
	int family = read_address(request, &to), r;

	if (family >= 0 && may_pass_unseen(outbound, &to)) {
		report_path(outbound->reporter, B4NS_PATH_OUT_SLOW, B4NS_REASON_LOCAL, &to);
		return ANSWER_CONTINUE;
	}
	r = family < 0 ? family : snapshot_take(outbound->callers, request, &socket);
	/* The kernel will tell the caller what is wrong with a bad call. */
	if (r == -EPERM || r == -EACCES || is_shortage(r))
		report_path(outbound->reporter, B4NS_PATH_OUT_SLOW, reason_of_error(r), NULL);
	if (r < 0 || family != snapshot_family(&socket) || !is_unconnected_stream(&socket) ||
	    !request_is_live(request))
		return ANSWER_CONTINUE;
	if ((socket.is_ours || socket.local.port) && (r = take_last_result(socket.fd)) < 0)
		return r;
	verdict = ask_policy(outbound, request, &to);
	if (verdict != B4NS_VERDICT_REFUSE)
		return route_call(outbound, request, &socket, &to, verdict);
	report_path(outbound->reporter, B4NS_PATH_OUT_REFUSED, B4NS_REASON_POLICY, &to);
	return -EACCES;
}

/* A Fast Open send connects too. It always takes the slow path. */
int on_fast_open(struct outbound *outbound, struct request *request)
{
	scoped_snapshot socket = { .fd = -1 };
	int r = snapshot_take(outbound->callers, request, &socket);

	if (r < 0 || !is_unconnected_stream(&socket) || !request_is_live(request))
		return ANSWER_CONTINUE;
	if (socket.is_ours)
		r = take_last_result(socket.fd)
			    ?: outbound_restore(outbound, request, &socket, false);
	if (r < 0)
		return r;
	report_path(outbound->reporter, B4NS_PATH_OUT_SLOW, B4NS_REASON_FAST_OPEN, NULL);
	return ANSWER_CONTINUE;
}
