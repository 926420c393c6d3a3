/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "util.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

int compare_u64(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

int parse_boolean(const char *value, struct b4ns_error *err)
{
	static const char *const words[] = { "false", "true", "0", "1", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(value, words[i]))
			return (int)(i % 2);
	return fail(err, -EINVAL, "'%.60s' is neither true nor false", value);
}

int comma_list_append(char **list, const char *item)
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
