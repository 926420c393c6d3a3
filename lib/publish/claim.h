/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Getting the host's sockets for a range of ports. */

#include "publish/ports.h"
#include "publish/spec.h"

/* Appends new ports to @claimed, even if it then fails. The table's lock must be held. */
int claim_range(struct port_table *table, const struct port_range *range, struct list *claimed,
		struct b4ns_error *err);

/* Undoes claim_range(). */
void claim_undo(struct port_table *table, struct list *claimed);

/* Wraps a copy of a socket that is bound already. */
int claim_adopt(int fd, unsigned int flags, struct port **ret);
