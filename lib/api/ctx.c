/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/ctx.h"

#include "base/text.h"

EXPORT const char *b4ns_version(void)
{
	return B4NS_VERSION;
}

EXPORT int b4ns_ctx_new(struct b4ns_ctx **ret, struct b4ns_error *err)
{
	struct b4ns_ctx *ctx;
	struct host host;
	int r = host_examine(&host);

	if (r < 0)
		return error_from_code(err, r);
	if (!(host.features & B4NS_FEATURE_BASE))
		return error_set(err, -ENOSYS,
				 "Linux 5.15 or later is needed, with seccomp, kcmp(2) and "
				 "pidfd_getfd(2) available to this process");
	ctx = calloc(1, sizeof(*ctx));
	if (!ctx)
		return error_from_code(err, -ENOMEM);
	ctx->host = host;
	ctx->callbacks.log_priority = -1;
	redirect_table_init(&ctx->redirects);
	probe_table_init(&ctx->probes);
	directory_init(&ctx->directory);
	reception_init(&ctx->reception, &ctx->ports);
	r = port_table_init(&ctx->ports);
	if (r < 0) {
		b4ns_ctx_free(ctx);
		return error_from_code(err, r);
	}
	*ret = ctx;
	return 0;
}

EXPORT void b4ns_ctx_free(struct b4ns_ctx *ctx)
{
	if (!ctx)
		return;
	reception_clear(&ctx->reception);
	directory_clear(&ctx->directory);
	port_table_clear(&ctx->ports);
	redirect_table_clear(&ctx->redirects);
	numbers_clear(&ctx->numbers);
	free(ctx);
}

EXPORT int b4ns_ctx_reserve_descriptors(struct b4ns_ctx *ctx)
{
	return numbers_reserve(&ctx->numbers);
}

EXPORT void b4ns_ctx_set_log(struct b4ns_ctx *ctx, int max_priority, b4ns_log_fn fn, void *userdata)
{
	ctx->callbacks.log = fn;
	ctx->callbacks.log_userdata = userdata;
	ctx->callbacks.log_priority = fn ? max_priority : -1;
}

EXPORT void b4ns_ctx_set_change_callback(struct b4ns_ctx *ctx, b4ns_change_fn fn, void *userdata)
{
	ctx->callbacks.changed = fn;
	ctx->callbacks.changed_userdata = userdata;
}
