/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>

#include "commands.h"
#include "files.h"
#include "log.h"
#include "paths.h"
#include "profile.h"
#include "setup/conf.h"

static const char help[] =
	"Usage: b4ns profile [OPTION]...\n"
	"Print a seccomp profile that hands a container's connections to b4ns-supervisor.\n"
	"It permits nothing that its base denies.\n"
	"\n"
	"  --listener-socket PATH  where the supervisor listens\n"
	"                          (default: $XDG_RUNTIME_DIR/bypass4netns.sock)\n"
	"  --base FILE             the profile or config.json to start from, - for standard input\n"
	"                          (default: podman's default profile)\n"
	"  --runtime crun|runc     the runtime that will load it (default: crun)\n"
	"  --oci                   print the linux.seccomp object of a config.json\n"
	"  --capabilities LIST     with --oci: the container's capabilities, or ALL (default: none)\n"
	"  --plugin                --oci for the crun plugin, with no listener socket\n"
	"  --direct                for direct mode: a racing container can reach the host's loopback\n"
	"  --multinode             for a supervisor with --etcd; the rules are the same\n"
	"\n"
	"Examples:\n"
	"  b4ns profile >b4ns.json\n"
	"  podman run --security-opt seccomp=b4ns.json IMAGE\n"
	"  b4ns profile --runtime runc --base default.json >b4ns.json\n";

struct request {
	const char *listener;
	const char *base;
	const char *capabilities;
	bool runc, oci, plugin, direct;
};

/* Returns -1 to go on, or the exit status. */
static int parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "listener-socket", required_argument, NULL, 'l' },
		{ "base", required_argument, NULL, 'b' },
		{ "runtime", required_argument, NULL, 'r' },
		{ "oci", no_argument, NULL, 'o' },
		{ "capabilities", required_argument, NULL, 'c' },
		{ "plugin", no_argument, NULL, 'P' },
		{ "direct", no_argument, NULL, 'd' },
		{ "multinode", no_argument, NULL, 'm' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL },
	};
	struct b4ns_error err;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'l':
			request->listener = optarg;
			break;
		case 'b':
			request->base = optarg;
			break;
		case 'r':
			request->runc = !strcasecmp(optarg, "runc");
			if (!request->runc && strcasecmp(optarg, "crun") != 0)
				return usage_error("unknown runtime '%s': use crun or runc",
						   optarg);
			break;
		case 'P':
			request->plugin = request->oci = true;
			break;
		case 'o':
			request->oci = true;
			break;
		case 'c':
			request->capabilities = optarg;
			break;
		case 'd':
			request->direct = true;
			break;
		case 'm':
			break;
		case 'h':
			fputs(help, stdout);
			return EXIT_SUCCESS;
		default:
			return EXIT_USAGE;
		}
	}
	if (optind < argc)
		return usage_error("unexpected argument '%s'", argv[optind]);
	if (request->plugin && (request->listener || request->runc))
		return usage_error("--plugin is for crun, and takes no --listener-socket");
	if (request->capabilities && !request->oci)
		return usage_error("--capabilities needs --oci");
	if (capabilities_check(request->capabilities ?: "", &err) < 0)
		return usage_error("--capabilities: %s", err.message);
	if (request->listener && !*request->listener)
		return usage_error("--listener-socket: the path is empty");
	return -1;
}

/* The runtime connects from a directory of its own, so the path is made absolute. */
static int find_listener(const char *given, char ret[PATH_MAX], struct b4ns_error *err)
{
	int r = 0;

	if (!given) {
		r = path_default_listener(ret, err);
	} else if (given[0] == '/') {
		snprintf(ret, PATH_MAX, "%s", given);
	} else {
		scoped_string dir = getcwd(NULL, 0);

		if (!dir)
			return fail(err, -errno, "the current directory: %s", strerror(errno));
		snprintf(ret, PATH_MAX, "%s/%s", dir, given);
	}
	if (r == 0 && strlen(ret) >= sizeof(((struct sockaddr_un *)NULL)->sun_path))
		return fail(err, -ENAMETOOLONG, "a socket's path may have 107 bytes at most: %s",
			    ret);
	return r;
}

static int find_default_base(char **ret, struct b4ns_error *err)
{
	static const char *const defaults[] = { "/etc/containers/seccomp.json",
						"/usr/share/containers/seccomp.json" };
	scoped_json configured = NULL;
	int r = conf_lookup("containers.seccomp_profile", NULL, &configured, err);

	if (r < 0)
		return r;
	array_foreach(path, configured) {
		if (json_object_get_string_len(path)) {
			*ret = text_printf("%s", json_object_get_string(path));
			return 0;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
		if (access(defaults[i], F_OK) == 0) {
			*ret = text_printf("%s", defaults[i]);
			return 0;
		}
	}
	return fail(err, -ENOENT, "no base profile: neither %s nor %s exists; name one with --base",
		    defaults[0], defaults[1]);
}

static int print_profile(const struct request *request, const char *base, const char *listener,
			 struct b4ns_error *err)
{
	bool from_stdin = !strcmp(base, "-");
	const char *name = from_stdin ? "standard input" : base;
	unsigned int flags = request->direct ? B4NS_FILTER_DIRECT : 0;
	scoped_json parsed = NULL;
	scoped_json profile = NULL;
	int r = from_stdin ? json_read_fd(STDIN_FILENO, name, &parsed, err)
			   : json_read_file(base, &parsed, err);

	if (r < 0)
		return r;
	/* runc before 1.5 does not start a container that asks for this flag. */
	if (!request->runc && (b4ns_kernel_features() & B4NS_FEATURE_KILLABLE))
		flags |= B4NS_FILTER_KILLABLE;

	r = profile_normalize(member(member(parsed, "linux"), "seccomp") ?: parsed, &profile, err);
	if (r == 0 && request->oci)
		r = profile_to_oci(profile, request->capabilities ?: "", err);
	r = r ?: profile_merge(profile, listener, flags, err);
	if (r < 0)
		return fail(err, r, "%s: %s", name, err->message);
	if (r > 0)
		log_warning("%s: %s", name, err->message);
	puts(document_format(profile));
	return 0;
}

int command_profile(int argc, char **argv)
{
	struct request request = { 0 };
	scoped_string default_base = NULL;
	char listener[PATH_MAX];
	struct b4ns_error err;
	int r = parse_arguments(argc, argv, &request);

	if (r >= 0)
		return r;
	if ((!request.plugin && find_listener(request.listener, listener, &err) < 0) ||
	    (!request.base && find_default_base(&default_base, &err) < 0) ||
	    print_profile(&request, request.base ?: default_base, request.plugin ? NULL : listener,
			  &err) < 0)
		return report_failure(&err);
	return EXIT_SUCCESS;
}
