/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/tasks.h"

#include "base/kernel.h"
#include "base/proc.h"
#include "caller/callers.h"

#define TASKS_MAX 128

void tasks_init(struct tasks *tasks)
{
	tasks->by_tid = MAP_OF(struct task, map_link, tid);
	tasks->processes = MAP_OF(struct process, map_link, pid);
	list_init(&tasks->by_use);
}

static struct process *process_get(struct tasks *tasks, pid_t pid)
{
	struct process *process = map_find(&tasks->processes, &pid);

	if (!process) {
		process = calloc(1, sizeof(*process));
		if (!process)
			return NULL;
		process->pid = pid;
		if (map_add(&tasks->processes, process) < 0) {
			free(process);
			return NULL;
		}
	}
	process->references++;
	return process;
}

static void process_release(struct tasks *tasks, struct process *process)
{
	if (!process || --process->references > 0)
		return;
	map_remove(&tasks->processes, process);
	free(process->epolls);
	free(process);
}

void task_hold(struct task *task)
{
	task->references++;
}

void task_release(struct task *task)
{
	if (--task->references > 0)
		return;
	process_release(&task->callers->tasks, task->process);
	fd_drop(&task->pidfd);
	free(task);
}

static void task_forget(struct task *task)
{
	struct callers *callers = task->callers;

	if (list_linked(&task->link))
		map_remove(&callers->tasks.by_tid, task);
	list_remove(&task->link);
	fdinfo_forget(&callers->fdinfo, task->tid);
	if (task->pidfd >= 0)
		loop_remove(callers->loop, task->pidfd);
	task_release(task);
}

static void on_exit_event(struct watch *watch, uint32_t events)
{
	struct task *task = container_of(watch, struct task, exit);

	if (task->serves)
		task->callers->server_left(task->callers);
	task_forget(task);
}

/* The main thread's pidfd leads to the right descriptors only while both share one table. */
static bool is_current(const struct task *task)
{
	return !task->by_leader || sys_kcmp(task->process->pid, task->tid, KCMP_FILES, 0, 0) == 0;
}

void tasks_tidy(struct callers *callers)
{
	struct tasks *tasks = &callers->tasks;

	/* Their exit is not reported. */
	list_for_each(struct task, task, &tasks->by_use, link)
		if (task->by_leader && !task->serves)
			task_forget(task);
}

void tasks_clear(struct callers *callers)
{
	list_for_each(struct task, task, &callers->tasks.by_use, link)
		task_forget(task);
	map_clear(&callers->tasks.by_tid, NULL);
	map_clear(&callers->tasks.processes, NULL);
}

static int task_open(struct task *task)
{
	struct callers *callers = task->callers;
	unsigned long long pid = task->tid;

	/* That is the id of a caller outside our pid namespace. */
	task->pidfd = task->tid ? sys_pidfd_open(task->tid, 0) : -EPERM;
	if (task->pidfd == -EPERM)
		return -EPERM;
	if (task->pidfd < 0 && !is_shortage(task->pidfd)) {
		if (!proc_status(task->tid, "Tgid:", 10, &pid))
			return checked(-1);
		task->by_leader = !(callers->host->features & B4NS_FEATURE_THREAD_PIDFD);
		task->pidfd = task->by_leader ? sys_pidfd_open(pid, 0)
					      : sys_pidfd_open(task->tid, PIDFD_THREAD);
	}
	if (task->pidfd < 0)
		return task->pidfd;
	task->process = process_get(&callers->tasks, pid);
	if (!task->process)
		return -ENOMEM;
	if (!is_current(task))
		return -EPERM;
	return loop_add(callers->loop, task->pidfd, EPOLLIN, &task->exit);
}

static int task_new(struct callers *callers, const struct request *request, struct task **ret)
{
	struct tasks *tasks = &callers->tasks;
	struct task *task = calloc(1, sizeof(*task));
	int r;

	if (!task)
		return -ENOMEM;
	task->callers = callers;
	task->tid = request->tid;
	task->references = 1;
	task->exit.ready = on_exit_event;
	r = task_open(task);
	/* A number can be reused once its task has gone; a live request shows that it has not. */
	if (r == 0 && !request_is_live(request))
		r = -ESRCH;
	r = r ?: map_add(&tasks->by_tid, task);
	if (r < 0) {
		task_forget(task);
		return r;
	}
	if (tasks->by_tid.count > TASKS_MAX)
		task_forget(list_first(&tasks->by_use, struct task, link));
	list_append(&tasks->by_use, &task->link);
	if (task->by_leader) {
		/* Short-lived threads would otherwise pile up between two tidyings. */
		struct task *oldest = list_first(&tasks->by_use, struct task, link);

		for (struct task *next; oldest != task && oldest->by_leader; oldest = next) {
			next = list_after(&tasks->by_use, oldest, link);
			if (is_current(oldest))
				break;
			task_forget(oldest);
		}
		callers_tidy_later(task->callers);
	}
	*ret = task;
	return 0;
}

int task_get(struct callers *callers, const struct request *request, struct task **ret)
{
	struct tasks *tasks = &callers->tasks;
	struct task *task = map_find(&tasks->by_tid, &request->tid);

	if (task && !is_current(task)) {
		task_forget(task);
		task = NULL;
	}
	if (!task)
		return task_new(callers, request, ret);
	list_move_to_end(&tasks->by_use, &task->link);
	*ret = task;
	return 0;
}

int task_fetch(struct callers *callers, const struct request *request, int number)
{
	int r = -ESRCH;

	/* The task that we know may be a former holder of the number, whose exit is still queued. */
	for (int tries = 0; tries < 2 && r == -ESRCH; tries++) {
		struct task *task;

		r = task_get(callers, request, &task);
		if (r < 0)
			return r;
		/* Only a handler's first fetch can have to wait, and it holds nothing by then. */
		if (!request->is_parked && !request->keeps_turn &&
		    swap_await(callers, task->process, number) &&
		    (r = task_get(callers, request, &task)) < 0)
			return r;
		r = sys_pidfd_getfd(task->pidfd, number);
		if (r == -ESRCH)
			task_forget(task);
	}
	return r;
}

/*
 * The caller first sleeps interruptibly. A signal wakes it, and as we have received its call it
 * goes back to sleep, now killably, which /proc shows as "D". The same follows an ADDFD.
 */
bool task_has_signal(pid_t tid)
{
	const char *state;
	char text[128];

	proc_read(text, sizeof(text), "%d/task/%d/stat", tid, tid);
	state = strrchr(text, ')');
	return state && strncmp(state, ") D", 3) == 0;
}
