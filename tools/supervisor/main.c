/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "keeper/keeper.h"
#include "paths.h"

static const char help[] =
	"Usage: b4ns-supervisor [--listener-socket PATH] [-p SPEC]... [OPTION]...\n"
	"Serve the containers whose runtime hands over a seccomp listener on PATH.\n"
	"\n"
	"      --listener-socket PATH  (default: $XDG_RUNTIME_DIR/bypass4netns.sock)\n"
	"  -p, --publish SPEC         publish [IP:]HOST[-HOST]:CTR[-CTR][/tcp|/udp]\n"
	"      --one-container        serve one container, and end with it\n"
	"      --idle-exit SECONDS    end after so long without a container\n" COMMON_HELP "\n"
	"Example:\n"
	"  b4ns-supervisor -p 8080:80 &\n"
	"  b4ns profile >seccomp.json\n"
	"  podman run --security-opt seccomp=seccomp.json IMAGE\n"
	"  b4ns status\n";

static const struct option table[] = {
	{ "listener-socket", required_argument, NULL, OPTION_SOCKET },
	{ "publish", required_argument, NULL, 'p' },
	{ "one-container", no_argument, NULL, OPTION_ONE_CONTAINER },
	{ "idle-exit", required_argument, NULL, OPTION_IDLE_EXIT },
	COMMON_OPTIONS,
	{ NULL },
};

int main(int argc, char **argv)
{
	struct options options = {
		.program = "b4ns-supervisor",
		.default_socket_name = DEFAULT_LISTENER_NAME,
	};
	int status;

	options_parse(&options, argc, argv, "p:hV", table, help);
	status = keeper_main(&options);
	options_clear(&options);
	return status;
}
