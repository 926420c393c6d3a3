/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What can be done with a listener that belongs to no container. */

#include <stdio.h>

#include "base/kernel.h"

/* An ioctl's number means something else to other kinds of file, so this goes by the name. */
EXPORT int b4ns_listener_check(int fd)
{
	char path[64], target[32] = "";

	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	if (readlink(path, target, sizeof(target) - 1) < 0)
		return -EBADF;
	return strcmp(target, "anon_inode:seccomp notify") == 0 ? 0 : -EBADF;
}

EXPORT int b4ns_listener_pass(int fd)
{
	struct seccomp_notif_resp response = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	struct seccomp_notif notification = { 0 };
	int r = checked(ioctl(fd, SECCOMP_IOCTL_NOTIF_RECV, &notification));

	if (r < 0)
		return r;
	response.id = notification.id;
	/* The call is delivered only once, so a signal must not cost it its answer. */
	return checked(TEMP_FAILURE_RETRY(ioctl(fd, SECCOMP_IOCTL_NOTIF_SEND, &response)));
}
