/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/epolls.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "base/proc.h"
#include "caller/callers.h"

/*
 * The kernel can only walk an epoll from end to end. What a connection needs beyond FREE_COST, which
 * is less than the slow path takes, comes out of a fiftieth of the elapsed time.
 */
#define FREE_COST (120 * USEC)
#define CREDIT_MAX (100 * MSEC)
#define CREDIT_SHARE 50

/* An epoll can also arrive by SCM_RIGHTS, so the list is renewed in a hundredth of the time. */
#define RESCAN_SHARE 100

/* A thread that we have let into epoll_create has surely left it after this long. */
#define CREATE_TIME (100 * MSEC)

int on_epoll_create(struct callers *callers, struct request *request)
{
	struct process *process;
	struct task *task;
	size_t i = 0;

	if (task_get(callers, request, &task) < 0) {
		list_for_each(struct task, each, &callers->tasks.by_use, link)
			each->process->trusted_until = 0;
		return ANSWER_CONTINUE;
	}
	process = task->process;
	process->trusted_until = 0;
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

struct search {
	struct callers *callers;
	const struct request *request;
	struct process *process;
	int *holders; /* the epolls that have it */
	size_t n_holders;
};

/* Returns 0 if @number is an epoll, whether or not it has the socket. */
static int examine(struct search *search, int number)
{
	struct kcmp_epoll_slot slot = { .efd = number, .tfd = request_fd(search->request) };
	int r;

	/* Other files may still be registered under the same number. */
	do {
		r = sys_kcmp(search->request->tid, search->request->tid, KCMP_EPOLL_TFD, slot.tfd,
			     (unsigned long)&slot);
		slot.toff++;
	} while (r > 0);
	if (r == 0) {
		int *holder = ARRAY_APPEND(search->holders, search->n_holders);

		if (!holder)
			return -ENOMEM;
		*holder = number;
	}
	return r == -ENOENT ? 0 : r;
}

static int scan_one(void *userdata, int number)
{
	struct search *search = userdata;
	int r = examine(search, number), *entry;

	if (r < 0)
		return r == -EINVAL || r == -EBADF ? 0 : r;
	entry = ARRAY_APPEND(search->process->epolls, search->process->n_epolls);
	if (!entry)
		return -ENOMEM;
	*entry = number;
	return 0;
}

static int find_holders(struct search *search, int64_t now)
{
	const struct request *request = search->request;
	struct process *process = search->process;
	int r = now < process->trusted_until ? 0 : -ESTALE;
	bool settled;

	/* One that has been closed may live on under another number. */
	for (size_t i = 0; r == 0 && i < process->n_epolls; i++)
		r = examine(search, process->epolls[i]);
	if (r == 0)
		return 0;

	settled = is_settled(process, request->tid, now);
	search->n_holders = process->n_epolls = 0;
	process->trusted_until = 0;
	r = proc_for_each_fd(request->tid, scan_one, search);
	if (r == 0 && settled && !search->callers->listeners->foreign)
		process->trusted_until = now + (time_now() - now) * RESCAN_SHARE;
	return r;
}

struct move {
	struct callers *callers;
	const struct request *request;
	int replacement;
	bool optional, whole, renumbered;
	ino_t inode;
	int64_t placing; /* time that does not depend on the size of an epoll */
};

static int add_entry(struct move *move, int epoll_number, int number, struct epoll_event *event)
{
	struct callers *callers = move->callers;
	int64_t start = time_now();
	scoped_fd epoll = task_fetch(callers, move->request, epoll_number);
	int r;

	if (epoll < 0)
		return epoll;
	/* A one-shot entry that has fired has lost EPOLLERR, and none can be added in that state. */
	if (!(event->events & EPOLLERR) && move->optional)
		return -EBUSY;
	callers_tidy_later(callers);
	r = epoll_thread_add(&callers->swapper.epolls.thread, epoll, number, move->replacement,
			     event);
	move->placing += time_now() - start;
	/* Two descriptors can lead to one epoll. */
	return r == -EEXIST ? 0 : r;
}

/* Only fdinfo shows an entry's events and data. */
static int carry_entries(struct move *move, int epoll)
{
	int fd = proc_open("%d/fdinfo/%d", move->request->tid, epoll), r = 0;
	struct stat sockets = { 0 };
	bool found = false;
	char line[256];
	FILE *file;

	if (fd < 0)
		return fd;
	file = fdopen(fd, "r");
	if (!file) {
		close(fd);
		return -ENOMEM;
	}
	fstat(move->replacement, &sockets);
	while (r == 0 && (move->whole || !found) && fgets(line, sizeof(line), file)) {
		struct epoll_event event;
		int number;

		if (!proc_epoll_entry(line, sockets.st_dev, move->inode, &number, &event))
			continue;
		found |= number == request_fd(move->request);
		move->renumbered |= number != request_fd(move->request);
		r = add_entry(move, epoll, number, &event);
	}
	fclose(file);
	return r ?: found || move->whole ? 0 : -ENOENT;
}

/*
 * kcmp(2) misses an entry that was made under another number. Reading every epoll finds it, which
 * is too slow as a rule, so we do so once after each epoll_create, and always for a process that
 * has the habit.
 */
static int widen_search(struct search *search, bool *ret)
{
	const struct process *process = search->process;

	*ret = process->renumbers || !process->inspected;
	if (*ret)
		search->n_holders = 0;
	for (size_t i = 0; *ret && i < process->n_epolls; i++) {
		int *holder = ARRAY_APPEND(search->holders, search->n_holders);

		if (!holder)
			return -ENOMEM;
		*holder = process->epolls[i];
	}
	return 0;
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
	       task_get(callers, request, &task) == 0 && task->process->carry_cost > FREE_COST;
}

int epolls_carry(struct callers *callers, const struct request *request, ino_t original,
		 int replacement, bool optional)
{
	struct epolls *epolls = &callers->swapper.epolls;
	struct search search = { callers, request };
	int64_t start = time_now(), cost;
	struct move move = { callers, request, replacement, optional, .inode = original };
	struct task *task;
	int r = task_get(callers, request, &task);

	if (r < 0)
		return r;
	search.process = task->process;
	r = find_holders(&search, start) ?: widen_search(&search, &move.whole);
	for (size_t i = 0; r == 0 && i < search.n_holders; i++)
		r = carry_entries(&move, search.holders[i]);
	free(search.holders);

	/* Being preempted is no sign of a large epoll, so the lesser of two in a row counts. */
	cost = time_now() - start - move.placing;
	if (task_get(callers, request, &task) == 0) {
		task->process->carry_cost = MIN(cost, task->process->last_cost);
		task->process->last_cost = cost;
		task->process->inspected |= r == 0;
		task->process->renumbers |= move.renumbered;
		if (task->process->carry_cost > FREE_COST)
			epolls->credit = credit_at(epolls, start) - (cost - FREE_COST);
	}
	return r;
}
