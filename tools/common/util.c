/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "util.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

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
	size_t used = *list ? strlen(*list) + 1 : 0, size = strlen(item) + 1;
	char *longer = realloc(*list, used + size);

	if (!longer)
		return -ENOMEM;
	if (used)
		longer[used - 1] = ',';
	memcpy(longer + used, item, size);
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
