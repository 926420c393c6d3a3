/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A connection inherits the options that its listener had at some time since its handshake, so one
 * reading serves all clients that were there before it. In a steady stream of clients, no program
 * can tell that from a millisecond earlier.
 */

#include "accept/inbound.h"

struct recent_options {
	uint64_t cookie;
	int64_t read_at;
	struct options options;
};

const struct options *recent_options_find(const struct acceptance *call,
					  const struct client *client)
{
	const struct recent_options *recent = call->service->inbound->shortcuts.recent_options;
	int64_t since = client->arrived - (pace_is_steady(call->service) ? MSEC : 0);

	return recent && recent->cookie == call->cookie && recent->read_at > since
		       ? &recent->options
		       : NULL;
}

void recent_options_keep(const struct acceptance *call, const struct options *options)
{
	struct recent_options **recent = &call->service->inbound->shortcuts.recent_options;

	if (*recent || (*recent = malloc(sizeof(**recent))))
		**recent = (struct recent_options){ call->cookie, time_now(), *options };
}

void recent_options_clear(struct inbound *inbound)
{
	free(inbound->shortcuts.recent_options);
	inbound->shortcuts.recent_options = NULL;
}
