/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Finding a socket, by its inode, among the descriptors of processes. */

#include "base/util.h"

/* Returns the number under which @tid holds the socket, or -ENOENT. */
int holder_find_number(pid_t tid, ino_t inode);

/*
 * Returns a copy of the socket from any process that we may inspect, or -ENOENT. @caller had it
 * under @number, which is where its relatives are likely to have it. Gives up after a second,
 * or once the epoll @witness is no longer ready.
 */
int holder_fetch(pid_t caller, int number, ino_t inode, int witness);

/* Shows @fn a copy of each socket of each process in a network namespace. Slow. */
typedef void (*holder_socket_fn)(void *userdata, int fd);
void holders_for_each_socket(ino_t netns, holder_socket_fn fn, void *userdata);

/* The same for one process. */
void holder_for_each_socket(pid_t pid, holder_socket_fn fn, void *userdata);
