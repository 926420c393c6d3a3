/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "inlet/inlet.h"

#include <linux/rtnetlink.h>
#include <sys/timerfd.h>

#define LINGER SEC
#define ANNEX_RETRY (5 * SEC)

/* A timer of the loop could be started only by the loop's thread. */
static void tick_after(struct inlet *inlet, int64_t delay)
{
	struct itimerspec when = { .it_value = { delay / SEC, delay % SEC } };

	if (!inlet->ticking && inlet->timer >= 0)
		inlet->ticking = timerfd_settime(inlet->timer, 0, &when, NULL) == 0;
}

void inlet_tidy_later(struct inlet *inlet)
{
	tick_after(inlet, LINGER);
}

static void drop_spares(struct inlet *inlet)
{
	for (size_t i = 0; i < 8; i++)
		spares_clear(&inlet->spares[i / 4][i / 2 % 2][i % 2]);
	spares_clear(&inlet->nameless);
	netlink_close(&inlet->diag);
	netlink_close(&inlet->translations.conntrack);
}

static void close_annex(struct inlet *inlet)
{
	annex_close(&inlet->annex, &inlet->slot);
	inlet->annexes_closed++;
	drop_spares(inlet);
}

static void leave(struct inlet *inlet)
{
	loop_remove(inlet->loop, inlet->notices);
	loop_remove(inlet->loop, inlet->timer);
	fd_drop(&inlet->notices);
	fd_drop(&inlet->timer);
	inlet->ticking = false;
	drop_spares(inlet);
	entries_clear(&inlet->entries);
	netlink_close(&inlet->slot.rtnl);
}

/* The kernel queues a notice before the call that makes the change returns. */
static void heed_notices(struct inlet *inlet)
{
	int count = 0;

	while (count < 1000 && (recv(inlet->notices, NULL, 0, 0) >= 0 || errno == ENOBUFS))
		count++;
	if (count == 0)
		return;
	inlet->uplink = 0;
	if (inlet->annex.netns >= 0 && annex_renew(&inlet->annex, &inlet->slot) < 0)
		close_annex(inlet);
	entries_renew(&inlet->entries);
}

static void on_changed(struct watch *watch, uint32_t events)
{
	struct inlet *inlet = container_of(watch, struct inlet, changed);
	scoped_lock(&inlet->lock);

	heed_notices(inlet);
}

/* The annex stays: each new one would write two lines to the kernel's log. */
static void on_tick(struct watch *watch, uint32_t events)
{
	struct inlet *inlet = container_of(watch, struct inlet, tick);
	scoped_lock(&inlet->lock);
	uint64_t ticks;

	if (read(inlet->timer, &ticks, sizeof(ticks)) < 0)
		return;
	inlet->ticking = false;
	drop_spares(inlet);
	if (!entries_expire(&inlet->entries, time_now() - LINGER))
		tick_after(inlet, MSEC);
	else if (inlet->entries.n_idle > 0)
		tick_after(inlet, LINGER);
	else if (inlet->entries.by_key.count == 0 && inlet->annex.netns < 0)
		leave(inlet);
}

static int subscribe(int fd)
{
	return netlink_ignore_own_changes(fd)
		       ?: netlink_join(fd, RTMGRP_LINK | RTMGRP_TC | RTMGRP_IPV4_ROUTE |
						   RTMGRP_IPV4_RULE | RTMGRP_IPV6_ROUTE |
						   NETLINK_GROUP(RTNLGRP_IPV6_RULE));
}

static int enter(struct inlet *inlet)
{
	struct netns_order order = { AF_NETLINK, SOCK_RAW, NETLINK_ROUTE };
	int netns = inlet->network->own->netns, r;

	if (inlet->slot.rtnl)
		return 0;
	r = slot_take(&inlet->slot, netns) ?: netns_open(netns, &order, 1);
	if (r == 0) {
		inlet->notices = order.fd;
		inlet->timer = checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
		r = MIN(MIN(inlet->notices, inlet->timer), 0) ?: subscribe(inlet->notices);
	}
	r = r ?: loop_add(inlet->loop, inlet->timer, EPOLLIN, &inlet->tick);
	r = r ?: loop_add(inlet->loop, inlet->notices, EPOLLIN, &inlet->changed);
	if (r < 0) {
		leave(inlet);
		return r;
	}
	if (!inlet->swept)
		slot_sweep(&inlet->slot, netns);
	inlet->swept = true;
	inlet->uplink = 0;
	entries_renew(&inlet->entries);
	tick_after(inlet, LINGER);
	return 0;
}

static int find_uplink(struct inlet *inlet)
{
	struct route_query query = { .whole_entry = true };
	struct route route;
	int r;

	if (inlet->uplink)
		return 0;
	query.to.ip = network_address(inlet->network, AF_INET);
	if (ip_is_any(&query.to.ip))
		query.to.ip = network_address(inlet->network, AF_INET6);
	if (ip_is_any(&query.to.ip))
		return -EAFNOSUPPORT;
	r = route_look_up(inlet->slot.rtnl, &query, &route);
	if (r < 0 || route.type != ROUTE_LOCAL)
		return r ?: -EAFNOSUPPORT;
	inlet->uplink = route.device;
	return 0;
}

int inlet_prepare(struct inlet *inlet, bool afresh)
{
	int r = enter(inlet);

	if (r == 0 && afresh)
		heed_notices(inlet);
	return r ?: find_uplink(inlet);
}

/* The container's own view of its namespace belongs to its threads. */
static bool find_rules(struct inlet *inlet)
{
	scoped_fd epoll = checked(epoll_create1(EPOLL_CLOEXEC));
	scoped_fd netns = fd_copy(inlet->network->own->netns);
	struct view *view;
	bool found;

	if (epoll < 0 || netns < 0 || view_new(&netns, epoll, &view) < 0)
		return true;
	found = view_refresh(view) < 0 || survey_restrictions(view).firewall ||
		legacy_in_use(&view->legacy, view->netns, &(struct legacy_query){ AF_INET6 });
	view_free(view);
	return found;
}

bool inlet_has_rules(struct inlet *inlet)
{
	if (time_now() >= inlet->rules_stale_at) {
		inlet->has_rules = find_rules(inlet);
		inlet->rules_stale_at = time_now() + SEC;
	}
	return inlet->has_rules;
}

/* It takes the kernel's macvlan, clsact, u32 and mirred, and an uplink that can have them. */
int inlet_prepare_annex(struct inlet *inlet, const struct ip *server)
{
	int r = 0;

	if (inlet->annex.netns >= 0 && inlet->annex.uplink != inlet->uplink)
		close_annex(inlet);
	if (inlet->annex.netns < 0) {
		if (time_now() < inlet->annex_retry_at)
			return KEPT_OUT;
		r = annex_open(&inlet->annex, &inlet->slot, inlet->network->own->netns,
			       inlet->uplink);
	}
	if (r == 0) {
		r = annex_lead_to(&inlet->annex, &inlet->slot, server);
		return r == 0 || is_shortage(r) ? r : -EAFNOSUPPORT;
	}
	/* ENOSPC says that the user may have no more namespaces. */
	if (is_shortage(r) && r != -ENOSPC)
		return r;
	errno = -r;
	report(inlet->reporter, inlet->annex_retry_at ? LOG_DEBUG : LOG_WARNING,
	       "cannot add a macvlan and tc filters to the container's network device: %m; "
	       "whenever it has firewall rules, its outside clients are kept out");
	inlet->annex_retry_at = time_now() + ANNEX_RETRY;
	return KEPT_OUT;
}

void inlet_sweep(struct inlet *inlet)
{
	scoped_lock(&inlet->lock);

	enter(inlet);
}

void inlet_init(struct inlet *inlet)
{
	pthread_mutex_init(&inlet->lock, NULL);
	inlet->notices = inlet->timer = inlet->annex.netns = -1;
	inlet->changed.ready = on_changed;
	inlet->tick.ready = on_tick;
	entries_init(&inlet->entries, &inlet->slot);
}

void inlet_clear(struct inlet *inlet)
{
	if (inlet->slot.rtnl) {
		close_annex(inlet);
		slot_sweep(&inlet->slot, inlet->network->own->netns);
		leave(inlet);
	}
	translations_clear(&inlet->translations);
	pthread_mutex_destroy(&inlet->lock);
}
