/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * Version 0.1 set podman up with a precreate hook, a filter for config.json that runs "b4ns hook".
 * This replaces that set-up with today's.  Podman has chosen the runtime for the container at hand,
 * so that one gets our rules through its profile.  See oci-hooks(5).
 */

#include <stdio.h>

#include "base/proc.h"
#include "child.h"
#include "commands.h"
#include "conf.h"
#include "engine.h"
#include "files.h"
#include "find.h"
#include "profile/profile.h"
#include "settings.h"
#include "supervisor.h"
#include "wrap/bundle.h"

/* A hook gets no environment. */
static void adopt_podmans_environment(void)
{
	static char block[1 << 17];
	int length = proc_read(block, sizeof(block), "%d/environ", getppid());

	for (int at = 0; at < length; at += (int)strlen(block + at) + 1)
		putenv(block + at);
}

static void migrate(void)
{
	scoped_setup setup = { 0 };
	scoped_string hook = NULL;
	struct b4ns_error err;

	if (!getenv("HOME") || setup_init(&setup, &engine_podman, &err) < 0)
		return;
	hook = podman_old_hook(&setup);
	if (access(hook, F_OK) == 0 && engine_podman.apply(&setup, &err) < 0)
		syslog(LOG_WARNING, "run 'b4ns setup podman': %s", err.message);
}

/*
 * A hook is not told which runtime a container has, and runc may refuse the killable flag.  These
 * two know when it is safe.  The last run's config.json lies beside the source of /dev/shm.
 */
static bool was_killable(struct json_object *config)
{
	scoped_json last = NULL;

	array_foreach(mount, member(config, "mounts")) {
		const char *source = json_member_string(mount, "source") ?: "";
		scoped_string path =
			text_printf("%.*sconfig.json", (int)(basename(source) - source), source);

		if (!last && member_is(mount, "destination", "/dev/shm") && source[0] == '/')
			json_read_file(path, &last, NULL);
	}
	return bundle_filter(last) & B4NS_FILTER_KILLABLE;
}

static bool is_new_under_crun(void)
{
	scoped_string line = parents_command_line();
	scoped_string crun = find_program("crun");
	scoped_json names = NULL;

	return crun && strstr(line, " run ") && !strstr(line, " --runtime") &&
	       conf_lookup("engine.runtime", NULL, &names, NULL) == 0 &&
	       (!names || json_has_string(names, "crun"));
}

static int accelerate(struct json_object *config, struct b4ns_error *err)
{
	struct json_object *base = member(member(config, "linux"), "seccomp");
	scoped_settings settings = { 0 };
	scoped_json profile = NULL;
	struct supervisor supervisor;
	unsigned int flags = 0;
	int r = settings_parse(&settings, member(config, "annotations"), err);

	if (r < 0 || !settings.any || settings.disabled || !bundle_network(config) ||
	    bundle_has_listener(config))
		return r;
	r = supervisor_find(&supervisor, true, err);
	if (r < 0)
		return settings.publish ? r : 0;
	if (settings.flags & B4NS_CONTAINER_DIRECT)
		flags |= B4NS_FILTER_DIRECT;
	if ((b4ns_kernel_features() & B4NS_FEATURE_KILLABLE) &&
	    (was_killable(config) || is_new_under_crun()))
		flags |= B4NS_FILTER_KILLABLE;
	profile = base ? NULL : profile_new_unconfined();
	r = base ? profile_normalize(base, &profile, err) : 0;
	r = r ?: profile_merge(profile, supervisor.path, flags, err);
	if (r < 0)
		return fail(err, r, "the seccomp profile: %s", err->message);
	member_set(member(config, "linux"), "seccomp", json_object_get(profile));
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
	adopt_podmans_environment();
	if (accelerate(config, &err) < 0)
		refuse_to_start(config, &err);
	if (puts(document_format(config)) < 0 || fflush(stdout) != 0 ||
	    dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return EXIT_FAILURE;
	migrate();
	return EXIT_SUCCESS;
}
