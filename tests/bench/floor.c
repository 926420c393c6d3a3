/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * floor blocking|nonblocking COMMAND...: the least that any seccomp supervisor must do, as a limit
 * to compare with. It reads each address, and unless that is the loopback's it installs a socket
 * that was made and sealed beforehand. It checks nothing and carries nothing over, so it must be
 * told what kind of socket COMMAND uses. Run it as root, in the lab.
 */

#include <err.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/uio.h>

#include "base/kernel.h"
#include "filtered.h"

#define LEAST \
	(B4NS_FILTER_KILLABLE | B4NS_FILTER_IP_ONLY | B4NS_FILTER_NO_PORTS | \
	 B4NS_FILTER_HOST_ADDRESS)

static int open_sealed(int type, int device)
{
	int fd = socket(AF_INET, type, 0);

	if (setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device, sizeof(device)) < 0)
		err(1, "cannot make a socket");
	return fd;
}

static bool leads_outside(const struct seccomp_notif *call)
{
	struct sockaddr_in to;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec theirs = { (void *)(uintptr_t)call->data.args[1], sizeof(to) };

	return call->data.nr == SYS_connect &&
	       process_vm_readv(call->pid, &(struct iovec){ &to, sizeof(to) }, 1, &theirs, 1, 0) >
		       0 &&
	       to.sin_family == AF_INET && ntohl(to.sin_addr.s_addr) >> 24 != IN_LOOPBACKNET;
}

static void end(int signal)
{
	_exit(0);
}

int main(int argc, char **argv)
{
	int device = if_nametoindex("eth0"), type, listener, ready = -1;
	pid_t child;

	if (argc < 3)
		errx(2, "usage: floor blocking|nonblocking COMMAND...");
	type = SOCK_STREAM | (strcmp(argv[1], "blocking") == 0 ? 0 : SOCK_NONBLOCK);
	signal(SIGCHLD, end);
	listener = start_filtered(argv + 2, LEAST, &child);
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
	for (;;) {
		struct seccomp_notif call = { 0 };

		if (ready < 0)
			ready = open_sealed(type, device);
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
			continue;
		if (leads_outside(&call)) {
			ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD,
			      &(struct seccomp_notif_addfd){ .id = call.id,
							     .flags = SECCOMP_ADDFD_FLAG_SETFD,
							     .srcfd = ready,
							     .newfd = call.data.args[0] });
			fd_drop(&ready);
		}
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){ .id = call.id,
						    .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
	}
}
