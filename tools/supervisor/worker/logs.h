/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Copies of one container's messages. */

#include "worker.h"

/* Takes @fd, a file, and appends to it what the supervisor's own log gets. */
void logs_copy(struct served *served, int fd);

/* Takes @sock, and sends it every message until it hangs up or another takes its place. */
void logs_follow(struct served *served, int sock);

/* Call when @served has a new container. */
void logs_attach(struct served *served);

/* Call after its container has been freed. */
void logs_close(struct served *served);
