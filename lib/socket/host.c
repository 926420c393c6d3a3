/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each feature is tried, since version numbers say nothing of backports or of a sandbox. */

#include "socket/host.h"

#include "base/kernel.h"
#include "base/socket.h"
#include "socket/seal.h"

static bool can_open_pidfd(unsigned int flags)
{
	scoped_fd pidfd = sys_pidfd_open(getpid(), flags);

	return pidfd >= 0 || is_shortage(pidfd);
}

EXPORT unsigned int b4ns_kernel_features(void)
{
	scoped_fd sample = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
	unsigned int features = 0;

	/* SO_BUF_LOCK came in 5.15, after all else that we cannot do without. */
	if ((is_shortage(sample) || socket_get(sample, SOL_SOCKET, SO_BUF_LOCK) >= 0) &&
	    kernel_knows_filter_flag(0) && can_open_pidfd(0) && sys_pidfd_getfd(-1, 0) == -EBADF &&
	    sys_kcmp(getpid(), getpid(), KCMP_FILES, 0, 0) == 0)
		features |= B4NS_FEATURE_BASE;
	if (kernel_knows_filter_flag(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV))
		features |= B4NS_FEATURE_KILLABLE;
	if (can_open_pidfd(PIDFD_THREAD))
		features |= B4NS_FEATURE_THREAD_PIDFD;
	if (is_shortage(sample) || socket_set(sample, SOL_SOCKET, SO_BINDTOIFINDEX, 1) == 0)
		features |= B4NS_FEATURE_SEAL;
	return features;
}

int host_examine(struct host *ret)
{
	scoped_fd sample = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));

	if (sample < 0)
		return sample;
	*ret = (struct host){ b4ns_kernel_features(), seal_is_overlooked(),
			      socket_cookie(sample, SO_NETNS_COOKIE) };
	selinux_examine(&ret->selinux, sample);
	return 0;
}
