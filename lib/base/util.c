/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/util.h"

#include <fcntl.h>
#include <time.h>

int64_t time_of(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) < 0 ? -1 : now.tv_sec * SEC + now.tv_nsec;
}

int64_t time_now(void)
{
	return time_of(CLOCK_MONOTONIC);
}

int log_limit_take(struct log_limit *limit, int most)
{
	int64_t now = time_now();

	if (now >= limit->period_end)
		*limit = (struct log_limit){ now + 10 * SEC, most };
	return limit->left > 0 ? --limit->left : -1;
}

int fd_copy(int fd)
{
	return checked(fcntl(fd, F_DUPFD_CLOEXEC, 3));
}

void *array_append(void *array, size_t *count, size_t size)
{
	char *items;

	memcpy(&items, array, sizeof(items));
	/* The capacity is the next power of two. */
	if ((*count & (*count - 1)) == 0) {
		items = reallocarray(items, *count ? *count * 2 : 1, size);
		if (!items)
			return NULL;
		memcpy(array, &items, sizeof(items));
	}
	return memset(items + (*count)++ * size, 0, size);
}

void signals_block(sigset_t *saved)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, saved);
}

void signals_restore(const sigset_t *saved)
{
	pthread_sigmask(SIG_SETMASK, saved, NULL);
}

int thread_start(pthread_t *ret, void *(*run)(void *), void *argument)
{
	sigset_t saved;
	int r;

	signals_block(&saved);
	r = pthread_create(ret, NULL, run, argument);
	signals_restore(&saved);
	return -r;
}
