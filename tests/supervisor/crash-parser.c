/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A preloaded library that makes json-c crash on any text with the word "poison". */

#include <dlfcn.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>

struct json_object *json_tokener_parse_ex(struct json_tokener *tok, const char *str, int len)
{
	typeof(json_tokener_parse_ex) *real = dlsym(RTLD_NEXT, "json_tokener_parse_ex");

	if (len > 0 && memmem(str, (size_t)len, "poison", strlen("poison")))
		abort();
	return real(tok, str, len);
}
