/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filtered.h"

#include <err.h>
#include <sched.h>
#include <sys/pidfd.h>
#include <unistd.h>

/* The child tells us its listener's number, and waits until we have fetched it. */
int start_filtered(char **command, unsigned int flags, pid_t *ret)
{
	int pair[2], number, listener;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 || (*ret = fork()) < 0)
		err(1, "fork");
	if (*ret == 0) {
		close(pair[0]);
		if (unshare(CLONE_NEWNET) < 0)
			err(1, "unshare");
		number = b4ns_filter_install(flags);
		if (write(pair[1], &number, sizeof(number)) > 0 && read(pair[1], &number, 1) == 0)
			execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	close(pair[1]);
	if (read(pair[0], &number, sizeof(number)) != sizeof(number))
		errx(1, "the child has gone");
	listener = pidfd_getfd(pidfd_open(*ret, 0), number, 0);
	close(pair[0]);
	return listener;
}
