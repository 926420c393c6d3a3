/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

int exit_status_of(int status)
{
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int child_wait(pid_t pid)
{
	int status;

	if (pid <= 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return EXIT_FAILURE;
	return exit_status_of(status);
}

void close_all_but(const int *keep, size_t count)
{
	for (unsigned int first = 3;;) {
		unsigned int kept = ~0U;

		for (size_t i = 0; i < count; i++)
			if (keep[i] >= (int)first && (unsigned int)keep[i] < kept)
				kept = (unsigned int)keep[i];
		if (kept > first)
			close_range(first, kept - 1, 0);
		if (kept == ~0U)
			return;
		first = kept + 1;
	}
}

void point_to_null(int fd)
{
	int null = open("/dev/null", O_RDWR);

	if (null >= 0 && null != fd) {
		dup2(null, fd);
		close(null);
	}
}

bool arrange_descriptors(int *fds, int count)
{
	for (int i = 0; i < count; i++)
		fds[i] = fcntl(fds[i] < 0 ? open("/dev/null", O_RDWR) : fds[i], F_DUPFD, count);
	for (int i = 0; i < count; i++)
		if (dup2(fds[i], i) < 0)
			return false;
	close_range(count, ~0U, 0);
	return true;
}

int watch_signals(const int *signals, sigset_t *before)
{
	sigset_t set;

	sigemptyset(&set);
	while (*signals)
		sigaddset(&set, *signals++);
	sigprocmask(SIG_BLOCK, &set, before);
	return checked(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}
