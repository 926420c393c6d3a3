/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A host socket would show a client on the host's loopback as 127.0.0.1, which a server takes for
 * one in its own container, and trusts. So guards listen beside it, on more specific addresses, and
 * relay those clients from the host's own address. That takes SO_REUSEPORT on all of them.
 */

#include "base/loop.h"

struct inner_listener;

#define GUARDS 3

struct guard {
	struct inner_listener *inner; /* NULL unless it listens */
	struct watch watch;
	int fd;
};

/* Makes @fd, one of the program's sockets, listen behind the guards. */
int guards_listen(struct inner_listener *inner, int fd);
void guards_close(struct inner_listener *inner);
