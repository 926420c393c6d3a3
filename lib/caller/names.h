/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* getsockname(2) and getpeername(2) show what a plain container would, and real clients. */

#include "seccomp/request.h"
#include "socket/label.h"

/* Labels a socket, of @family, that is about to be handed over. @inode may be NULL. */
int name_socket(struct b4ns_container *container, int fd, int family, const struct label *label,
		ino_t *inode);

struct label socket_label(const struct b4ns_container *container, int fd);

/* Says that some socket without a label has a name to be shown. */
void names_expect(struct b4ns_container *container, bool peer);

int on_getsockname(struct request *request);
int on_getpeername(struct request *request);
