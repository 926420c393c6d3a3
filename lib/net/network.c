/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeping the views of a container's namespaces current, and saying when they have changed. */

#include "net/network.h"

/* Routes tend to change by the dozen, and a connection should not end for a state in between. */
#define SETTLE_TIME (30 * MSEC)
#define DELAYS_MAX 4

static void ask_for_review(struct network *network)
{
	network->upset = network->restless = true;
	timer_start(network->loop, &network->settle, SETTLE_TIME);
}

void network_upset(struct network *network)
{
	network->upset_at = time_now();
	ask_for_review(network);
}

void network_handed_over(struct network *network, int64_t asked_at)
{
	network->asked = true;
	if (asked_at <= network->upset_at)
		ask_for_review(network);
}

/* The kernel queues a notice before the call that makes the change returns. */
static void take_notices(struct network *network)
{
	struct epoll_event events[16];
	int count;

	do {
		count = epoll_wait(network->notices, events, ARRAY_SIZE(events), 0);
		for (int i = 0; i < count; i++)
			if (view_drain(events[i].data.ptr))
				network_upset(network);
		if (count > 0) {
			network->generation++;
			timer_start(network->loop, &network->settle, SETTLE_TIME);
		}
	} while (count == ARRAY_SIZE(events));
}

static void share_addresses(struct network *network)
{
	bool changed = false;

	for (int i = 0; i < 2; i++) {
		int family = i ? AF_INET6 : AF_INET;
		const struct device_address *first =
			devices_first_address(&network->own->devices, family, false);
		struct ip ip = first ? first->prefix.ip : ip_any(family);
		scoped_lock(&network->lock);

		changed |= !ip_equal(&network->address[i], &ip);
		network->address[i] = ip;
	}
	if (changed)
		report_change(network->reporter);
}

struct ip network_address(struct network *network, int family)
{
	scoped_lock(&network->lock);

	return network->address[family_index(family)];
}

static int refresh(struct network *network, struct view *view)
{
	struct view *own = network->own;
	int r;

	take_notices(network);
	r = view_refresh(view);
	/* A nested namespace's question may have had it read, too. */
	if (own && !network->is_host && !own->stale && network->shared != own->readings) {
		network->shared = own->readings;
		share_addresses(network);
	}
	return r;
}

int network_refresh(struct network *network, struct view *view)
{
	network->asked = view->used = true;
	return refresh(network, view);
}

/* The address is needed even if the container never makes a call: UDP is relayed to it. */
static void on_notified(struct watch *watch, uint32_t events)
{
	struct network *network = container_of(watch, struct network, notified);

	take_notices(network);
	network->restless = false;
	timer_start(network->loop, &network->settle, SETTLE_TIME);
}

static void on_settled(struct timer *timer)
{
	struct network *network = container_of(timer, struct network, settle);

	if (!network->own) {
		network_attach(network, network->pid, fd_take(&network->pending));
		return;
	}
	if (refresh(network, network->own) < 0) {
		timer_start(network->loop, timer, SEC);
	} else if (network->restless && network->delays++ < DELAYS_MAX) {
		network->restless = false;
		timer_start(network->loop, timer, SETTLE_TIME);
		return;
	} else if (network->upset) {
		network->upset = false;
		network->delays = 0;
		network->epoch++;
		network->changed(network);
	}
	loop_modify(network->loop, network->notices, EPOLLIN | EPOLLONESHOT, &network->notified);
}

static void on_expected(struct timer *timer)
{
	network_upset(container_of(timer, struct network, expected));
}

/* The call has yet to run, and may be slow to. */
void network_expect_change(struct network *network)
{
	if (!network->own || network->is_host)
		return;
	network->uses_legacy = true;
	network_upset(network);
	timer_stop(&network->expected);
	timer_start(network->loop, &network->expected, SEC);
}

static void on_silence(struct silence *silence)
{
	network_upset(container_of(silence, struct network, silence));
}

static void drop_view(struct network *network, struct view *view)
{
	list_for_each(struct view, other, &network->views, link)
		for (size_t i = other->n_ways; i > 0; i--)
			if (other->ways[i - 1].parent == view)
				other->ways[i - 1] = other->ways[--other->n_ways];
	view_free(view);
	network->generation++;
}

static void drop_spares(struct network *network)
{
	for (size_t i = 0; i < ARRAY_SIZE(network->spares); i++)
		spares_clear(&network->spares[i]);
}

static void on_tidy(struct timer *timer)
{
	struct network *network = container_of(timer, struct network, tidy);

	drop_spares(network);
	/* Our sockets in a pod's namespace would keep it alive. */
	list_for_each(struct view, view, &network->views, link) {
		if (!view->nested)
			continue;
		if (view->used) {
			view->used = false;
			timer_start(network->loop, &network->tidy, SEC);
		} else {
			drop_view(network, view);
		}
	}
}

void network_init(struct network *network)
{
	network->notices = network->pending = -1;
	network->generation = network->epoch = 1;
	/* An earlier supervisor may have left connections open. */
	network->asked = true;
	network->silence = (struct silence){ network->loop, on_silence };
	silence_init(&network->silence);
	network->notified.ready = on_notified;
	network->expected.expired = on_expected;
	network->settle.expired = on_settled;
	network->tidy.expired = on_tidy;
	network->settings.source[0] = network->address[0] = ip_any(AF_INET);
	pthread_mutex_init(&network->lock, NULL);
	list_init(&network->views);
}

void network_clear(struct network *network)
{
	drop_spares(network);
	list_for_each(struct view, view, &network->views, link)
		view_free(view);
	fd_drop(&network->notices);
	fd_drop(&network->pending);
	free(network->answers);
	silence_clear(&network->silence);
	subnets_clear(&network->settings.ignored);
	pthread_mutex_destroy(&network->lock);
}

const struct device_address *network_own_address(struct network *network, int family,
						 bool link_local)
{
	struct view *own = network->own;

	if (!own || network->is_host || network_refresh(network, own) < 0)
		return NULL;
	return devices_first_address(&own->devices, family, link_local);
}

const struct device_address *network_host_address(struct network *network, int family)
{
	struct route_query query = { .to.ip = network_far_away(family) };
	struct view *host = network->host;
	struct route route;

	if (!host || network_refresh(network, host) < 0 ||
	    route_look_up(host->rtnl, &query, &route) < 0)
		return NULL;
	return devices_find_address(&host->devices, &route.source)
		       ?: devices_first_address(&host->devices, family, false);
}

int network_socket(struct network *network, struct view *view, int family)
{
	if (view != network->own)
		return netns_socket(view->netns, family, SOCK_STREAM);
	timer_start(network->loop, &network->tidy, SEC);
	return spares_take(&network->spares[family_index(family)], view->netns, family,
			   SOCK_STREAM);
}
