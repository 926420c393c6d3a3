/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Calls between the processes of a scenario.  All are forks of one, so pointers to code hold. */
#include "internal.h"

#define MAX_DATA 16384
/* Out of the way of the numbers that tests play with. */
#define FIRST_CHANNEL 900

static int channels[AGENTS][2];

void agents_connect(void)
{
	for (int agent = 0; agent < AGENTS; agent++) {
		int pair[2];

		ok(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair));
		for (int end = 0; end < 2; end++) {
			channels[agent][end] = ok(fcntl(pair[end], F_DUPFD_CLOEXEC, FIRST_CHANNEL));
			close(pair[end]);
		}
	}
}

static void transmit(int channel, agent_fn fn, void *data, size_t size, int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = { 0 };
	struct iovec parts[] = { { &fn, sizeof(fn) }, { data, size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };
	struct cmsghdr *header = (struct cmsghdr *)control;

	if (fd >= 0) {
		*header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(header), &fd, sizeof(fd));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	ok(TEMP_FAILURE_RETRY(sendmsg(channel, &message, 0)));
}

static int receive(int channel, agent_fn *fn, void *data, size_t *size)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct iovec parts[] = { { fn, sizeof(*fn) }, { data, *size } };
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = 2,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	int fd = -1;

	*size = ok(TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC))) - sizeof(*fn);
	assert_false(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC));
	if (message.msg_controllen)
		memcpy(&fd, CMSG_DATA((struct cmsghdr *)control), sizeof(fd));
	return fd;
}

int call(enum agent agent, agent_fn fn, void *data, size_t size, int fd)
{
	transmit(channels[agent][0], fn, data, size, fd);
	return receive(channels[agent][0], &fn, data, &size);
}

void agent_serve(enum agent agent, int pidfd)
{
	struct pollfd watched[] = { { channels[agent][1], POLLIN }, { pidfd, POLLIN } };

	while (ok(poll(watched, 2, -1)) && !watched[1].revents) {
		_Alignas(max_align_t) char data[MAX_DATA];
		size_t size = sizeof(data);
		agent_fn fn;
		int given = receive(watched[0].fd, &fn, data, &size), left = given;

		fn(data, &left);
		/* The caller must find itself the only holder of its socket. */
		if (given >= 0)
			close(given);
		transmit(watched[0].fd, fn, data, size, left == given ? -1 : left);
		if (left != given && left >= 0)
			close(left);
	}
	close(pidfd);
}
