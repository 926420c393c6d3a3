/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>
#include <unistd.h>

#include <bypass4netns.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))
#define PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Times are nanoseconds of CLOCK_MONOTONIC. */
#define USEC INT64_C(1000)
#define MSEC (1000 * USEC)
#define SEC (1000 * MSEC)

int64_t time_now(void);
/* The same of another clock; -1 if it cannot be read. */
int64_t time_of(clockid_t clock);

/* Limits messages that others can cause. Start from all zeroes. */
struct log_limit {
	int64_t period_end;
	int left;
};

/* Counts one of @most in 10 seconds. Returns how many may follow it, or -1 if it is one too many. */
int log_limit_take(struct log_limit *limit, int most);

static inline void fd_drop(int *fd)
{
	int saved = errno;

	/* Linux frees the number even on EINTR: never retry. */
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void pointer_drop(void *pointer)
{
	free(*(void **)pointer);
}

static inline void mutex_drop(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define scoped_fd __attribute__((cleanup(fd_drop))) int
#define scoped_free __attribute__((cleanup(pointer_drop)))
#define scoped_lock(mutex) \
	__attribute__((cleanup(mutex_drop), unused)) pthread_mutex_t *held = \
		(pthread_mutex_lock(mutex), (mutex))

/* Turns libc's -1 and errno into a negative errno. */
static inline int checked(long result)
{
	int error = result < 0 ? -errno : 0;

	return result >= 0 ? (int)result : error < 0 ? error : -EIO;
}

/* Whether @error says that we, not the container, have run out of something. */
static inline bool is_shortage(int error)
{
	return error == -ENOMEM || error == -EMFILE || error == -ENFILE || error == -ENOBUFS ||
	       error == -ENOSPC || error == -EAGAIN || error == -ETOOMANYREFS;
}

int fd_copy(int fd);

/* Appends a zeroed element to the array at @array, and returns it, or NULL. */
void *array_append(void *array, size_t *count, size_t size);
#define ARRAY_APPEND(array, count) \
	((typeof(array))array_append(&(array), &(count), sizeof(*(array))))

void signals_block(sigset_t *saved);
void signals_restore(const sigset_t *saved);

/* The thread starts with all signals blocked. */
int thread_start(pthread_t *ret, void *(*run)(void *), void *argument);
