/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/epolls.h"

#include <sys/stat.h>
#include <time.h>

#include "base/kernel.h"
#include "base/proc.h"
#include "caller/callers.h"

/*
 * The kernel can only walk an epoll from end to end. What a connection needs beyond FREE_COST, which
 * is less than the slow path takes, comes out of a fiftieth of the elapsed time.
 */
#define FREE_COST (120 * USEC)
#define CREDIT_MAX (25 * MSEC)
#define CREDIT_SHARE 50

/* An epoll can also arrive by SCM_RIGHTS, so the list is renewed in a hundredth of the time. */
#define RESCAN_SHARE 100

/* Any other renewal is free up to this, which covers some hundred descriptors. */
#define FREE_SCAN (500 * USEC)

/* A thread that we have let into epoll_create has surely left it after this long. */
#define CREATE_TIME (100 * MSEC)

#define CHUNK 16384

static void distrust(struct process *process)
{
	process->trusted_until = 0;
	process->version++;
}

int on_epoll_create(struct callers *callers, struct request *request)
{
	struct process *process;
	struct task *task;
	size_t i = 0;

	if (task_get(callers, request, &task) < 0) {
		list_for_each(struct task, each, &callers->tasks.by_use, link)
			distrust(each->process);
		return ANSWER_CONTINUE;
	}
	process = task->process;
	distrust(process);
	process->inspected = false;
	process->unsettled_until = time_now() + CREATE_TIME;
	while (i < ARRAY_SIZE(process->creators) - 1 && process->creators[i] &&
	       process->creators[i] != task->tid)
		i++;
	/* The last entry stands for all further threads. */
	process->creators[i] = i < ARRAY_SIZE(process->creators) - 1 ? task->tid : -1;
	return ANSWER_CONTINUE;
}

/* Whether each epoll_create that we have let through has taken effect. */
static bool is_settled(struct process *process, pid_t caller, int64_t now)
{
	bool settled = true;

	for (size_t i = 0; i < ARRAY_SIZE(process->creators); i++) {
		if (process->creators[i] == caller || now > process->unsettled_until)
			process->creators[i] = 0;
		settled &= process->creators[i] == 0;
	}
	return settled;
}

static int64_t credit_at(struct epolls *epolls, int64_t now)
{
	epolls->credit =
		MIN(epolls->credit + (now - epolls->credited_at) / CREDIT_SHARE, CREDIT_MAX);
	epolls->credited_at = now;
	return epolls->credit;
}

bool epolls_too_costly(struct callers *callers, const struct request *request)
{
	struct epolls *epolls = &callers->swapper.epolls;
	struct task *task;

	return epolls->credit < 0 && credit_at(epolls, time_now()) < 0 &&
	       task_get(callers, request, &task) == 0 && task->process->is_costly;
}

/*
 * kcmp(2) misses an entry that was made under another number. Reading every epoll finds it, which
 * is too slow as a rule, so we do so once after each epoll_create, and always for a process that
 * has the habit.
 */
void epoll_move_begin(struct epoll_move *move)
{
	struct process *process = move->task->process;
	int64_t now = time_now();

	move->version = process->version;
	move->whole = process->renumbers || !process->inspected;
	move->settled =
		is_settled(process, move->request->tid, now) && !move->callers->listeners->foreign;
	move->suspect = process->took_long;
	move->trusted = now < process->trusted_until;
	move->expired = !move->trusted && process->trusted_until != 0;
	for (size_t i = 0; move->trusted && i < process->n_epolls; i++) {
		int *copy = ARRAY_APPEND(move->epolls, move->n_epolls);

		move->trusted = copy != NULL;
		if (copy)
			*copy = process->epolls[i];
	}
	move->last_read =
		fdinfo_take(&move->callers->fdinfo, move->request->tid, process->last_read);
}

/* Being preempted is no sign of a large epoll, but it takes a system call to leave that out. */
static int64_t read_clock(const struct epoll_move *move)
{
	return time_of(move->suspect ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);
}

/* Returns 1 if @number is an epoll that has the socket, 0 if it is one that has not, or an error. */
static int has_socket(const struct epoll_move *move, int number)
{
	struct kcmp_epoll_slot slot = { .efd = number, .tfd = request_fd(move->request) };
	pid_t tid = move->request->tid;
	int r;

	/* Other files may still be registered under the same number. */
	do {
		r = sys_kcmp(tid, tid, KCMP_EPOLL_TFD, slot.tfd, (unsigned long)&slot);
		slot.toff++;
	} while (r > 0);
	return r == 0 ? 1 : r == -ENOENT ? 0 : r;
}

static int note_if_epoll(void *userdata, int number)
{
	struct epoll_move *move = userdata;
	int r = has_socket(move, number), *entry;

	if (r < 0)
		return r == -EINVAL || r == -EBADF ? 0 : r;
	entry = ARRAY_APPEND(move->epolls, move->n_epolls);
	if (!entry)
		return -ENOMEM;
	*entry = number;
	return 0;
}

static int list_epolls(struct epoll_move *move)
{
	int64_t start = read_clock(move), taken;
	int r;

	move->trusted = false;
	move->n_epolls = 0;
	r = proc_for_each_fd(move->request->tid, note_if_epoll, move);
	taken = read_clock(move) - start;
	if (r == 0 && move->settled)
		move->trusted_until = time_now() + MIN(taken * RESCAN_SHARE, 10 * SEC);
	move->cost -= move->expired ? taken : MIN(taken, FREE_SCAN);
	return r;
}

static int add_entry(struct epoll_move *move, int number, int replacement,
		     struct epoll_event *event)
{
	struct callers *callers = move->callers;
	scoped_fd epoll = sys_pidfd_getfd(move->task->pidfd, move->last_read.number);
	int64_t start = read_clock(move);
	int r;

	if (epoll < 0)
		return epoll;
	/* A one-shot entry that has fired has lost EPOLLERR, and none can be added in that state. */
	if (!(event->events & EPOLLERR) && move->optional)
		return -EBUSY;
	r = numbers_add_entry(callers->numbers, epoll, number, replacement, event);
	if (r == -EBUSY)
		r = epoll_thread_add(&callers->swapper.epolls.thread, epoll, number, replacement,
				     event);
	/* That time does not depend on the size of the epoll. */
	move->cost -= read_clock(move) - start;
	/* Two descriptors can lead to one epoll. */
	return r == -EEXIST ? 0 : r;
}

/* Only fdinfo shows an entry's events and data. The kernel writes all of it at the first read. */
static int carry_entries(struct epoll_move *move, int epoll, ino_t original, int replacement)
{
	struct fdinfo_file *file = &move->last_read;
	struct stat sockets = { 0 };
	bool found = false;
	char text[CHUNK];
	off_t offset = 0;
	int size, r = 0;

	if (file->number != epoll)
		fd_drop(&file->fd);
	file->number = epoll;
	fstat(replacement, &sockets);
	size = fdinfo_read(file, text, sizeof(text));
	while (size > 0 && r == 0 && (move->whole || !found)) {
		char *line = text, *end;
		int kept;

		for (; r == 0 && (move->whole || !found) && (end = strchr(line, '\n'));
		     line = end + 1) {
			struct epoll_event event;
			int number;

			*end = '\0';
			if (!proc_epoll_entry(line, sockets.st_dev, original, &number, &event))
				continue;
			found |= number == request_fd(move->request);
			move->renumbered |= number != request_fd(move->request);
			r = add_entry(move, number, replacement, &event);
		}
		if (r < 0 || (found && !move->whole))
			break;
		offset += size;
		kept = strlen(line);
		memmove(text, line, kept);
		size = checked(pread(file->fd, text + kept, sizeof(text) - kept - 1, offset));
		text[kept + MAX(size, 0)] = '\0';
	}
	return r ?: size < 0 ? size : found || move->whole ? 0 : -ENOENT;
}

/* -ESTALE says that one of the epolls has been closed. It may live on under another number. */
static int carry_from_each(struct epoll_move *move, ino_t original, int replacement)
{
	for (size_t i = 0; i < move->n_epolls; i++) {
		int r = has_socket(move, move->epolls[i]);

		if (r < 0)
			return -ESTALE;
		if ((r > 0 || move->whole) &&
		    (r = carry_entries(move, move->epolls[i], original, replacement)) < 0)
			return r;
	}
	return 0;
}

int epoll_move_run(struct epoll_move *move, ino_t original, int replacement)
{
	int64_t start = read_clock(move);
	int r = move->trusted ? carry_from_each(move, original, replacement) : -ESTALE;

	if (r == -ESTALE)
		r = list_epolls(move) ?: carry_from_each(move, original, replacement);
	move->cost += read_clock(move) - start;
	move->done = r == 0;
	return r;
}

void epoll_move_end(struct epoll_move *move)
{
	struct epolls *epolls = &move->callers->swapper.epolls;
	struct process *process = move->task->process;

	if (process->version == move->version && !move->trusted) {
		int *old = process->epolls;

		process->epolls = move->epolls;
		process->n_epolls = move->n_epolls;
		process->trusted_until = move->trusted_until;
		move->epolls = old;
	}
	free(move->epolls);
	process->inspected |= move->done && process->version == move->version;
	process->renumbers |= move->renumbered;
	process->last_read = move->last_read.number;
	fdinfo_keep(&move->callers->fdinfo, &move->last_read);
	callers_tidy_later(move->callers);

	/* By the wall clock, a high cost only raises the suspicion. */
	process->took_long = move->cost > FREE_COST;
	process->is_costly = process->took_long && move->suspect;
	if (process->is_costly)
		epolls->credit = credit_at(epolls, time_now()) - (move->cost - FREE_COST);
}
