/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * Podman's precreate hook: a filter for config.json, run at each start of a container.  It runs as
 * root of podman's user namespace, in the host's network namespace.  See oci-hooks(5).
 */

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "child.h"
#include "commands.h"
#include "container.h"
#include "files.h"
#include "paths.h"
#include "profile/profile.h"
#include "settings.h"
#include "unixsock.h"

#define STOP_PATIENCE_MS 5000
#define LOG_SIZE_MAX (1 << 20)

static int open_pidfd(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

/* On a restart, the last run's supervisor may not have let go of its ports yet. */
static void stop_predecessor(const char *listener)
{
	scoped_fd sock = unix_connect(listener, NULL);
	scoped_fd process = -1;
	struct ucred peer;
	socklen_t length = sizeof(peer);

	if (sock < 0 || getsockopt(sock, SOL_SOCKET, SO_PEERCRED, &peer, &length) < 0)
		return;
	process = open_pidfd(peer.pid);
	fd_drop(&sock);
	if (process >= 0 && syscall(SYS_pidfd_send_signal, process, SIGTERM, NULL, 0) == 0)
		poll(&(struct pollfd){ .fd = process, .events = POLLIN }, 1, STOP_PATIENCE_MS);
}

/* One log, beside @listener, serves all the containers.  It lives in memory, so it is kept short. */
static char *find_log(const char *listener)
{
	char *path = text_printf("%.*spodman.log", (int)(basename(listener) - listener), listener);
	struct stat status;

	if (stat(path, &status) == 0 && status.st_size > LOG_SIZE_MAX)
		file_write(path, "");
	return path;
}

/* The supervisor gets the settings now, so that a port that is taken stops the start. */
static int start_supervisor(const struct settings *settings, const char *listener,
			    struct b4ns_error *err)
{
	scoped_string log = find_log(listener);
	const struct {
		const char *option, *value;
		bool given;
	} optional[] = {
		{ "--log-file", log },
		{ "-p", settings->publish },
		{ "--ignore", settings->ignore },
		{ "--outbound-address", settings->outbound_address },
		{ "--direct", .given = settings->flags & B4NS_CONTAINER_DIRECT },
		{ "--nested", .given = settings->flags & B4NS_CONTAINER_NESTED },
		{ "--export", .given = settings->flags & B4NS_CONTAINER_EXPORT },
	};
	scoped_string program = find_sibling("b4ns-supervisor");
	scoped_fd podman = open_pidfd(getppid());
	const char *argv[7 + 2 * ARRAY_SIZE(optional)] = {
		program,  "--one-container", "--listener-socket",
		listener, "--ready-fd=3",    "--exit-fd=4",
	};
	size_t argc = 6;
	pid_t pid;

	if (podman < 0)
		return fail(err, -errno, "cannot watch podman: %s", strerror(errno));
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++) {
		if (optional[i].value || optional[i].given)
			argv[argc++] = optional[i].option;
		if (optional[i].value)
			argv[argc++] = optional[i].value;
	}
	stop_predecessor(listener);
	pid = child_start(
		&(struct child){
			.argv = argv, .ready_fd = 3, .extra_fd = podman, .detached = true },
		err);
	return pid < 0 ? pid : 0;
}

/* Only the library can judge subnets and addresses, and here a fault still has a name. */
static int check_settings(const struct settings *settings, struct b4ns_error *err)
{
	struct settings portless = *settings;
	struct b4ns_container *container = NULL;
	struct b4ns_ctx *ctx = NULL;
	int r;

	if (!settings->ignore && !settings->outbound_address)
		return 0;
	portless.publish = NULL;
	r = b4ns_ctx_new(&ctx, err) ?: settings_new_container(&portless, ctx, "", &container, err);
	b4ns_container_free(container);
	b4ns_ctx_free(ctx);
	return r;
}

static bool has_own_network(struct json_object *config)
{
	array_foreach(namespace, member(member(config, "linux"), "namespaces"))
		if (member_is(namespace, "type", "network"))
			return true;
	return false;
}

static int find_listener(const char *id, char ret[PATH_MAX], struct b4ns_error *err)
{
	const char *dir = getenv("XDG_RUNTIME_DIR");
	int r;

	/* It is the one that "b4ns setup" saw. */
	if (dir && access(dir, W_OK) < 0)
		unsetenv("XDG_RUNTIME_DIR");
	r = path_state_dir(ret, err);
	if (r == 0)
		snprintf(ret + strlen(ret), PATH_MAX - strlen(ret), "/%.16s.sock", id);
	return r;
}

static int accelerate(struct json_object *config, const struct settings *settings,
		      struct b4ns_error *err)
{
	struct json_object *base = member(member(config, "linux"), "seccomp");
	scoped_json profile = base ? NULL : profile_new_unconfined();
	unsigned int flags = settings->flags & B4NS_CONTAINER_DIRECT ? B4NS_FILTER_DIRECT : 0;
	char id[CONTAINER_ID_LENGTH + 1], listener[PATH_MAX];
	int r;

	if (container_find_id(config, id) < 0)
		snprintf(id, sizeof(id), "%" PRIx64 "-%x", now_ms(), getpid());
	if ((b4ns_kernel_features() & B4NS_FEATURE_KILLABLE) && container_uses_crun(config, id))
		flags |= B4NS_FILTER_KILLABLE;
	r = find_listener(id, listener, err);
	if (r < 0)
		return r;
	r = base ? profile_normalize(base, &profile, err) : 0;
	r = r ?: profile_merge(profile, listener, flags, err);
	if (r < 0)
		return fail(err, r, "the seccomp profile: %s", err->message);
	member_set(member(config, "linux"), "seccomp", json_object_get(profile));

	r = start_supervisor(settings, listener, err);
	if (r < 0 && settings->publish)
		return fail(err, r, "annotation " ANNOTATION ".publish: %s", err->message);
	return r;
}

static int filter_config(struct json_object *config, struct b4ns_error *err)
{
	struct json_object *seccomp = member(member(config, "linux"), "seccomp");
	scoped_settings settings = { 0 };
	int r = settings_parse(&settings, member(config, "annotations"), err);

	if (r < 0 || !settings.any || settings.disabled)
		return r;
	r = check_settings(&settings, err);
	/* A profile from "b4ns profile" leads to a supervisor that reads the annotations itself. */
	if (r < 0 || b4ns_filter_parse_metadata(json_member_string(seccomp, "listenerMetadata")) !=
			     B4NS_FILTER_FOREIGN)
		return r;
	if (has_own_network(config))
		return accelerate(config, &settings, err);
	if (settings.publish)
		return fail(err, -EINVAL,
			    "annotation " ANNOTATION
			    ".publish: the container uses the host's network");
	return 0;
}

/*
 * Podman throws a hook's standard error away, and reports only its exit status.  It does show the
 * runtime's errors, and runtimes quote a seccomp action that they do not know.
 */
static void refuse_to_start(struct json_object *config, const struct b4ns_error *err)
{
	scoped_string message = text_printf("[" ANNOTATION ": %s]", err->message);

	member_set_string(member_set(ensure_object(config, "linux"), "seccomp", new_object()),
			  "defaultAction", message);
}

int command_hook(int argc, char **argv)
{
	scoped_json config = NULL;
	struct b4ns_error err;

	if (argc > 1)
		return usage_error("this is for podman to run; see 'b4ns setup --help'");
	if (json_read_fd(STDIN_FILENO, "standard input", &config, &err) < 0)
		return report_failure(&err);
	if (filter_config(config, &err) < 0) {
		log_error("%s", err.message);
		refuse_to_start(config, &err);
	}
	puts(document_format(config));
	return EXIT_SUCCESS;
}
