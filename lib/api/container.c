/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A container's life and settings. */

#include "api/container.h"

#include "base/socket.h"
#include "base/text.h"

#define ALL_FLAGS \
	(B4NS_CONTAINER_DIRECT | B4NS_CONTAINER_NESTED | B4NS_CONTAINER_EXPORT | \
	 B4NS_CONTAINER_NO_SHARED_PORTS | B4NS_CONTAINER_POD)

static void on_woken(struct loop *loop)
{
	struct b4ns_container *container = container_of(loop, struct b4ns_container, loop);

	listeners_adopt(&container->listeners);
	inbound_sync(&container->inbound);
	pod_receive(&container->pod);
}

EXPORT int b4ns_container_new(struct b4ns_ctx *ctx, const char *name, unsigned int flags,
			      struct b4ns_container **ret)
{
	struct b4ns_container *container;
	int r;

	if (!ctx || !name || flags & ~ALL_FLAGS)
		return -EINVAL;
	container = calloc(1, sizeof(*container));
	if (!container)
		return -ENOMEM;
	container->ctx = ctx;
	container->journal.fd = -1;
	pthread_mutex_init(&container->turn, NULL);
	container_wire(container, flags);

	container->reporter.name = strdup(name);
	r = loop_open(&container->loop, on_woken);
	if (r == 0)
		r = container->reporter.name ? journal_create(&container->journal) : -ENOMEM;
	if (r < 0) {
		b4ns_container_free(container);
		return r;
	}
	container->reporter.counters = &container->journal.shared->counters;
	if (flags & B4NS_CONTAINER_POD && ctx->reception.is_open)
		pod_join(&container->pod, &ctx->reception, &container->inbound);
	*ret = container;
	return 0;
}

bool container_wind_down(struct b4ns_container *container)
{
	/* The next container may want the ports while the relay is still at work. */
	if (!container->inbound.left) {
		pod_leave(&container->pod);
		direct_clear(&container->direct);
		inbound_clear(&container->inbound);
	}
	return relay_drained(&container->relay);
}

EXPORT void b4ns_container_free(struct b4ns_container *container)
{
	if (!container)
		return;
	/* A nested pod's is in its node's loop. */
	timer_stop(&container->review.timer);
	nested_clear(&container->nested);
	pod_leave(&container->pod);
	departures_clear(&container->departures);
	direct_clear(&container->direct);
	inbound_clear(&container->inbound);
	ports_wait_until_unseen(&container->inbound.owner);
	relay_stop(&container->relay);
	inlet_clear(&container->inlet);
	outbound_clear(&container->outbound);
	callers_clear(&container->callers);
	network_clear(&container->network);
	listeners_clear(&container->listeners);
	loop_close(&container->loop);
	journal_close(&container->journal);
	pthread_mutex_destroy(&container->turn);
	free(container->reporter.name);
	free(container);
}

EXPORT int b4ns_container_ignore(struct b4ns_container *container, const char *cidrs,
				 struct b4ns_error *err)
{
	if (!cidrs)
		return error_set(err, -EINVAL, "no subnet was given");
	return subnets_add(&container->network.settings.ignored, cidrs, err);
}

EXPORT int b4ns_container_set_outbound_address(struct b4ns_container *container,
					       const char *address, struct b4ns_error *err)
{
	struct endpoint source = { 0 };
	scoped_fd fd = -1;
	int family, r;

	if (!address || !ip_parse(address, &source.ip) || !ip_is_routable(&source.ip))
		return error_set(err, -EINVAL,
				 "outbound address '%.80s' is not a routable IP address",
				 address ?: "");
	family = ip_family(&source.ip);
	fd = checked(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
	r = fd < 0 ? fd : socket_bind(fd, family, &source);
	if (is_shortage(r))
		return error_from_code(err, r);
	if (r < 0)
		return error_set(err, -EADDRNOTAVAIL,
				 "outbound address %.80s is not one of this host's", address);
	container->network.settings.source[family_index(family)] = source.ip;
	return 0;
}

EXPORT int b4ns_container_set_uplink(struct b4ns_container *container, const char *ifname)
{
	if (!ifname || !*ifname || strlen(ifname) >= DEVICE_NAME_SIZE)
		return -EINVAL;
	memcpy(container->network.settings.uplink, ifname, strlen(ifname) + 1);
	return 0;
}

EXPORT void b4ns_container_set_policy(struct b4ns_container *container, b4ns_policy_fn fn,
				      void *userdata)
{
	container->outbound.policy = fn;
	container->outbound.policy_userdata = userdata;
}

EXPORT int b4ns_container_add_listener(struct b4ns_container *container, int fd, pid_t pid,
				       unsigned int flags)
{
	if (!(container->ctx->host.features & B4NS_FEATURE_KILLABLE))
		flags &= ~B4NS_FILTER_KILLABLE;
	return listeners_add(&container->listeners, fd, pid, flags);
}

EXPORT int b4ns_container_hold(struct b4ns_container *container, int netns_fd)
{
	return listeners_hold(&container->listeners, netns_fd);
}

EXPORT void b4ns_container_set_log(struct b4ns_container *container, int max_priority,
				   b4ns_log_fn fn, void *userdata)
{
	reporter_set_log(&container->reporter, max_priority, fn, userdata);
}

EXPORT int b4ns_container_get_journal(struct b4ns_container *container)
{
	return container->journal.fd;
}

EXPORT int b4ns_container_resume(struct b4ns_container *container, int journal_fd)
{
	int r = journal_adopt(&container->journal, journal_fd);

	container->reporter.counters = &container->journal.shared->counters;
	return r;
}

EXPORT int b4ns_container_get_address(struct b4ns_container *container, int family,
				      struct sockaddr_storage *ret)
{
	struct endpoint own = { network_address(&container->network, family) };
	union socket_address address;

	if ((family != AF_INET && family != AF_INET6) || ip_is_any(&own.ip))
		return -EADDRNOTAVAIL;
	memset(ret, 0, sizeof(*ret));
	memcpy(ret, &address, endpoint_to_socket(&own, family, &address));
	return 0;
}

EXPORT uint64_t b4ns_container_get_count(struct b4ns_container *container, enum b4ns_path path,
					 enum b4ns_reason reason)
{
	if (!b4ns_path_name(path) || !b4ns_reason_name(reason))
		return 0;
	return atomic_load_explicit(&container->reporter.counters->of[path][reason],
				    memory_order_relaxed);
}
