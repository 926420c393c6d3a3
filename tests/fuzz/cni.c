/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A line each for CNI_COMMAND, CNI_CONTAINERID, CNI_IFNAME and CNI_ARGS, then the configuration. */

#include "fuzz.h"
#include "request.h"

static void check(const struct cni_request *request)
{
	char stray[sizeof("x") + sizeof(request->network)];
	scoped_string spec = NULL;

	require(cni_format_ports(request, &spec) == 0 && !spec == !request->n_ports);
	for (size_t i = 0; i < request->n_ports; i++)
		require(request->ports[i].host - 1 < UINT16_MAX &&
			request->ports[i].container - 1 < UINT16_MAX);
	if (request->command <= CNI_CHECK)
		require(strcmp(strrchr(request->id, '.'), request->network) == 0);
	if (request->command != CNI_GC)
		return;
	snprintf(stray, sizeof(stray), "x%s", request->network);
	require(cni_is_stale(request, stray) && !cni_is_stale(request, "x.cni"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_string text = fuzz_string(data, size);
	struct cni_environment environment;
	struct cni_request request = { 0 };
	struct b4ns_error err = { "" };
	scoped_json config = NULL;
	char *rest = text;

	environment.command = strsep(&rest, "\n");
	environment.container = strsep(&rest, "\n");
	environment.interface = strsep(&rest, "\n");
	environment.netns = environment.args = strsep(&rest, "\n");
	if (rest)
		json_parse(rest, strlen(rest), "input", &config, NULL);
	if (cni_request_read(&request, &environment, config, &err) == CNI_OK)
		check(&request);
	else
		require(err.message[0]);
	require(request.version);
	cni_request_clear(&request);
	return 0;
}
