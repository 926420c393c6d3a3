/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Kernel interfaces that are newer than the oldest headers that we build with. */

#include <fcntl.h>
#include <linux/kcmp.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/util.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif
#ifndef SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV
#define SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV (1UL << 6)
#endif
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP (1UL << 0)
#endif
#ifndef IP_LOCAL_PORT_RANGE
#define IP_LOCAL_PORT_RANGE 51
#endif
#ifndef IPV6_FLOWINFO_SEND
#define IPV6_FLOWINFO_SEND 33
#endif
#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44
#define TCP_RTO_MIN_US 45
#define TCP_DELACK_MAX_US 46
#endif
#ifndef SCM_PIDFD
#define SCM_PIDFD 4
#endif
#ifndef F_GETOWNER_UIDS
#define F_GETOWNER_UIDS 17
#endif
#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif

/* Never seen by programs: the signal code turns it into EINTR or a restart. */
#define KERNEL_ERESTARTSYS 512

static inline int sys_pidfd_open(pid_t pid, unsigned int flags)
{
	return checked(syscall(SYS_pidfd_open, pid, flags));
}

static inline int sys_pidfd_getfd(int pidfd, int fd)
{
	return checked(syscall(SYS_pidfd_getfd, pidfd, fd, 0));
}

static inline int sys_kcmp(pid_t a, pid_t b, int type, unsigned long in_a, unsigned long in_b)
{
	return checked(syscall(SYS_kcmp, a, b, type, in_a, in_b));
}

static inline int sys_seccomp(unsigned int operation, unsigned long flags, void *argument)
{
	return checked(syscall(SYS_seccomp, operation, flags, argument));
}

/* With no program, the call fails after its flags have been checked. */
static inline bool kernel_knows_filter_flag(unsigned long flag)
{
	return sys_seccomp(SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | flag,
			   NULL) == -EFAULT;
}
