/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * The last word on an engine is a real connection.  A container with an empty image and the host's
 * libraries runs this very program, which dials a port that we have opened on the host's address.
 */

#include <stdio.h>

#include "base/proc.h"
#include "base/socket.h"
#include "check.h"
#include "child.h"
#include "files.h"
#include "find.h"
#include "paths.h"
#include "setup/engine.h"
#include "wrap/netns.h"

#define IMAGE "localhost/b4ns-check"
#define ARGUMENTS_MAX 32

/* pasta gives a container the host's address, so that it cannot dial the host by it. */
#define OTHER_ADDRESS "--network=pasta:-a,10.0.2.100,-n,24,-g,10.0.2.2"

int check_dial(const char *text)
{
	scoped_fd own = socket(AF_UNIX, SOCK_DGRAM, 0), sock = -1;
	struct addresses addresses;
	struct endpoint host;

	if (!endpoint_parse(text, &host))
		return EXIT_FAILURE;
	own_addresses(&addresses);
	sock = socket(ip_family(&host.ip), SOCK_STREAM, 0);
	if (addresses_include(&addresses, &host.ip))
		puts("own");
	else if (socket_connect(sock, ip_family(&host.ip), &host, 0) < 0)
		puts(strerror(errno));
	else
		puts(socket_cookie(sock, SO_NETNS_COOKIE) == socket_cookie(own, SO_NETNS_COOKIE)
			     ? "slow"
			     : "switched");
	return EXIT_SUCCESS;
}

/* Returns a socket that listens at *@ret.  Nothing is ever accepted from it. */
static int open_endpoint(struct endpoint *ret)
{
	struct addresses addresses;
	scoped_fd sock = -1;
	int r;

	own_addresses(&addresses);
	if (!addresses.count)
		return -EADDRNOTAVAIL;
	*ret = (struct endpoint){ addresses.ips[0] };
	sock = socket(ip_family(&ret->ip), SOCK_STREAM | SOCK_CLOEXEC, 0);
	r = socket_bind(sock, ip_family(&ret->ip), ret) ?: checked(listen(sock, 8));
	r = r ?: socket_local(sock, ret);
	return r < 0 ? r : fd_take(&sock);
}

/* Two blocks of zeroes are an empty tar archive. */
static int import_image(const char *client, struct b4ns_error *err)
{
	char path[] = "/tmp/b4ns-check.XXXXXX";
	scoped_fd archive = mkstemp(path);
	scoped_string output = NULL;

	if (archive < 0 || ftruncate(archive, 1024) < 0)
		error_from_code(err, -errno);
	else
		output = child_output((const char *[]){ client, "import", path, IMAGE, NULL }, err);
	unlink(path);
	return output ? 0 : -ECHILD;
}

/* Returns what check_dial() printed.  The process is short-lived, so the strings are not freed. */
static char *run_container(const char *client, const char *network, const char *endpoint,
			   struct b4ns_error *err)
{
	char *self = find_sibling(NULL);
	scoped_string above = find_sibling("..");
	const char *shared[] = { "/usr", "/lib", "/lib64", "/etc/ld.so.cache",
				 realpath(above, NULL) };
	const char *argv[ARGUMENTS_MAX] = { client, "run", "--rm", "--pull=never",
					    "--annotation=bypass4netns=true" };
	size_t argc = 5;

	/* The last is our prefix. */
	if (!shared[4] || is_listed("/ /usr", shared[4]))
		shared[4] = self;
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		if (access(shared[i], F_OK) == 0)
			argv[argc++] = text_printf("--volume=%s:%s:ro", shared[i], shared[i]);
	if (network)
		argv[argc++] = network;
	memcpy(argv + argc, (const char *[]){ IMAGE, self, "check", "--dial", endpoint },
	       5 * sizeof(*argv));
	return child_output(argv, err);
}

/* A client may be pointed at another machine's engine, or at a rootful one. */
static void aim_at_own_engines(void)
{
	char path[PATH_MAX] = "";
	scoped_string address = NULL;

	path_in_runtime_dir("docker.sock", path, NULL);
	address = text_printf("unix://%s", path);
	setenv("DOCKER_HOST", address, 1);
	unsetenv("DOCKER_CONTEXT");
	unsetenv("CONTAINER_HOST");
	unsetenv("CONTAINER_CONNECTION");
}

static enum verdict try_connection(const struct engine *engine, struct b4ns_error *text)
{
	struct endpoint host;
	scoped_fd listener = open_endpoint(&host);
	scoped_string answer = NULL;
	struct address_text endpoint;

	if (listener < 0)
		return found(text, LIMITED, "set up, but not tried: the host has no address");
	endpoint = endpoint_format(&host);
	aim_at_own_engines();
	if (import_image(engine->client, text) == 0) {
		answer = run_container(engine->client, NULL, endpoint.text, text);
		if (answer && !strcmp(answer, "own\n")) {
			free(answer);
			answer = run_container(engine->client, OTHER_ADDRESS, endpoint.text, text);
		}
		free(child_output((const char *[]){ engine->client, "rmi", IMAGE, NULL }, NULL));
	}
	if (!answer)
		return found(text, LIMITED, "set up, but not tried: %s", text->message);
	if (!strcmp(answer, "switched\n"))
		return found(text, FINE, "a container's connection to %s was accelerated",
			     endpoint.text);
	if (strcmp(answer, "slow\n") != 0)
		return found(text, LIMITED, "set up, but a container could not connect to %s: %s",
			     endpoint.text, text_trim(answer));
	return found(text, BROKEN, "a container's connection was not accelerated; %s",
		     text->message[0] ? text->message
				      : engine->restart ?: "see why with 'b4ns status'");
}

enum verdict check_engine(const struct engine *engine, struct b4ns_error *text)
{
	scoped_string client = engine->client ? find_program(engine->client) : NULL;
	scoped_string rootlesskit = find_program("rootlesskit");
	int r = setup_verify(engine, text);

	/* Without RootlessKit, "docker" is rootful or stands for podman. */
	if (r == -ENOENT && (!client || (engine != &engine_podman && !rootlesskit)))
		return found(text, FINE, "not in use");
	if (r < 0)
		return LIMITED;
	return client ? try_connection(engine, text) : found(text, FINE, "set up");
}
