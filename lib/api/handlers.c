/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which folder answers which call. */

#include "api/container.h"
#include "base/socket.h"
#include "caller/setsockopt.h"

/* The socket may be one that bind has switched, one that connect has, or the container's own. */
static int on_listen(struct b4ns_container *container, struct request *request)
{
	scoped_snapshot socket = { .fd = -1 };
	int r = snapshot_take(&container->callers, request, &socket);

	inbound_expect_listener(&container->inbound, r);
	if (r < 0 || !snapshot_is_stream(&socket) || !request_is_live(request))
		return ANSWER_CONTINUE;
	if (socket.is_ours && (r = direct_listen(&container->direct, &socket)) != -ENOENT)
		return r ?: ANSWER_CONTINUE;
	/* A host socket must not come to listen on the host. */
	if (socket.is_ours && socket_tcp_state(socket.fd) != TCP_CLOSE)
		return -EINVAL;
	if (socket.is_ours && outbound_restore(&container->outbound, request, &socket, true) < 0)
		return -ENOBUFS;
	nested_listen(container, request, &socket);
	return ANSWER_CONTINUE;
}

static int set_option(struct b4ns_container *container, struct request *request)
{
	int answer = mapped_setsockopt(&container->names, request);

	if (legacy_is_change((int)request->args[1], (int)request->args[2]))
		network_expect_change(&container->network);
	return answer == ANSWER_CONTINUE ? on_setsockopt(&container->callers, request) : answer;
}

int container_answer(struct b4ns_container *container, enum call_kind kind, struct request *request)
{
	if (!container->network.own)
		network_attach_by_caller(&container->network, request->tid);
	/* These write their answer last of all, and the caller's memory can be slow. */
	request->may_step_aside =
		kind == CALL_GETSOCKNAME || kind == CALL_GETPEERNAME || kind == CALL_GETSOCKOPT;
	switch (kind) {
	case CALL_CONNECT:
		return on_connect(&container->outbound, request);
	case CALL_FAST_OPEN:
		return on_fast_open(&container->outbound, request);
	case CALL_BIND:
		return on_bind(&container->direct, request);
	case CALL_LISTEN:
		return on_listen(container, request);
	case CALL_ACCEPT:
		return nested_accept(container, request);
	case CALL_GETSOCKNAME:
		return on_getsockname(&container->names, request);
	case CALL_GETPEERNAME:
		return on_getpeername(&container->names, request);
	case CALL_EPOLL_CREATE:
		return on_epoll_create(&container->callers, request);
	case CALL_SETSOCKOPT:
		return set_option(container, request);
	case CALL_GETSOCKOPT:
		return on_getsockopt(&container->names, request);
	case CALL_OTHER:
		break;
	}
	return ANSWER_CONTINUE;
}
