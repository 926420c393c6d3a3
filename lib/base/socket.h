/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Plain operations on a socket. Each returns a negative errno on failure. */

#include <netinet/tcp.h>

#include "base/address.h"

/* Its index in every namespace. */
#define LOOPBACK_DEVICE 1

/* Only for options that are never negative. */
int socket_get(int fd, int level, int name);
int socket_set(int fd, int level, int name, int value);

/* SO_COOKIE or SO_NETNS_COOKIE; 0 if @fd is no socket. */
uint64_t socket_cookie(int fd, int name);

/* These return the socket's family, and -EAFNOSUPPORT if that is not IP. */
int socket_local(int fd, struct endpoint *ret);
int socket_peer(int fd, struct endpoint *ret);

int socket_bind(int fd, int family, const struct endpoint *to);

/* For non-blocking sockets. Returns 0 if the connection is made or under way. */
int socket_connect(int fd, int family, const struct endpoint *to, int scope);

/* Returns the new descriptor, which is close-on-exec. */
int socket_accept(int fd, bool nonblocking, struct endpoint *peer);

/* TCP_ESTABLISHED and so on. */
int socket_tcp_state(int fd);

/* The events that are ready now, on any kind of descriptor. */
int socket_poll(int fd, short events);

int socket_set_nonblocking(int fd, bool nonblocking);

/* Ends the connection with a reset, and leaves the socket fit for another. */
int socket_dissolve(int fd);

/* Ends the connection with a reset, and closes *@fd, which may be -1. */
void socket_abort(int *fd);
