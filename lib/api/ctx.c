/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/ctx.h"

#include <sys/eventfd.h>

#include "base/text.h"
#include "socket/seal.h"
#include "socket/socket.h"

EXPORT const char *b4ns_version(void)
{
	return B4NS_VERSION;
}

EXPORT int b4ns_ctx_new(struct b4ns_ctx **ret, struct b4ns_error *err)
{
	scoped_fd sample = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
	unsigned int features = b4ns_kernel_features();
	scoped_fd placeholder = checked(eventfd(0, EFD_CLOEXEC));
	struct b4ns_ctx *ctx;

	if (sample < 0 || placeholder < 0)
		return error_from_code(err, MIN(sample, placeholder));
	if (!(features & B4NS_FEATURE_BASE))
		return error_set(err, -ENOSYS,
				 "Linux 5.15 or later is needed, with seccomp, kcmp(2) and "
				 "pidfd_getfd(2) available to this process");
	ctx = calloc(1, sizeof(*ctx));
	if (!ctx)
		return error_from_code(err, -ENOMEM);
	ctx->features = features;
	ctx->overlooks_seals = seal_is_overlooked();
	ctx->host_cookie = socket_cookie(sample, SO_NETNS_COOKIE);
	ctx->log_priority = -1;
	port_table_init(&ctx->ports);
	ctx->ports.placeholder = fd_take(&placeholder);
	redirect_table_init(&ctx->redirects);
	probe_table_init(&ctx->probes);
	*ret = ctx;
	return 0;
}

EXPORT void b4ns_ctx_free(struct b4ns_ctx *ctx)
{
	if (!ctx)
		return;
	port_table_clear(&ctx->ports);
	redirect_table_clear(&ctx->redirects);
	free(ctx);
}

EXPORT void b4ns_ctx_set_log(struct b4ns_ctx *ctx, int max_priority, b4ns_log_fn fn, void *userdata)
{
	ctx->log = fn;
	ctx->log_userdata = userdata;
	ctx->log_priority = fn ? max_priority : -1;
}

EXPORT void b4ns_ctx_set_change_callback(struct b4ns_ctx *ctx, b4ns_change_fn fn, void *userdata)
{
	ctx->changed = fn;
	ctx->changed_userdata = userdata;
}
