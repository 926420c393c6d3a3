/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Netlink queries, on libmnl. The kernel answers within the call, so sockets are non-blocking. */

#include <libmnl/libmnl.h>

#include "base/address.h"

/*
 * The top half of the ids by which we change a container: netlink ports, routing tables and the
 * blocks of queueing disciplines. None of that counts as the container's own doing.
 */
#define OWN_ID_BASE 0xb4b40000U

static inline bool is_own_id(uint32_t id)
{
	return id >> 16 == OWN_ID_BASE >> 16;
}

#define NETLINK_GROUP(number) (1U << ((number)-1))

/* Binds @fd, which may be a negative errno, and subscribes it to a mask of NETLINK_GROUP(). */
int netlink_join(int fd, uint32_t groups);

/* Has a socket for notices drop those of our own changes, which come with each relayed client. */
int netlink_ignore_own_changes(int fd);

union netlink_request {
	struct nlmsghdr header;
	char room[640]; /* two names of nftables fit */
};

/* Takes *@fd, which may be a negative errno. */
int netlink_adopt(int *fd, struct mnl_socket **ret);
void netlink_close(struct mnl_socket **socket);

#define scoped_netlink __attribute__((cleanup(netlink_close))) struct mnl_socket *

/* Returns the zeroed family header, of @size bytes. */
void *netlink_begin(union netlink_request *request, uint16_t type, uint16_t flags, size_t size);

/* Passes each message of the answer to @fn. Returns the kernel's error, or the first of @fn's. */
typedef int (*netlink_fn)(const struct nlmsghdr *message, void *userdata);
int netlink_ask(struct mnl_socket *socket, union netlink_request *request, netlink_fn fn,
		void *userdata);

/* The attributes of a message or of a nest, by type. */
#define ATTRIBUTES_MAX 40

struct attributes {
	const struct nlattr *of[ATTRIBUTES_MAX];
};

void attributes_of_message(struct attributes *ret, const struct nlmsghdr *message,
			   size_t header_size);
void attributes_of_nest(struct attributes *ret, const struct nlattr *nest);

/* These accept a missing or malformed attribute, and give 0, "" or NULL. */
uint32_t attribute_u32(const struct nlattr *attribute);
const char *attribute_string(const struct nlattr *attribute);
const void *attribute_data(const struct nlattr *attribute, size_t least_size);
