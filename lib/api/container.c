/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A container's life and settings. */

#include "api/container.h"

#include "base/text.h"
#include "caller/setsockopt.h"
#include "relay/relay.h"
#include "socket/socket.h"

#define ALL_FLAGS (B4NS_CONTAINER_DIRECT | B4NS_CONTAINER_NESTED | B4NS_CONTAINER_EXPORT)

static void on_woken(struct loop *loop)
{
	struct b4ns_container *container = container_of(loop, struct b4ns_container, loop);

	listeners_adopt(container);
	inbound_sync(container);
}

static void on_tidy(struct timer *timer)
{
	struct b4ns_container *container = container_of(timer, struct b4ns_container, tidy);

	tasks_tidy(container);
	swapper_tidy(&container->swapper);
	outbound_tidy(&container->outbound);
	network_tidy(container);
}

void container_tidy_later(struct b4ns_container *container)
{
	if (!timer_running(&container->tidy))
		timer_start(&container->loop, &container->tidy, SEC);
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
	container->settings.flags = flags;
	container->settings.source[0] = container->address[0] = ip_any(AF_INET);
	container->tidy.expired = on_tidy;
	container->journal.fd = -1;
	pthread_mutex_init(&container->lock, NULL);
	pthread_mutex_init(&container->turn, NULL);
	listeners_init(&container->listeners);
	tasks_init(&container->tasks);
	swapper_init(&container->swapper);
	setsockopt_init(container);
	network_init(&container->network);
	outbound_init(&container->outbound, ctx);
	inbound_init(&container->inbound);
	direct_init(&container->direct);

	container->name = strdup(name);
	r = loop_open(&container->loop, on_woken);
	if (r == 0)
		r = container->name ? journal_create(&container->journal) : -ENOMEM;
	if (r < 0) {
		b4ns_container_free(container);
		return r;
	}
	*ret = container;
	return 0;
}

EXPORT void b4ns_container_free(struct b4ns_container *container)
{
	if (!container)
		return;
	direct_clear(container);
	inbound_clear(container);
	relay_stop(container);
	outbound_clear(container);
	network_clear(container);
	option_reader_clear(&container->options);
	swapper_clear(&container->swapper);
	tasks_clear(container);
	listeners_clear(container);
	loop_close(&container->loop);
	journal_close(&container->journal);
	subnets_clear(&container->settings.ignored);
	pthread_mutex_destroy(&container->turn);
	pthread_mutex_destroy(&container->lock);
	free(container->name);
	free(container);
}

EXPORT int b4ns_container_ignore(struct b4ns_container *container, const char *cidrs,
				 struct b4ns_error *err)
{
	if (!cidrs)
		return error_set(err, -EINVAL, "no subnet was given");
	return subnets_add(&container->settings.ignored, cidrs, err);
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
	container->settings.source[family_index(family)] = source.ip;
	return 0;
}

EXPORT int b4ns_container_set_uplink(struct b4ns_container *container, const char *ifname)
{
	if (!ifname || !*ifname || strlen(ifname) >= IFNAMSIZ)
		return -EINVAL;
	memcpy(container->settings.uplink, ifname, strlen(ifname) + 1);
	return 0;
}

EXPORT void b4ns_container_set_policy(struct b4ns_container *container, b4ns_policy_fn fn,
				      void *userdata)
{
	container->settings.policy = fn;
	container->settings.policy_userdata = userdata;
}

EXPORT int b4ns_container_get_journal(struct b4ns_container *container)
{
	return container->journal.fd;
}

EXPORT int b4ns_container_resume(struct b4ns_container *container, int journal_fd)
{
	return journal_adopt(&container->journal, journal_fd);
}

EXPORT int b4ns_container_get_address(struct b4ns_container *container, int family,
				      struct sockaddr_storage *ret)
{
	struct endpoint own = { 0 };
	union socket_address address;
	scoped_lock(&container->lock);

	own.ip = container->address[family_index(family)];
	if ((family != AF_INET && family != AF_INET6) || ip_is_any(&own.ip))
		return -EADDRNOTAVAIL;
	memset(ret, 0, sizeof(*ret));
	memcpy(ret, &address, endpoint_to_socket(&own, family, &address));
	return 0;
}
