/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Most accepts are on the same listener as the one before, and then need not ask what it is. No two
 * sockets ever have one cookie, and a listener's name can change only before a listen(2).
 */

#include "accept/inbound.h"

bool last_listener_recall(struct inbound *inbound, struct acceptance *call)
{
	const struct last_listener *last = &inbound->shortcuts.last_listener;

	if (last->cookie != call->cookie)
		return false;
	call->listener.family = last->family;
	call->listener.local = last->local;
	return true;
}

void last_listener_keep(struct inbound *inbound, const struct acceptance *call)
{
	inbound->shortcuts.last_listener =
		(struct last_listener){ call->cookie, call->listener.family, call->listener.local };
}

void last_listener_forget(struct inbound *inbound)
{
	inbound->shortcuts.last_listener.cookie = 0;
}
