/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Noting which name a program is to see for a socket. */

#include "socket/label.h"

struct callers;

/* Labels a socket, of @family, that is about to be handed over. @inode may be NULL. */
int name_socket(struct callers *callers, int fd, int family, const struct label *label,
		ino_t *inode);

struct label socket_label(const struct callers *callers, int fd);

/* Says that some socket without a label has a name to be shown. */
void names_expect(struct callers *callers, bool peer);
