/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Connections to another address than the one asked for. The caller's memory is never rewritten,
 * so here it is we who connect.
 */

#include "connect/outbound.h"

/*
 * Returns false if the call is not redirected. Otherwise it takes the snapshot's descriptor, and
 * gives the handler's answer. @reason is what the container's network says of @to.
 */
bool dial_if_redirected(struct outbound *outbound, struct request *request, struct snapshot *socket,
			struct view *view, const struct endpoint *to, enum b4ns_reason reason,
			int *answer);

void dials_clear(struct outbound *outbound);
