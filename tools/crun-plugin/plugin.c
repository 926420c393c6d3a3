/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * crun's own loop receives each notification, and has no timer and no room for our descriptors.
 * So a thread of ours runs the container: published ports, and the replies that have to wait.
 */

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "abi.h"
#include "base/socket.h"
#include "log.h"
#include "settings.h"
#include "startup.h"

/* How long crun's exit may wait for relayed data to be passed on. */
#define DRAIN_PATIENCE_S 10

struct plugin {
	struct b4ns_ctx *ctx;
	struct b4ns_container *container;
	unsigned int filter_flags;
	pid_t init; /* the container's first process; 0 under "crun exec" */
	int listener;
	pthread_t thread;
	bool running;
};

/* An unconditional rule that allows a call silently overrides one that traps it. */
static bool traps(struct json_object *rules, const char *syscall)
{
	bool notified = false;

	array_foreach(rule, rules) {
		const char *action = json_member_string(rule, "action") ?: "";

		if (!json_has_string(json_member(rule, "names", json_type_array), syscall))
			continue;
		if (!strcmp(action, "SCMP_ACT_NOTIFY"))
			notified = true;
		else if (!json_member(rule, "args", json_type_array))
			return false;
	}
	return notified;
}

static bool traps_all(struct json_object *rules, unsigned int flags)
{
	const struct b4ns_filter_rule *rule;

	for (unsigned int i = 0; (rule = b4ns_filter_get_rule(flags, i)); i++)
		if (!traps(rules, rule->syscall))
			return false;
	return true;
}

/* A profile without a listenerPath may have no listenerMetadata, so its rules have to tell. */
static unsigned int find_filter_flags(struct json_object *config)
{
	struct json_object *profile = json_member(json_member(config, "linux", json_type_object),
						  "seccomp", json_type_object);
	struct json_object *rules = json_member(profile, "syscalls", json_type_array);
	unsigned int flags = 0;

	if (json_has_string(json_member(profile, "flags", json_type_array),
			    "SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV"))
		flags = B4NS_FILTER_KILLABLE;
	if (traps_all(rules, flags | B4NS_FILTER_DIRECT))
		return flags | B4NS_FILTER_DIRECT;
	return traps_all(rules, flags) ? flags : flags | B4NS_FILTER_FOREIGN;
}

/* Only "crun run" is the parent of the container's first process. */
static pid_t find_own_init(const char *state_dir)
{
	scoped_json status = NULL;
	char path[PATH_MAX];
	siginfo_t info;
	pid_t pid;

	snprintf(path, sizeof(path), "%s/status", state_dir);
	json_read_file(path, &status, NULL);
	pid = json_object_get_int(json_member(status, "pid", json_type_int));
	return pid > 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 ? pid
											    : 0;
}

static void *run_container(void *container)
{
	int r = b4ns_container_run(container);

	if (r < 0)
		log_error("cannot serve the container any longer: %s", strerror(-r));
	return NULL;
}

static int serve(struct plugin *plugin, struct settings *settings, const char *name,
		 struct b4ns_error *err)
{
	int r = b4ns_ctx_new(&plugin->ctx, err);

	if (r < 0)
		return r;
	log_attach(plugin->ctx);
	raise_descriptor_limit();
	r = settings_new_container(settings, plugin->ctx, name, &plugin->container, err);
	if (r < 0)
		return r;
	report_picked_ports(plugin->ctx);
	r = thread_start(&plugin->thread, run_container, plugin->container);
	if (r < 0)
		return fail(err, r, "cannot start a thread: %s", strerror(-r));
	plugin->running = true;
	return 0;
}

static void start(struct plugin *plugin, const struct crun_container *about)
{
	scoped_settings settings = { 0 };
	scoped_json config = NULL;
	struct b4ns_error err;
	bool miswritten;
	int r = json_read_file(about->config_path, &config, &err);

	miswritten =
		r == 0 &&
		settings_parse(&settings, json_object_object_get(config, "annotations"), &err) < 0;
	plugin->filter_flags = find_filter_flags(config) | B4NS_FILTER_PASSIVE;
	plugin->init = find_own_init(about->state_dir);
	/* Each "crun exec" loads a plugin of its own, and the ports belong to the first. */
	if (!plugin->init) {
		free(settings.publish);
		settings.publish = NULL;
	}
	if (r == 0 && !miswritten && serve(plugin, &settings, about->name, &err) == 0)
		return;

	/* crun has started the container already, and would abandon it if we returned an error. */
	if (plugin->init && (miswritten || (plugin->ctx && settings.any))) {
		log_error("%s; stopping the container", err.message);
		kill(plugin->init, SIGKILL);
	} else {
		log_warning("%s; the container is not accelerated", err.message);
	}
}

int run_oci_seccomp_notify_version(void)
{
	return 1;
}

int run_oci_seccomp_notify_start(void **state, const struct crun_container *about,
				 size_t about_size)
{
	struct plugin *plugin = about_size >= sizeof(*about) ? calloc(1, sizeof(*plugin)) : NULL;

	log_setup("bypass4netns", LOG_INFO);
	*state = plugin;
	if (plugin) {
		plugin->listener = -1;
		start(plugin, about);
	}
	return 0;
}

/* The listener is shown to a plugin only with a request. */
static int pass_to_library(struct plugin *plugin, const struct seccomp_notif *request, int listener)
{
	if (!plugin || !plugin->running)
		return -ENOENT;
	if (plugin->listener < 0) {
		scoped_fd copy = fd_copy(listener);
		int r = b4ns_container_add_listener(plugin->container, copy, plugin->init,
						    plugin->filter_flags);

		if (r < 0)
			return r;
		plugin->listener = fd_take(&copy);
	}
	return b4ns_container_handle(plugin->container, request);
}

int run_oci_seccomp_notify_handle_request(void *state, struct seccomp_notif_sizes *sizes,
					  struct seccomp_notif *request,
					  struct seccomp_notif_resp *response, int listener,
					  int *outcome)
{
	int r = pass_to_library(state, request, listener);

	if (r > 0)
		*outcome = CRUN_PLUGIN_REPLIES;
	else if (b4ns_filter_covers(request))
		*outcome = CRUN_LET_CALL_PROCEED;
	else
		*outcome = CRUN_ASK_NEXT_PLUGIN;
	return 0;
}

static void join_thread(struct plugin *plugin)
{
	struct timespec deadline = { .tv_sec = time(NULL) + DRAIN_PATIENCE_S };

	/* Once its last process has gone, the container ends by itself. */
	if (socket_poll(plugin->listener, 0) &&
	    pthread_timedjoin_np(plugin->thread, NULL, &deadline) == 0)
		return;
	b4ns_container_stop(plugin->container);
	pthread_join(plugin->thread, NULL);
}

int run_oci_seccomp_notify_stop(void *state)
{
	struct plugin *plugin = state;

	if (!plugin)
		return 0;
	if (plugin->running)
		join_thread(plugin);
	b4ns_container_free(plugin->container);
	b4ns_ctx_free(plugin->ctx);
	fd_drop(&plugin->listener);
	free(plugin);
	return 0;
}
