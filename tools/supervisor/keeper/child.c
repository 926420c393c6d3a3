/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "fd_store.h"
#include "intake.h"
#include "log.h"
#include "process.h"
#include "queue.h"

#define RESTART_INTERVAL_MS 50
#define QUICK_CRASH_MS 1000
#define QUICK_CRASHES_MAX 5
#define CRASH_PAUSE_MS 10000
#define STOP_PATIENCE_MS 2000

static void keep(struct child *child, const struct saved_fd *saved, int *fd)
{
	bool is_late = saved->kind != SAVED_CONTAINER && saved->owner != OWNER_SUPERVISOR &&
		       !store_find(child->store, saved->owner);

	if (is_late || (saved->kind >= SAVED_LISTENER && saved->kind != SAVED_LEFT_PORTS))
		return;
	/* A port without its socket is claimed anew, and a container can do without a journal. */
	if ((*fd < 0 && saved->kind != SAVED_PORT && saved->kind != SAVED_JOURNAL) ||
	    !store_add(child->store, saved, fd))
		log_warning(
			"out of descriptors or memory: cannot hold all that a new worker needs");
}

/* Returns whether there was a report. */
static bool take_report(struct child *child)
{
	struct message message;
	struct stored *entry;
	scoped_fd fd = -1;
	int r = message_receive(child->reports, &message, &fd);

	if (r == -EPIPE)
		loop_drop(child->store->loop, &child->reports);
	if (r < 0)
		return false;
	entry = store_find(child->store, message.saved.key);
	if (message.verb == VERB_ADD) {
		keep(child, &message.saved, &fd);
	} else if (message.verb == VERB_SYNC) {
		fd_store_settle(child->store);
		send(child->reports, "", 1, MSG_NOSIGNAL);
	} else if (message.verb == VERB_READY && !child->was_ready) {
		child->was_ready = true;
		child->on_ready(child);
	} else if (message.verb == VERB_DROP && entry) {
		store_drop(entry);
	} else if (message.verb == VERB_DEFER && entry) {
		queue_defer(entry);
	} else if (message.verb == VERB_REFUSE && entry) {
		intake_refuse(entry);
	}
	return true;
}

static void on_report(struct watch *watch, uint32_t events)
{
	take_report(container_of(watch, struct child, has_report));
}

static void on_room(struct watch *watch, uint32_t events)
{
	struct child *child = container_of(watch, struct child, has_room);

	/* child_flush() follows every callback. */
	loop_remove(child->store->loop, child->orders);
}

void child_flush(struct child *child)
{
	int r = child->orders < 0 ? 0 : queue_send(child->store, child->orders);

	if (is_shortage(r) && (r != -EAGAIN || loop_set(child->store->loop, child->orders, EPOLLOUT,
							&child->has_room) < 0))
		timer_start(child->store->loop, &child->restart, RESTART_INTERVAL_MS * MSEC);
}

static _Noreturn void become_worker(struct worker_args args, pid_t keeper)
{
	int keep_open[] = { args.orders, args.reports, args.control, args.front, args.log };

	/* A worker that outlived its keeper would hold the ports against the next one. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != keeper)
		_exit(EXIT_FAILURE);
	close_all_but(keep_open, ARRAY_SIZE(keep_open));
	exit(worker_main(&args));
}

static int open_channel(int *ours, int *theirs)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;
	*ours = pair[0];
	*theirs = pair[1];
	return fcntl(*ours, F_SETFL, O_NONBLOCK);
}

static void close_channels(struct child *child)
{
	loop_drop(child->store->loop, &child->orders);
	loop_drop(child->store->loop, &child->reports);
}

static int spawn(struct child *child)
{
	struct worker_args args = child->args;
	scoped_fd orders = -1;
	scoped_fd reports = -1;
	pid_t pid = -1;

	args.keeper = getpid();
	args.is_first = !child->was_ready;
	args.store_survives = child->store->manager >= 0;
	child->started_at = now_ms();
	if (open_channel(&child->orders, &orders) == 0 &&
	    open_channel(&child->reports, &reports) == 0 &&
	    loop_add(child->store->loop, child->reports, EPOLLIN, &child->has_report) == 0)
		pid = fork();
	if (pid < 0) {
		int r = -errno;

		close_channels(child);
		return r;
	}
	args.orders = orders;
	args.reports = reports;
	if (pid == 0)
		become_worker(args, args.keeper);
	child->pid = pid;
	store_tidy(child->store);
	queue_add_all(child->store, &child->start);
	return 0;
}

static void defer_all(struct store *store)
{
	/* Clients are not to wait for a worker that may be long in coming. */
	queue_clear(store);
	list_for_each(struct stored, entry, &store->entries, link)
		if (entry->saved.kind == SAVED_LISTENER && !entry->deferred)
			queue_defer(entry);
}

/* While there is no worker, this runs often, so that new containers get the slow path too. */
static void on_restart(struct timer *timer)
{
	struct child *child = container_of(timer, struct child, restart);
	int pause = child->crashes >= QUICK_CRASHES_MAX ? CRASH_PAUSE_MS : 0;

	if (child->pid || (now_ms() - child->started_at >= pause && spawn(child) == 0))
		return;
	defer_all(child->store);
	timer_start(child->store->loop, timer, RESTART_INTERVAL_MS * MSEC);
}

int child_start(struct child *child, struct b4ns_error *err)
{
	int r;

	child->orders = child->reports = -1;
	child->has_room.ready = on_room;
	child->has_report.ready = on_report;
	child->start = (struct stored){ .store = child->store, .verb = VERB_START, .fd = -1 };
	child->finish = (struct stored){ .store = child->store, .verb = VERB_FINISH, .fd = -1 };
	child->restart.expired = on_restart;
	r = spawn(child);
	return r < 0 ? fail(err, r, "cannot start the worker: %s", strerror(-r)) : 0;
}

static void plan_restart(struct child *child, int status)
{
	bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
	int64_t age = now_ms() - child->started_at;

	child->crashes = !killed && age < QUICK_CRASH_MS ? child->crashes + 1 : 0;
	log_warning("the worker %s (%s); %s", WIFSIGNALED(status) ? "died" : "failed",
		    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above",
		    child->crashes < QUICK_CRASHES_MAX
			    ? "starting another"
			    : "containers take the slow path until the next try, in 10 seconds");
	timer_start(child->store->loop, &child->restart,
		    age < RESTART_INTERVAL_MS ? RESTART_INTERVAL_MS * MSEC : 0);
}

void child_reap(struct child *child)
{
	int status;

	if (!child->pid || waitpid(child->pid, &status, WNOHANG) != child->pid)
		return;
	child->pid = 0;
	while (child->reports >= 0 && take_report(child))
		;
	close_channels(child);
	/* The first worker's failure is the user's to mend, and it has said how. */
	if (child->finishing || (!child->was_ready && WIFEXITED(status))) {
		child->gone = true;
		child->status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SUCCESS;
	} else if (!child->was_ready && WTERMSIG(status) != SIGKILL) {
		log_error("the worker died while starting: %s", strsignal(WTERMSIG(status)));
		child->gone = true;
		child->status = EXIT_FAILURE;
	} else {
		plan_restart(child, status);
	}
}

void child_finish(struct child *child)
{
	child->finishing = true;
	child->gone = !child->pid;
	queue_add(&child->finish);
}

void child_stop(struct child *child)
{
	int64_t deadline = now_ms() + STOP_PATIENCE_MS;
	int status;

	if (!child->pid)
		return;
	loop_drop(child->store->loop, &child->orders);
	while (child->reports >= 0 && now_ms() < deadline)
		if (poll(&(struct pollfd){ child->reports, POLLIN }, 1, RESTART_INTERVAL_MS) == 1)
			take_report(child);
	/* A container can keep its thread waiting for ever, by stalling a read of its memory. */
	if (child->reports >= 0)
		kill(child->pid, SIGKILL);
	if (waitpid(child->pid, &status, 0) == child->pid && WIFEXITED(status))
		child->status = WEXITSTATUS(status);
	child->pid = 0;
	close_channels(child);
}
