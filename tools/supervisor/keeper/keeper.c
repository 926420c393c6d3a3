/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "keeper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>

#include "child.h"
#include "confine.h"
#include "files.h"
#include "intake.h"
#include "log.h"
#include "mirror.h"
#include "paths.h"
#include "shrink.h"
#include "systemd.h"

/* How long --one-container waits for its runtime. */
#define ARRIVAL_MS 30000

struct keeper {
	const struct options *options;
	struct loop loop;
	struct store store;
	struct child child;
	struct door door;
	int socket; /* the main one */
	int manager;
	struct owned_file socket_file;
	struct owned_file control_file;
	struct owned_file pid_file;
	struct watch signals;
	struct watch exit;
	struct timer arrival;
	struct shrinker shrinker;
	bool stopping;
	bool failed;
};

static int socket_option(int fd, int name)
{
	socklen_t size = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &size) < 0 ? -1 : value;
}

static void take_inherited(void *userdata, int fd, const char *name)
{
	struct keeper *keeper = userdata;
	struct item item = { .kind = ITEM_ACTIVATED, .key = random_key() };
	bool is_stored = item_from_name(name, &item);
	int family = socket_option(fd, SO_DOMAIN);
	struct held *entry = NULL;

	if (!is_stored && family == AF_UNIX && keeper->socket < 0 &&
	    socket_option(fd, SO_ACCEPTCONN) == 1) {
		keeper->socket = fd;
		return;
	}
	if (is_stored || family == AF_INET || family == AF_INET6)
		entry = store_add(&keeper->store, &item, &fd);
	if (entry) {
		entry->mirrored = is_stored;
		return;
	}
	log_warning("cannot use descriptor %d (%s) from the service manager", fd, name);
	close(fd);
}

static void inherit(struct keeper *keeper)
{
	const char *publish = keeper->options->publish;
	struct held *shared;

	systemd_take_fds(take_inherited, keeper);
	keeper->manager = systemd_connect();
	mirror_start(&keeper->store, keeper->manager);
	/* The last supervisor's shared ports stay only if it had the same -p options. */
	shared = store_find(&keeper->store, journal_key(OWNER_SUPERVISOR));
	if (shared && shared->item.detail != hash_text(publish ? publish : ""))
		store_drop(shared);
	store_tidy(&keeper->store);
	if (keeper->store.n_containers)
		log_info("taking over %u container%s", keeper->store.n_containers,
			 keeper->store.n_containers == 1 ? "" : "s");
}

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
	char path[PATH_MAX];
	int fd = path_state_dir(path, &err);

	if (fd == 0) {
		snprintf(path + strlen(path), PATH_MAX / 4, "/%08" PRIx32 CONTROL_SUFFIX,
			 (uint32_t)random_key());
		fd = owned_socket_create(&keeper->control_file, path, &err);
	}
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
	if (keeper->door.inbox.n_connections) {
		timer_start(&keeper->loop, timer, 1000);
		return;
	}
	log_info("no container came");
	keeper->stopping = true;
}

static void on_exit_fd(struct watch *watch, uint32_t events)
{
	struct keeper *keeper = container_of(watch, struct keeper, exit);

	loop_unwatch(&keeper->loop, watch);
	if (!keeper->options->one_container) {
		keeper->stopping = true;
		return;
	}
	/* A hand-over may be waiting behind this event. */
	while (!keeper->store.had_container && !keeper->stopping && loop_step(&keeper->loop, false))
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
		intake_open(&keeper->door, keeper->socket);
	if (options->one_container)
		timer_start(&keeper->loop, &keeper->arrival, ARRIVAL_MS);
	if (options->ready_fd >= 0) {
		if (write(options->ready_fd, "1", 1) < 0 && errno != EPIPE)
			return fail(err, -errno, "--ready-fd: %s", strerror(errno));
		/* A standard descriptor's number must stay taken. */
		if (options->ready_fd > STDERR_FILENO && options->ready_fd != options->exit_fd)
			close(options->ready_fd);
	}
	systemd_notify(keeper->manager, -1, "READY=1");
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

	if (read(watch->fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD)
		child_reap(&keeper->child);
	else
		keeper->stopping = true;
}

/* The worker inherits all this, and so leaves it to the keeper to stop. */
static int prepare_process(struct keeper *keeper)
{
	sigset_t signals;
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		;
	fd_drop(&fd);
	raise_descriptor_limit();
	/* One heap, from which large blocks go straight back to the kernel. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 64 << 10);

	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	keeper->signals.fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (keeper->signals.fd < 0 || loop_open(&keeper->loop) < 0)
		return -errno;
	return loop_watch(&keeper->loop, &keeper->signals, EPOLLIN);
}

static int start(struct keeper *keeper, struct b4ns_error *err)
{
	const struct options *options = keeper->options;
	struct worker_args *args = &keeper->child.args;
	int r = prepare_process(keeper);

	if (r < 0)
		return fail(err, r, "cannot start: %s", strerror(-r));
	inherit(keeper);
	if (options->log_file) {
		args->log =
			open(options->log_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
		if (args->log < 0)
			return fail(err, -errno, "--log-file: %s: %s", options->log_file,
				    strerror(errno));
		log_copy_to(args->log);
	}
	if (options->exit_fd >= 0 && (r = loop_watch(&keeper->loop, &keeper->exit, EPOLLIN)) < 0)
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
	inbox_close(&keeper->door.inbox);
	fd_drop(&keeper->socket);
}

static void serve(struct keeper *keeper)
{
	struct child *child = &keeper->child;

	while (!keeper->stopping && !child->gone) {
		child_flush(child);
		shrinker_step(&keeper->shrinker, &keeper->loop);
		if (keeper->options->one_container && keeper->store.had_container &&
		    !keeper->store.n_containers && !child->finishing) {
			close_main_socket(keeper);
			child_finish(child);
		}
	}
}

static void explain_stop(struct keeper *keeper)
{
	const char *until = keeper->manager >= 0 ? "unless the service is being restarted, " : "";
	struct held *entry = TAILQ_FIRST(&keeper->store.entries);

	for (struct held *next; entry && entry->item.kind == ITEM_CONTAINER; entry = next) {
		next = TAILQ_NEXT(entry, link);
		if (next && next->item.kind != ITEM_CONTAINER)
			next = NULL;
		if (store_is_alive(entry))
			log_warning(
				"stopping while container %s still runs: %sits published ports close, "
				"and its new connections fail with ENOSYS until you restart the container",
				entry->item.text, until);
	}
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
		.door = { .store = &keeper.store, .one_container = options->one_container },
		.socket = -1,
		.manager = -1,
		.signals = { -1, on_signal },
		.exit = { options->exit_fd, on_exit_fd },
		.arrival.expired = on_no_arrival,
	};
	struct b4ns_error err;

	store_init(&keeper.store, &keeper.loop);
	keeper.store.open_door = intake_open;
	keeper.failed = start(&keeper, &err) < 0;
	if (keeper.failed)
		log_error("%s", err.message);
	else
		serve(&keeper);

	systemd_notify(keeper.manager, -1, "STOPPING=1");
	close_main_socket(&keeper);
	owned_file_remove(&keeper.control_file);
	explain_stop(&keeper);
	child_stop(&keeper.child);
	store_clear(&keeper.store);
	owned_file_remove(&keeper.pid_file);
	return keeper.failed ? EXIT_FAILURE : keeper.child.status;
}
