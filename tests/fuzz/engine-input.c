/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fuzz.h"
#include "setup/toml.h"
#include "setup/unit.h"
#include "wrap/bundle.h"
#include "wrap/invocation.h"
#include "wrap/mappings.h"

#define WORDS_MAX 64

/* Takes over @ports. */
static void require_valid(char *ports)
{
	require(!ports || b4ns_publish_check(ports, NULL) == 0);
	free(ports);
}

static void try_as_toml(const char *text)
{
	scoped_json values = NULL;
	struct b4ns_error err;

	if (toml_parse(text, "engine.runtimes.crun", &values, &err) == 0)
		array_foreach(value, values)
			require(json_text(value));
}

static void try_as_unit(const char *text)
{
	scoped_string path = NULL;

	unit_read_path(text, &path);
	require(!path || !strpbrk(path, "\r\n"));
}

static void try_as_json(const char *text)
{
	scoped_json record = new_object();
	scoped_json object = NULL;
	struct proxy_arguments proxy;

	if (json_parse(text, strlen(text), "input", &object, NULL) < 0)
		return;
	require_valid(mappings_of_rootlessport(object));
	require_valid(mappings_of_rootlesskit(object, 80));
	if (mappings_of_nerdctl(object, &proxy))
		proxy_is_behind(&proxy, object);
	member_set_string(record, "id", "a");
	bundle_identify(object, record);
	bundle_filter(object);
	bundle_network(object);
	bundle_is_sandbox(object);
	bundle_has_listener(object);
}

static void try_as_arguments(char *text)
{
	char *words[WORDS_MAX + 1] = { "program" };
	const char *without[WORDS_MAX + 5], *netns;
	struct proxy_arguments proxy;
	struct invocation call;
	int count = 1;

	while (count < WORDS_MAX && (words[count] = strsep(&text, " \n")))
		count++;
	if (invocation_parse(count, words, &call))
		require(*call.id && !strchr(call.id, '/') && call.verb_at < count - 1);
	require_valid(mappings_of_pasta(count, words, without, &netns));
	mappings_of_docker_proxy(count, words, &proxy);
}

/* The input stands for each thing that an engine gives us in turn. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_string(data, size);

	json_object_put(rootlesskit_reply(text));
	try_as_toml(text);
	try_as_unit(text);
	try_as_json(text);
	try_as_arguments(text);
	free(text);
	return 0;
}
