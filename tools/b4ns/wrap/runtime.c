/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The OCI runtime's wrapper: decides which containers are accelerated, and follows their lives. */

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/proc.h"
#include "bundle.h"
#include "child.h"
#include "escort.h"
#include "files.h"
#include "filter.h"
#include "invocation.h"
#include "log.h"
#include "nerdctl.h"
#include "netns.h"
#include "stand_in.h"
#include "wrap.h"

struct job {
	const struct wrapped *wrapped;
	struct invocation call;
	struct escort escort;
	bool is_run;
	bool asked;	/* it has an annotation of ours */
	bool publishes; /* it has ports that nobody else would open */
};

/* Fails as a runtime does: engines read the cause from its log, or else from standard error. */
static int refuse(const struct job *job, const struct b4ns_error *err)
{
	scoped_string message = text_printf(ANNOTATION ": %s", err->message);
	scoped_json line = new_object();
	scoped_fd log =
		open(job->call.json_log ?: "", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	member_set_string(line, "level", "error");
	member_set_string(line, "msg", message);
	if (log >= 0)
		dprintf(log, "%s\n", json_object_to_json_string_ext(line, JSON_C_TO_STRING_PLAIN));
	log_error("%s", err->message);
	return EXIT_FAILURE;
}

/*
 * At "create" our standard error is the container's, so only one that asked for us is told there.
 * Podman shows its user that of "start".
 */
static void give_up(const struct job *job, const char *why)
{
	struct json_object *record = job->escort.record;

	json_object_object_del(record, "filter");
	member_set_string(record, "why_not", why);
	syslog(LOG_WARNING, "%s is not accelerated: %s", record_title(record), why);
	if (job->asked && !member_is(record, "engine", "podman"))
		log_warning("not accelerated: %s", why);
}

static struct json_object *new_record(const struct job *job, struct json_object *config)
{
	struct json_object *record = new_object();
	const char *netns = json_member_string(bundle_network(config), "path");

	member_set_string(record, "id", job->call.id);
	if (netns && *netns)
		member_set_string(record, "netns", netns);
	if (bundle_is_sandbox(config))
		member_set(record, "sandbox", json_object_new_boolean(true));
	member_set(record, "annotations", settings_select(member(config, "annotations")));
	return record;
}

static bool has_own_network(struct json_object *config)
{
	struct json_object *network = bundle_network(config);
	struct stat joined;

	return network && (stat(json_member_string(network, "path") ?: "", &joined) < 0 ||
			   joined.st_ino != proc_inode("self/ns/net"));
}

/* Only the library can judge subnets, and a container that is refused should never have existed. */
static int check_settings(const struct settings *settings, struct b4ns_error *err)
{
	struct settings subnets = { .any = true, .ignore = settings->ignore };
	struct b4ns_container *container = NULL;
	struct b4ns_ctx *ctx = NULL;
	int r;

	if (!settings->ignore || b4ns_ctx_new(&ctx, NULL) < 0)
		return 0;
	r = settings_new_container(&subnets, ctx, "", &container, err);
	b4ns_container_free(container);
	b4ns_ctx_free(ctx);
	return r;
}

/* A profile from "b4ns profile", or nerdctl's own annotation, leads to a daemon that does it all. */
static bool is_served_already(struct json_object *config)
{
	return bundle_has_listener(config) &&
	       (bundle_filter(config) != B4NS_FILTER_FOREIGN ||
		member(member(config, "annotations"), "nerdctl/bypass4netns"));
}

/* Returns 0, or a negative errno if the filter would do harm or have nobody to serve it. */
static int check_means(struct job *job, struct json_object *config, struct b4ns_error *err)
{
	if (bundle_has_listener(config))
		return fail(err, -EBUSY, "its seccomp profile has a listener of its own");
	/* Anybody else gets no_new_privs with a filter, which stops newuidmap and sudo. */
	if (geteuid() != 0)
		return fail(err, -EPERM, "the runtime does not run in a user namespace");
	if (!job->is_run && !job->call.pid_file)
		return fail(err, -EINVAL, "the engine gave the runtime no --pid-file");
	if (!(b4ns_kernel_features() & B4NS_FEATURE_BASE))
		return fail(err, -ENOSYS, "this kernel lacks what it takes; see 'b4ns check'");
	return supervisor_find(&job->escort.supervisor, true, err);
}

/* Sets the record's "filter" if the container is to be accelerated.  An error stops its start. */
static int decide(struct job *job, struct json_object *config, struct b4ns_error *err)
{
	struct json_object *record = job->escort.record;
	bool may_get_ports = bundle_identify(config, record) && !job->is_run;
	scoped_settings settings = { 0 };
	scoped_fd netns = -1;
	int r = settings_parse(&settings, member(config, "annotations"), err);

	job->asked = settings.any;
	job->publishes = settings.publish;
	if (r < 0 || settings.disabled || !(settings.any || job->wrapped->all) ||
	    member(record, "sandbox"))
		return r;
	if (!has_own_network(config))
		return settings.publish ? fail(err, -EINVAL,
					       "annotation " ANNOTATION
					       ".publish: the container uses the host's network")
					: 0;
	r = check_settings(&settings, err);
	if (r < 0 || is_served_already(config))
		return r;
	r = check_means(job, config, err);
	if (r < 0 && job->publishes)
		return fail(err, r, "annotation " ANNOTATION ".publish: %s", err->message);
	if (r < 0) {
		give_up(job, err->message);
		return 0;
	}
	netns = record_open_netns(record);
	may_get_ports =
		may_get_ports || job->escort.supervisor.adds_ports || stand_ins_exist(netns);
	member_set_number(record, "filter",
			  filter_choose(&settings, may_get_ports,
					!may_get_ports && netns_mirrors_ours(netns)));
	return 0;
}

/* Tells the forwarders' stand-ins what has become of the container, once they can be found. */
static int settle_ports(struct json_object *record, struct b4ns_error *err)
{
	scoped_fd netns = -1;
	int r;

	/* What a pod's ports are for shows only with its first real container. */
	if (member(record, "settled") || member(record, "sandbox"))
		return 0;
	netns = record_open_netns(record);
	if (netns < 0)
		return 0;
	r = stand_ins_tell(netns, json_member_string(record, "id"), err);
	if (r <= 0)
		return r;
	member_set(record, "settled", json_object_new_boolean(true));
	record_save(record, NULL);
	return 0;
}

/* An engine deletes only what it believes to exist. */
static void undo_create(const struct job *job)
{
	scoped_free const char **argv = calloc(job->call.verb_at + 4, sizeof(*argv));

	record_remove(job->call.id);
	if (!argv)
		return;
	memcpy(argv, job->wrapped->argv, job->call.verb_at * sizeof(*argv));
	memcpy(argv + job->call.verb_at, (const char *[]){ "delete", "--force", job->call.id },
	       3 * sizeof(*argv));
	free(child_output(argv, NULL));
}

static int create_accelerated(const struct job *job)
{
	struct json_object *record = job->escort.record;
	struct b4ns_error err;
	int r, status = escort_create(&job->escort, &r, &err);

	if (status != EXIT_SUCCESS) {
		record_remove(job->call.id);
		return r < 0 ? refuse(job, &err) : status;
	}
	if (r < 0 && r != -ECANCELED && !job->publishes) {
		give_up(job, err.message);
		r = 0;
	}
	record_note_pid(record);
	record_save(record, NULL);
	if (r < 0 || settle_ports(record, &err) < 0) {
		undo_create(job);
		return refuse(job, &err);
	}
	return EXIT_SUCCESS;
}

static int on_create(struct job *job)
{
	scoped_string path = text_printf("%s/config.json", job->call.bundle);
	scoped_json config = NULL;
	scoped_json record = NULL;
	struct b4ns_error err;

	if (json_read_file(path, &config, NULL) < 0)
		become(job->wrapped->argv);
	record = job->escort.record = new_record(job, config);
	if (decide(job, config, &err) < 0)
		return refuse(job, &err);
	if (job->is_run && record_is_accelerated(record))
		escort_become(&job->escort);
	if (job->is_run)
		become(job->wrapped->argv);

	/* One from the container's last run would name a stranger. */
	if (job->call.pid_file) {
		unlink(job->call.pid_file);
		member_set_string(record, "pid_file", job->call.pid_file);
	}
	if (record_save(record, &err) < 0 && record_is_accelerated(record))
		give_up(job, err.message);
	if (record_is_accelerated(record))
		return create_accelerated(job);
	if (settle_ports(record, &err) < 0) {
		record_remove(job->call.id);
		return refuse(job, &err);
	}
	become(job->wrapped->argv);
}

/* Under Docker, and under podman with keep-id, the network is made between "create" and here. */
static int on_start(struct job *job)
{
	scoped_json record = record_load(job->call.id);
	struct b4ns_error err;

	if (record && settle_ports(record, &err) < 0)
		return refuse(job, &err);
	if (json_member_string(record, "why_not"))
		log_warning("not accelerated: %s", json_member_string(record, "why_not"));
	if (record_is_accelerated(record) && nerdctl_take_ports(record, &err) < 0)
		return refuse(job, &err);
	become(job->wrapped->argv);
}

/* An exec session is a child of the runtime, so it inherits no filter from its container. */
static int on_exec(struct job *job)
{
	scoped_json record = record_load(job->call.id);

	job->escort.record = record;
	job->escort.is_exec = true;
	if (record_is_accelerated(record) &&
	    supervisor_find(&job->escort.supervisor, false, NULL) == 0)
		escort_become(&job->escort);
	become(job->wrapped->argv);
}

int wrap_runtime(const struct wrapped *wrapped)
{
	struct job job = { .wrapped = wrapped, .escort.argv = wrapped->argv };

	if (!invocation_parse(wrapped->argc, wrapped->argv, &job.call))
		become(wrapped->argv);
	job.is_run = !strcmp(job.call.verb, "run");
	if (job.is_run || !strcmp(job.call.verb, "create"))
		return on_create(&job);
	if (!strcmp(job.call.verb, "start"))
		return on_start(&job);
	if (!strcmp(job.call.verb, "exec"))
		return on_exec(&job);
	if (!strcmp(job.call.verb, "delete"))
		record_remove(job.call.id);
	become(wrapped->argv);
}
