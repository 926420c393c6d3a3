/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "names/names.h"

#include "base/socket.h"

/* Returns the family, or a negative errno if the kernel's answer will do. */
static int read_name(struct names *names, const struct request *request, bool peer,
		     struct snapshot *socket, struct endpoint *ret)
{
	if (!names->callers->journal->shared->names_differ[peer] || !request_may_write(request))
		return -EALREADY;
	socket->fd = task_fetch(names->callers, request, request_fd(request));
	socket->family = peer ? socket_peer(socket->fd, ret) : socket_local(socket->fd, ret);
	if (socket->family >= 0)
		socket->label = socket_label(names->callers, socket->fd);
	return socket->family;
}

static int show(const struct request *request, const struct endpoint *endpoint, int family)
{
	int r = request_write_address(request, endpoint, family);

	return r == 0 || r == -EFAULT || r == -EINVAL ? r : ANSWER_CONTINUE;
}

static struct ip source_towards(struct names *names, const struct request *request,
				const struct endpoint *peer)
{
	struct view *view = names->network->own;

	if (!view || (names->network->settings.nested &&
		      network_view_of_task(names->network, request->tid, &view)))
		return ip_any(ip_family(&peer->ip));
	return network_ask(names->network, view, peer, -1, ip_family(&peer->ip)).source;
}

int on_getsockname(struct names *names, struct request *request)
{
	scoped_snapshot socket = { .fd = -1 };
	struct label *label = &socket.label;
	struct endpoint name;

	if (read_name(names, request, false, &socket, &socket.local) < 0)
		return ANSWER_CONTINUE;
	if (!label->kind)
		*label = names->callers->inherited_label(names->callers, &socket);
	if (label->kind == LABEL_REDIRECT)
		name = (struct endpoint){ source_towards(names, request, &label->endpoint) };
	else if (label->kind == LABEL_VISITOR)
		name = (struct endpoint){ source_towards(names, request, &label->endpoint),
					  label->endpoint.port };
	else if (label->kind == LABEL_LOCAL)
		name = label->endpoint;
	else
		return ANSWER_CONTINUE;
	/* A socket that is not connected has no source, unless the program bound it. */
	if (name.port == 0 && ip_is_any(&socket.local.ip))
		name.ip = ip_any(label->family);
	name.port = name.port ?: socket.local.port;
	return show(request, &name, label->family);
}

int on_getpeername(struct names *names, struct request *request)
{
	scoped_snapshot socket = { .fd = -1 };
	const struct label *label = &socket.label;
	struct endpoint peer;

	if (read_name(names, request, true, &socket, &peer) < 0)
		return ANSWER_CONTINUE;
	if (label->kind == LABEL_REDIRECT)
		return show(request, &label->endpoint, label->family);
	if (label->kind == LABEL_VISITOR)
		return show(request, &(struct endpoint){ label->endpoint.ip, peer.port },
			    label->family);
	if (label->kind == LABEL_LOCAL)
		return label->family == socket.family ? ANSWER_CONTINUE
						      : show(request, &peer, label->family);
	if (socket_local(socket.fd, &socket.local) >= 0 &&
	    relay_find_client(names->relay, &peer, socket.local.port, &peer) &&
	    (socket.family == AF_INET6 || ip_is_v4(&peer.ip)))
		return show(request, &peer, socket.family);
	return ANSWER_CONTINUE;
}
