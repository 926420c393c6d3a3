/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The public face of the publish map, the redirect table and the pods. */

#include "publish/publish.h"

#include "api/container.h"

static struct port_owner *owner_of(struct b4ns_container *container)
{
	return container ? &container->inbound.owner : NULL;
}

EXPORT int b4ns_publish_add(struct b4ns_ctx *ctx, struct b4ns_container *container,
			    const char *spec, struct b4ns_error *err)
{
	return publish_add(&ctx->ports, owner_of(container), spec, err);
}

EXPORT int b4ns_publish_ensure(struct b4ns_ctx *ctx, struct b4ns_container *container,
			       const char *spec, struct b4ns_error *err)
{
	return publish_ensure(&ctx->ports, owner_of(container), spec, err);
}

EXPORT int b4ns_publish_add_port(struct b4ns_ctx *ctx, struct b4ns_container *container,
				 int protocol, const char *host_address, unsigned int host_port,
				 unsigned int container_port, struct b4ns_error *err)
{
	struct port_range range;

	return range_from_numbers(protocol, host_address, host_port, container_port, &range, err)
		       ?: publish_add_port(&ctx->ports, owner_of(container), &range, err);
}

EXPORT int b4ns_publish_restore(struct b4ns_ctx *ctx, const struct b4ns_port *port,
				struct b4ns_error *err)
{
	return publish_restore(&ctx->ports, owner_of(port->owner), port, err);
}

EXPORT int b4ns_publish_take_changes(struct b4ns_ctx *ctx, b4ns_port_fn fn, void *userdata)
{
	return publish_take_changes(&ctx->ports, fn, userdata);
}

EXPORT int b4ns_publish_remove(struct b4ns_ctx *ctx, struct b4ns_container *container,
			       const char *spec, struct b4ns_error *err)
{
	return publish_remove(&ctx->ports, owner_of(container), spec, err);
}

EXPORT void b4ns_publish_clear(struct b4ns_ctx *ctx, struct b4ns_container *container)
{
	publish_clear(&ctx->ports, owner_of(container));
}

EXPORT int b4ns_publish_assign(struct b4ns_ctx *ctx, struct b4ns_container *container,
			       const char *spec, struct b4ns_error *err)
{
	return publish_assign(&ctx->ports, owner_of(container), spec, err);
}

EXPORT int b4ns_publish_foreach(struct b4ns_ctx *ctx, struct b4ns_container *container,
				b4ns_port_fn fn, void *userdata)
{
	return publish_foreach(&ctx->ports, owner_of(container), fn, userdata);
}

EXPORT int b4ns_publish_offer_socket(struct b4ns_ctx *ctx, int fd, unsigned int flags)
{
	return publish_offer_socket(&ctx->ports, fd, flags);
}

EXPORT int b4ns_publish_set_peers(struct b4ns_ctx *ctx, const char *cidrs, struct b4ns_error *err)
{
	return publish_set_peers(&ctx->ports, cidrs, err);
}

EXPORT int b4ns_redirect_set(struct b4ns_ctx *ctx, const char *from, const char *targets,
			     unsigned int flags, struct b4ns_error *err)
{
	return redirect_set(ctx ? &ctx->redirects : NULL, from, targets, flags, err);
}

EXPORT int b4ns_redirect_remove(struct b4ns_ctx *ctx, const char *from, struct b4ns_error *err)
{
	return redirect_remove(ctx ? &ctx->redirects : NULL, from, err);
}

EXPORT int b4ns_pods_listen(struct b4ns_ctx *ctx, const char *address, unsigned int port,
			    struct b4ns_error *err)
{
	return reception_open(&ctx->reception, address, port, err);
}

EXPORT int b4ns_pods_foreach(struct b4ns_ctx *ctx, b4ns_pod_fn fn, void *userdata)
{
	return reception_foreach(&ctx->reception, fn, userdata);
}

EXPORT int b4ns_pods_set(struct b4ns_ctx *ctx, const char *pod, const char *contact,
			 struct b4ns_error *err)
{
	return directory_set(ctx ? &ctx->directory : NULL, pod, contact, err);
}
