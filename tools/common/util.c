/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "util.h"

#include <ctype.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "log.h"

void error_format(struct b4ns_error *err, const char *format, ...)
{
	struct b4ns_error text;
	va_list args;

	if (!err)
		return;
	va_start(args, format);
	vsnprintf(text.message, sizeof(text.message), format, args);
	va_end(args);
	make_printable(text.message);
	*err = text;
}

int compare_u64(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

int parse_number(const char *text, unsigned int max, unsigned int *ret)
{
	unsigned long long value;
	char *end;

	text += strspn(text, " \t");
	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	value = strtoull(text, &end, 10);
	if (end[strspn(end, BLANKS)] || value > max)
		return -EINVAL;
	*ret = (unsigned int)value;
	return 0;
}

int parse_boolean(const char *value, struct b4ns_error *err)
{
	static const char *const words[] = { "false", "true", "0", "1", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(value, words[i]))
			return (int)(i % 2);
	return fail(err, -EINVAL, "'%.60s' is neither true nor false", value);
}

int list_append(char **list, const char *item)
{
	char *longer;

	if (asprintf(&longer, "%s%s%s", *list ? *list : "", *list ? "," : "", item) < 0)
		return -ENOMEM;
	free(*list);
	*list = longer;
	return 0;
}

void short_name(const char *id, char ret[SHORT_NAME_MAX])
{
	bool from_engine = strlen(id) == 64 && strspn(id, "0123456789abcdef") == 64;

	snprintf(ret, from_engine ? 13 : SHORT_NAME_MAX, "%s", id);
	for (char *c = ret; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("._+-", *c))
			*c = '?';
}

unsigned long raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	getrlimit(RLIMIT_NOFILE, &limit);
	return (unsigned long)limit.rlim_cur;
}

int thread_start(pthread_t *ret, size_t stack_size, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	sigset_t all, old;
	int r;

	pthread_attr_init(&attributes);
	if (stack_size)
		pthread_attr_setstacksize(&attributes, stack_size);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	r = pthread_create(ret, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attributes);
	return -r;
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
