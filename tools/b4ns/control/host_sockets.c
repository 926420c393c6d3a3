/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "host_sockets.h"

#include <libmnl/libmnl.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#define STATE_LISTEN 10

/* By the kernel's numbers. */
static const char *const states[] = {
	"unknown",   "established", "syn-sent",	  "syn-recv", "fin-wait-1", "fin-wait-2",
	"time-wait", "closed",	    "close-wait", "last-ack", "listen",	    "closing",
};

static int compare_inodes(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static int take_attribute(const struct nlattr *attribute, void *info)
{
	if (mnl_attr_get_type(attribute) == INET_DIAG_INFO)
		memcpy(info, mnl_attr_get_payload(attribute),
		       MIN(mnl_attr_get_payload_len(attribute), sizeof(struct tcp_info)));
	return MNL_CB_OK;
}

static int take_socket(const struct nlmsghdr *message, void *userdata)
{
	const struct inet_diag_msg *found = mnl_nlmsg_get_payload(message);
	struct host_sockets *all = userdata;
	struct tcp_info info = { 0 };
	struct host_socket *entry;

	if (found->idiag_state == STATE_LISTEN)
		setbit(all->listens, ntohs(found->id.idiag_sport));
	if (found->idiag_state == STATE_LISTEN || !found->idiag_inode)
		return MNL_CB_OK;
	entry = ARRAY_APPEND(all->sockets, all->count);
	if (!entry)
		return MNL_CB_ERROR;
	mnl_attr_parse(message, sizeof(*found), take_attribute, &info);
	*entry = (struct host_socket){
		.inode = found->idiag_inode,
		.local = endpoint_from_diag(found, false),
		.peer = endpoint_from_diag(found, true),
		.state = states[found->idiag_state < ARRAY_SIZE(states) ? found->idiag_state : 0],
		.bytes_sent = info.tcpi_bytes_sent,
		.bytes_received = info.tcpi_bytes_received,
		.rtt_us = info.tcpi_rtt,
	};
	return MNL_CB_OK;
}

static int dump(int family, struct host_sockets *ret)
{
	scoped_fd sock = checked(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
	const struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP },
		{ family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1),
		  .idiag_states = (1 << ARRAY_SIZE(states)) - 1 },
	};
	_Alignas(struct nlmsghdr) char buffer[32768];
	int r = sock < 0 ? sock : checked(send(sock, &request, sizeof(request), 0));

	while (r > 0 && (r = checked(recv(sock, buffer, sizeof(buffer), 0))) > 0)
		r = checked(mnl_cb_run(buffer, r, 0, 0, take_socket, ret));
	return r;
}

int host_sockets_load(struct host_sockets *ret, struct b4ns_error *err)
{
	int r = dump(AF_INET, ret) ?: dump(AF_INET6, ret);

	if (r < 0)
		return fail(err, r, "cannot list the host's sockets: %s", strerror(-r));
	if (ret->count)
		qsort(ret->sockets, ret->count, sizeof(*ret->sockets), compare_inodes);
	return 0;
}

struct host_socket *host_sockets_find(const struct host_sockets *all, uint64_t inode)
{
	return all->count ? bsearch(&inode, all->sockets, all->count, sizeof(*all->sockets),
				    compare_inodes)
			  : NULL;
}
