/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <bypass4netns.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(fmt, first) __attribute__((format(printf, fmt, first)))

/* Closes *@fd unless it is negative, and leaves -1 behind.  Keeps errno. */
static inline void fd_close(int *fd)
{
	int saved = errno;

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

static inline void string_free(char **string)
{
	free(*string);
}

static inline void mutex_release(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define scoped_lock(mutex) \
	__attribute__((cleanup(mutex_release), unused)) pthread_mutex_t *held = \
		(pthread_mutex_lock(mutex), (mutex))
#define scoped_fd __attribute__((cleanup(fd_close))) int
#define scoped_string __attribute__((cleanup(string_free))) char *

/* Writes the message to @err, which may be NULL or among the arguments. */
void error_format(struct b4ns_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* error_format(), with the value @code: "return fail(err, -EINVAL, ...);" */
#define fail(err, code, ...) \
	({ \
		int fail_code = (code); \
		error_format(err, __VA_ARGS__); \
		fail_code; \
	})

/* Whether a negative errno says that we have run out of something for now. */
static inline bool is_shortage(int code)
{
	return code == -ENOMEM || code == -EMFILE || code == -ENFILE || code == -ENOBUFS ||
	       code == -EAGAIN || code == -ETOOMANYREFS;
}

#define BLANKS " \t\r\n"
#define LIST_SEPARATORS "," BLANKS

/* Moves *@text past any @separators.  Returns the length of the word there, or 0 at the end. */
static inline size_t next_word(const char **text, const char *separators)
{
	*text += strspn(*text, separators);
	return strcspn(*text, separators);
}

/* For qsort(3) and tsearch(3), on things that start with a uint64_t. */
int compare_u64(const void *a, const void *b);

/* Reads a decimal number from 0 to @max, between optional white space.  Returns 0 or -EINVAL. */
int parse_number(const char *text, unsigned int max, unsigned int *ret);

/* Reads true, yes, on or 1, or their opposites, in any letter case.  Returns 1, 0 or -EINVAL. */
int parse_boolean(const char *value, struct b4ns_error *err);

/* Appends @item to the comma-separated *@list, which starts as NULL.  Returns 0 or -ENOMEM. */
int list_append(char **list, const char *item);

/* A container's id as people see it: 12 digits of an engine's, or else 63 plain characters. */
#define SHORT_NAME_MAX 64
void short_name(const char *id, char ret[SHORT_NAME_MAX]);

/* Raises the soft limit on descriptors to the hard one, and returns it. */
unsigned long raise_descriptor_limit(void);

/* Starts a thread with all signals blocked; 0 is the usual stack.  Returns 0 or a negative errno. */
int thread_start(pthread_t *ret, size_t stack_size, void *(*run)(void *), void *argument);

/* CLOCK_MONOTONIC, in milliseconds. */
int64_t now_ms(void);
