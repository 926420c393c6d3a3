/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Making the host sockets that connections are switched to. */

#include "connect/outbound.h"

#include "base/socket.h"
#include "connect/dial.h"
#include "socket/seal.h"

/* Connections that follow each other this closely are likely to go on. */
#define BURST_GAP (10 * MSEC)

static int open_sealed(struct outbound *outbound, int family, const struct options *options,
		       const struct ip *to, const struct blueprint *blueprint)
{
	const struct ip *source = &outbound->network->settings.source[family_index(ip_family(to))];
	scoped_fd fd = selinux_socket(&options->context, family,
				      SOCK_STREAM | (blueprint->nonblocking ? SOCK_NONBLOCK : 0));
	int r;

	if (fd < 0)
		return fd;
	if (ip_is_any(source) || ip_is_loopback(to))
		source = NULL;
	if (options_apply(options, fd, family) < 0)
		return -ENOPROTOOPT;
	if (blueprint->port)
		r = seal_apply(fd, blueprint->device)
			    ?: socket_bind(fd, family,
					   &(struct endpoint){ source ? *source : ip_any(family),
							       blueprint->port });
	else
		r = seal_fresh(fd, family, blueprint->device, source, &outbound->ephemeral);
	return r < 0 ? r : fd_take(&fd);
}

int outbound_socket(struct outbound *outbound, int family, bool nonblocking,
		    const struct options *options, const struct ip *to, int device)
{
	return open_sealed(outbound, family, options, to,
			   &(struct blueprint){ device, nonblocking });
}

int outbound_inner_socket(struct outbound *outbound, struct view *view, int family,
			  const struct options *options)
{
	int choice, fd;

	/* The spare ones have our context, as doorbells must: a container may not dial every port. */
	if (selinux_is_ours(&options->context)) {
		fd = network_socket(outbound->network, view, family);
	} else if ((fd = choice = selinux_begin(&options->context)) >= 0) {
		fd = netns_socket(view->netns, family, SOCK_STREAM);
		selinux_end(choice);
	}
	if (fd >= 0)
		options_apply(options, fd, family);
	return fd;
}

static int build(struct outbound *outbound, int family, const struct options *options,
		 const struct ip *to, const struct blueprint *blueprint)
{
	struct label label = { LABEL_LOCAL, family, { blueprint->source } };
	scoped_fd fd = open_sealed(outbound, family, options, to, blueprint);

	if (ip_is_any(&blueprint->source))
		return fd_take(&fd);

	return fd < 0 ? fd : name_socket(outbound->callers, fd, family, &label, NULL) ?: fd_take(&fd);
}

/* This runs while the program waits for its peer. */
static void on_prepare(struct chore *chore)
{
	struct outbound *outbound = container_of(chore, struct outbound, prepare);
	struct options none = { .context = outbound->context };

	outbound->next =
		build(outbound, AF_INET, &none, &outbound->blueprint.source, &outbound->blueprint);
	timer_start(outbound->loop, &outbound->tidy, SEC);
}

int outbound_labelled_socket(struct outbound *outbound, int family, const struct options *options,
			     const struct ip *to, const struct blueprint *blueprint)
{
	const struct blueprint *last = &outbound->blueprint;
	int64_t now = time_now();
	scoped_fd fd = -1;
	bool alike;

	/* The options of a socket that gets a port must be set before that. */
	if (family != AF_INET || blueprint->port)
		return build(outbound, family, options, to, blueprint);
	fd = fd_take(&outbound->next);
	alike = last->device == blueprint->device && last->nonblocking == blueprint->nonblocking &&
		ip_equal(&last->source, &blueprint->source) &&
		selinux_equal(&outbound->context, &options->context);
	if (alike && now - outbound->last_switch < BURST_GAP)
		chore_add(outbound->loop, &outbound->prepare);
	outbound->blueprint = *blueprint;
	outbound->context = options->context;
	outbound->last_switch = now;
	if (fd < 0 || !alike)
		return build(outbound, family, options, to, blueprint);
	return options_apply(options, fd, family) < 0 ? -ENOPROTOOPT : fd_take(&fd);
}

static void on_tidy(struct timer *timer)
{
	fd_drop(&container_of(timer, struct outbound, tidy)->next);
}

void outbound_init(struct outbound *outbound)
{
	outbound->ephemeral.overlooks_seals = outbound->callers->host->overlooks_seals;
	list_init(&outbound->dials);
	outbound->prepare.run = on_prepare;
	outbound->tidy.expired = on_tidy;
	outbound->next = -1;
}

void outbound_clear(struct outbound *outbound)
{
	dials_clear(outbound);
	fd_drop(&outbound->next);
}
