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

/*
 * Gives the caller @fd, a non-blocking socket of @family that we are connecting, and has it shown as
 * leading to @asked. @fd may also be our copy of the caller's own @socket.
 */
enum b4ns_reason dial_swap_in(struct callers *callers, struct request *request,
			      struct snapshot *socket, int fd, int family,
			      const struct endpoint *asked, enum swap_mode mode);

/*
 * The call's answer after that. Until it has reported its result, a socket ignores the address of a
 * further connect(2), and just waits. So a blocking call can continue, and the kernel gives it its
 * timeout, signals and result.
 */
static inline int dial_answer(bool nonblocking)
{
	return nonblocking ? -EINPROGRESS : ANSWER_CONTINUE;
}

void dials_clear(struct outbound *outbound);
