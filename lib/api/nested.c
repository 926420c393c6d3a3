/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The servers of a node that runs inside one container. A process can have only one listener, so
 * all its pods call on the container's. Each pod that listens gets a container object of its own,
 * for its network and its accepts, which borrows the node's callers, counters and thread.
 */

#include "api/container.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "base/socket.h"

#define PODS_MAX 256

/* Our descriptors keep a pod's namespace alive, and the kernel reports no listener's end. */
#define SWEEP_TIME (2 * SEC)

struct nested_pod {
	struct list link;
	struct b4ns_container *node, *container;
	uint64_t cookie;
	unsigned int users; /* serving an accept may give up the turn */
	struct watch ready;
	struct chore chores;
};

static void on_ready(struct watch *watch, uint32_t events)
{
	struct nested_pod *pod = container_of(watch, struct nested_pod, ready);

	pod->users++;
	loop_step(&pod->container->loop, 0);
	pod->users--;
}

static void on_chores(struct chore *chore)
{
	loop_do_chores(&container_of(chore, struct nested_pod, chores)->container->loop);
}

static void pod_free(struct nested_pod *pod)
{
	if (pod->container)
		loop_remove(&pod->node->loop, pod->container->loop.epoll);
	b4ns_container_free(pod->container);
	list_remove(&pod->chores.link);
	list_remove(&pod->link);
	pod->node->nested.count--;
	free(pod);
}

static void on_sweep(struct timer *timer)
{
	struct b4ns_container *node = container_of(timer, struct b4ns_container, nested.sweep);
	size_t before = node->nested.count;

	list_for_each(struct nested_pod, pod, &node->nested.pods, link) {
		if (!pod->users && list_empty(&pod->container->inbound.services) &&
		    relay_is_idle(&pod->container->relay))
			pod_free(pod);
		else
			inbound_recheck(&pod->container->inbound);
	}
	if (node->nested.count < before)
		report_change(&node->reporter);
	if (node->nested.count > 0)
		timer_start(&node->loop, timer, SWEEP_TIME);
}

static int borrow(struct b4ns_container *container, struct b4ns_container *node)
{
	struct network_settings *settings = &container->network.settings;

	container->reporter.handle = node;
	container->reporter.counters = node->reporter.counters;
	container->inbound.callers = container->names.callers = &node->callers;
	container->review.callers = &node->callers;
	memcpy(settings->source, node->network.settings.source, sizeof(settings->source));
	return subnets_copy(&settings->ignored, &node->network.settings.ignored);
}

/* The search for a veth's other end finds only namespaces with a tap, which the node may lack. */
static int attach(struct network *network, int socket, const struct view *node)
{
	int netns = checked(ioctl(socket, SIOCGSKNS));
	scoped_fd above = -1;
	struct view *view;

	if (netns < 0)
		return netns;
	network_attach(network, 0, netns);
	above = network->own ? fd_copy(node->netns) : -ENOMEM;
	return above < 0 ? above : network_add_view(network, &above, &view);
}

static struct nested_pod *pod_new(struct b4ns_container *node, int socket, uint64_t cookie)
{
	struct nested_pod *pod = node->nested.count < PODS_MAX ? malloc(sizeof(*pod)) : NULL;
	int r;

	if (!pod)
		return NULL;
	*pod = (struct nested_pod){
		.node = node, .cookie = cookie, .ready.ready = on_ready, .chores.run = on_chores
	};
	list_append(&node->nested.pods, &pod->link);
	node->nested.count++;
	r = b4ns_container_new(node->ctx, node->reporter.name,
			       B4NS_CONTAINER_POD | B4NS_CONTAINER_NO_SHARED_PORTS,
			       &pod->container);
	r = r ?: borrow(pod->container, node);
	r = r ?: loop_add(&node->loop, pod->container->loop.epoll, EPOLLIN, &pod->ready);
	r = r ?: attach(&pod->container->network, socket, node->network.own);
	if (r < 0) {
		pod_free(pod);
		return NULL;
	}
	timer_start(&node->loop, &node->nested.sweep, SWEEP_TIME);
	return pod;
}

static bool is_node(const struct b4ns_container *container)
{
	const struct network *network = &container->network;

	return network->settings.nested && container->ctx->reception.is_open && network->own &&
	       !network->is_host;
}

/* The pod that a listening socket is in, or NULL. */
static struct nested_pod *pod_of(struct b4ns_container *node, int socket)
{
	uint64_t cookie = socket_cookie(socket, SO_NETNS_COOKIE);
	struct endpoint local;

	list_for_each(struct nested_pod, pod, &node->nested.pods, link)
		if (pod->cookie == cookie)
			return pod;
	if (cookie == node->network.own->cookie || cookie == node->network.host->cookie ||
	    socket_local(socket, &local) < 0 || ip_is_loopback(&local.ip))
		return NULL;
	return pod_new(node, socket, cookie);
}

void nested_listen(struct b4ns_container *container, struct request *request,
		   struct snapshot *socket)
{
	struct nested_pod *pod = is_node(container) ? pod_of(container, socket->fd) : NULL;

	if (pod) {
		container = pod->container;
		inbound_expect_listener(&container->inbound, 0);
	}
	inbound_listen(&container->inbound, request, socket);
}

int nested_accept(struct b4ns_container *container, struct request *request)
{
	struct nested_pod *pod = NULL;
	int answer;

	if (is_node(container)) {
		scoped_fd socket = task_fetch(&container->callers, request, request_fd(request));

		if (socket >= 0 && request_is_live(request))
			pod = pod_of(container, socket);
	}
	if (!pod)
		return on_accept(&container->inbound, request);
	pod->users++;
	answer = on_accept(&pod->container->inbound, request);
	pod->users--;
	chore_add(&container->loop, &pod->chores);
	return answer;
}

bool nested_wind_down(struct b4ns_container *node)
{
	bool drained = true, any_left = false;

	list_for_each(struct nested_pod, pod, &node->nested.pods, link) {
		any_left |= !pod->container->inbound.left;
		drained &= container_wind_down(pod->container);
	}
	if (any_left)
		report_change(&node->reporter);
	return drained;
}

void nested_init(struct nested *nested)
{
	list_init(&nested->pods);
	nested->sweep.expired = on_sweep;
}

void nested_clear(struct nested *nested)
{
	list_for_each(struct nested_pod, pod, &nested->pods, link)
		pod_free(pod);
}
