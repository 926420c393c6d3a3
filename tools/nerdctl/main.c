/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api.h"
#include "keeper/keeper.h"

static const char help[] =
	"Usage: bypass4netnsd [OPTION]...\n"
	"Serve the containers that nerdctl starts with --annotation nerdctl/bypass4netns=true.\n"
	"\n"
	"      --socket PATH          (default: $XDG_RUNTIME_DIR/bypass4netnsd.sock)\n" COMMON_HELP
	"\n"
	"Example:\n"
	"  bypass4netnsd &\n"
	"  nerdctl run --annotation nerdctl/bypass4netns=true -p 8080:80 IMAGE\n"
	"  b4ns status\n";

static const struct option table[] = {
	{ "socket", required_argument, NULL, OPTION_SOCKET },
	COMMON_OPTIONS,
	/* Existing service files pass these. */
	{ "multinode-etcd-address", required_argument, NULL, CLUSTER_OPTION_ENDPOINTS },
	{ "multinode-host-address", required_argument, NULL, CLUSTER_OPTION_NODE_ADDRESS },
	{ "multinode", optional_argument, NULL, OPTION_NO_EFFECT },
	{ "handle-c2c-connections", optional_argument, NULL, OPTION_NO_EFFECT },
	{ "tracer", optional_argument, NULL, OPTION_NO_EFFECT },
	{ "com-socket", required_argument, NULL, OPTION_NO_EFFECT },
	{ "b4nn-executable", required_argument, NULL, OPTION_NO_EFFECT },
	{ NULL },
};

int main(int argc, char **argv)
{
	struct options options = {
		.program = "bypass4netnsd",
		.front = &api_front,
		.default_socket_name = "bypass4netnsd.sock",
	};
	int status;

	options_parse(&options, argc, argv, "hV", table, help);
	status = keeper_main(&options);
	options_clear(&options);
	return status;
}
