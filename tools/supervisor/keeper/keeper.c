/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "keeper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <time.h>

#include "child.h"
#include "confine.h"
#include "files.h"
#include "inherit.h"
#include "intake.h"
#include "log.h"
#include "paths.h"
#include "process.h"
#include "systemd.h"
#include "unfinished.h"

/* How long --one-container waits for its runtime. */
#define ARRIVAL_MS 30000

struct keeper {
	const struct options *options;
	struct loop loop;
	struct store store;
	struct child child;
	struct intake intake;
	int socket; /* the main one */
	struct owned_file socket_file;
	struct owned_file control_file;
	struct owned_file pid_file;
	int signal_fd;
	struct watch signals;
	struct watch exit;
	struct timer arrival;
	struct timer idle;
	bool stopping;
	bool failed;
};

static int open_main_socket(struct keeper *keeper, struct b4ns_error *err)
{
	const char *path = keeper->options->socket_path;
	char standard[PATH_MAX];

	if (keeper->socket >= 0)
		return 0;
	if (!path && path_in_runtime_dir(keeper->options->default_socket_name, standard, err) < 0)
		return -ENOENT;
	keeper->socket = owned_socket_create(&keeper->socket_file, path ? path : standard, err);
	return keeper->socket < 0 ? keeper->socket : 0;
}

static int open_control_socket(struct keeper *keeper)
{
	struct b4ns_error err;
	char name[32], path[PATH_MAX];
	int fd;

	snprintf(name, sizeof(name), "%08" PRIx32 CONTROL_SUFFIX, (uint32_t)random_key());
	fd = path_in_state_dir(name, path, &err)
		     ?: owned_socket_create(&keeper->control_file, path, &err);
	if (fd < 0)
		log_warning("'b4ns status' and 'b4ns publish' will not work: %s", err.message);
	return fd;
}

static void on_no_arrival(struct timer *timer)
{
	struct keeper *keeper = container_of(timer, struct keeper, arrival);

	if (keeper->store.had_container)
		return;
	/* A runtime that has connected may wait any time for "start". */
	if (keeper->intake.server.n_connections) {
		timer_start(&keeper->loop, timer, 1000 * MSEC);
		return;
	}
	log_info("no container came");
	keeper->stopping = true;
}

static void on_idle(struct timer *timer)
{
	struct keeper *keeper = container_of(timer, struct keeper, idle);

	keeper->stopping |= !keeper->intake.server.n_connections;
}

/* Each message, and each container, starts the time anew. */
static void watch_for_idleness(struct keeper *keeper)
{
	if (keeper->store.n_containers || keeper->store.n_messages)
		timer_stop(&keeper->idle);
	keeper->store.n_messages = 0;
	if (!keeper->store.n_containers && keeper->options->idle_seconds)
		timer_start(&keeper->loop, &keeper->idle,
			    (int64_t)keeper->options->idle_seconds * SEC);
}

static void on_exit_fd(struct watch *watch, uint32_t events)
{
	struct keeper *keeper = container_of(watch, struct keeper, exit);

	loop_remove(&keeper->loop, keeper->options->exit_fd);
	if (!keeper->options->one_container) {
		keeper->stopping = true;
		return;
	}
	/* A hand-over may be waiting behind this event. */
	while (!keeper->store.had_container && !keeper->stopping && loop_step(&keeper->loop, 0))
		;
	timer_stop(&keeper->arrival);
	timer_start(&keeper->loop, &keeper->arrival, 0);
}

/* The socket appears last, since scripts take that as the sign of readiness. */
static int open_for_business(struct keeper *keeper, struct b4ns_error *err)
{
	const struct options *options = keeper->options;

	if (open_main_socket(keeper, err) < 0)
		return -1;
	if (options->pid_file &&
	    pid_file_create(&keeper->pid_file, options->pid_file, getpid(), err) < 0)
		return -1;
	if (!options->front)
		intake_open(&keeper->intake, keeper->socket);
	unfinished_resume(&keeper->intake);
	if (options->one_container)
		timer_start(&keeper->loop, &keeper->arrival, ARRIVAL_MS * MSEC);
	log_show_time();
	if (options->ready_fd >= 0) {
		if (write(options->ready_fd, "1", 1) < 0 && errno != EPIPE)
			return fail(err, -errno, "--ready-fd: %s", strerror(errno));
		/* A standard descriptor's number must stay taken. */
		if (options->ready_fd > STDERR_FILENO && options->ready_fd != options->exit_fd)
			close(options->ready_fd);
	}
	systemd_notify(keeper->store.manager, -1, "READY=1");
	return 0;
}

static void on_ready(struct child *child)
{
	struct keeper *keeper = container_of(child, struct keeper, child);
	struct b4ns_error err;

	if (!keeper->stopping && open_for_business(keeper, &err) < 0) {
		log_error("%s", err.message);
		keeper->stopping = keeper->failed = true;
	}
}

static void on_signal(struct watch *watch, uint32_t events)
{
	struct keeper *keeper = container_of(watch, struct keeper, signals);
	struct signalfd_siginfo info;

	if (read(keeper->signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD)
		child_reap(&keeper->child);
	else
		keeper->stopping = true;
}

/* The worker inherits all this, and so leaves it to the keeper to stop. */
static int prepare_process(struct keeper *keeper)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		;
	fd_drop(&fd);
	raise_descriptor_limit();
	tzset();
	/* One heap, from which large blocks go straight back to the kernel. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 64 << 10);

	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	keeper->signal_fd = watch_signals((int[]){ SIGTERM, SIGINT, SIGCHLD, 0 }, NULL);
	if (keeper->signal_fd < 0)
		return keeper->signal_fd;
	return loop_open(&keeper->loop, NULL)
		       ?: loop_add(&keeper->loop, keeper->signal_fd, EPOLLIN, &keeper->signals);
}

static int start(struct keeper *keeper, struct b4ns_error *err)
{
	const struct options *options = keeper->options;
	struct worker_args *args = &keeper->child.args;
	int r = prepare_process(keeper);

	if (r < 0)
		return fail(err, r, "cannot start: %s", strerror(-r));
	keeper->socket = inherit(&keeper->store, options->publish);
	if (options->log_file) {
		args->log =
			open(options->log_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
		if (args->log < 0)
			return fail(err, -errno, "--log-file: %s: %s", options->log_file,
				    strerror(errno));
		log_copy_to(args->log);
	}
	if (options->exit_fd >= 0 &&
	    (r = loop_add(&keeper->loop, options->exit_fd, EPOLLIN, &keeper->exit)) < 0)
		return fail(err, r, "--exit-fd: descriptor %d is no pipe, socket or the like",
			    options->exit_fd);
	if (options->front) {
		r = open_main_socket(keeper, err);
		if (r < 0)
			return r;
		args->front = keeper->socket;
	}
	args->control = open_control_socket(keeper);
	r = confine();
	if (r < 0)
		return fail(err, r, "cannot confine the supervisor: %s", strerror(-r));
	return child_start(&keeper->child, err);
}

static void close_main_socket(struct keeper *keeper)
{
	owned_file_remove(&keeper->socket_file);
	json_socket_close(&keeper->intake.server);
	fd_drop(&keeper->socket);
}

static void serve(struct keeper *keeper)
{
	struct child *child = &keeper->child;

	while (!keeper->stopping && !child->gone) {
		child_flush(child);
		watch_for_idleness(keeper);
		loop_step(&keeper->loop, -1);
		if (keeper->options->one_container && keeper->store.had_container &&
		    !keeper->store.n_containers && !child->finishing) {
			close_main_socket(keeper);
			child_finish(child);
		}
	}
}

static void explain_stop(struct keeper *keeper)
{
	const char *until =
		keeper->store.manager >= 0 ? "unless the service is being restarted, " : "";
	struct store *store = &keeper->store;

	store_reap(store);
	list_for_each(struct stored, entry, &store->entries, link)
		if (entry->saved.kind == SAVED_CONTAINER &&
		    store_find_listener(store, entry->saved.owner, NULL))
			log_warning(
				"stopping while container %s still runs: %sits published ports close, "
				"and its new connections fail with ENOSYS until you restart the container",
				entry->saved.text, until);
}

int keeper_main(const struct options *options)
{
	struct keeper keeper = {
		.options = options,
		.child = {
			.store = &keeper.store,
			.args = { .options = options, .control = -1, .front = -1, .log = -1 },
			.on_ready = on_ready,
		},
		.intake = { .store = &keeper.store, .one_container = options->one_container,
			/* Whoever starts a supervisor for one container turns its annotations into options. */
			.defaults = options->one_container ? NULL : &options->defaults },
		.socket = -1,
		.signals.ready = on_signal,
		.exit.ready = on_exit_fd,
		.arrival.expired = on_no_arrival,
		.idle.expired = on_idle,
	};
	struct b4ns_error err;

	store_init(&keeper.store, &keeper.loop);
	keeper.store.open_intake = intake_open;
	keeper.failed = start(&keeper, &err) < 0;
	if (keeper.failed)
		log_error("%s", err.message);
	else
		serve(&keeper);

	unfinished_leave(&keeper.intake);
	systemd_notify(keeper.store.manager, -1, "STOPPING=1");
	close_main_socket(&keeper);
	owned_file_remove(&keeper.control_file);
	explain_stop(&keeper);
	child_stop(&keeper.child);
	store_clear(&keeper.store);
	owned_file_remove(&keeper.pid_file);
	return keeper.failed ? EXIT_FAILURE : keeper.child.status;
}
