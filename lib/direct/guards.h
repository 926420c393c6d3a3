/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A host socket would show a client on the host's loopback as 127.0.0.1, which a server takes for
 * one in its own container, and trusts. So guards listen beside it, on more specific addresses, and
 * relay those clients from the host's own address. That takes SO_REUSEPORT on all of them.
 */

#include "base/loop.h"

struct stand_in;

#define GUARDS 3

struct guard {
	struct stand_in *stand_in; /* NULL unless it listens */
	struct watch watch;
	int fd;
};

/* Makes @fd, one of the program's sockets, listen behind the guards. */
int guards_listen(struct stand_in *stand_in, int fd);
void guards_close(struct stand_in *stand_in);
