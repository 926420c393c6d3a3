/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "reader.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "follow.h"

#define UNFINISHED " <unfinished ...>"
#define RESUMED " resumed>"
#define SUPERSEDED "+++ superseded by execve in pid "

struct line {
	struct list link;
	char text[];
};

struct task {
	struct map_link map_link;
	pid_t pid;
	bool is_thread;
	struct thread thread; /* without files until we know whose child it is */
	char *unfinished;

	/* Lines wait here, as a child can be heard from before its parent's clone() returns. */
	struct list lines;
	struct list link;
	struct list ready_link;
};

struct reader {
	struct sockets *sockets;
	struct map by_pid;
	struct list tasks;
	struct list ready; /* those whose lines can be taken now */
	pid_t first;
	bool executed;
};

static struct task *task_find(struct reader *reader, pid_t pid)
{
	return map_find(&reader->by_pid, &pid);
}

static struct task *task_get(struct reader *reader, pid_t pid)
{
	struct task *task = task_find(reader, pid);

	if (task)
		return task;
	task = calloc(1, sizeof(*task));
	if (task)
		task->pid = pid;
	if (!task || map_add(&reader->by_pid, task) < 0) {
		free(task);
		reader->sockets->incomplete = true;
		return NULL;
	}
	list_init(&task->lines);
	list_append(&reader->tasks, &task->link);
	return task;
}

static void task_free(void *pointer)
{
	struct task *task = pointer;

	list_for_each(struct line, line, &task->lines, link)
		free(line);
	files_unref(task->thread.files);
	free(task->unfinished);
	free(task);
}

static pid_t parse_pid(const char *text)
{
	long pid = strtol(text, NULL, 10);

	return pid > 0 && pid <= INT_MAX ? (pid_t)pid : 0;
}

static void enqueue(struct reader *reader, struct task *task)
{
	if (!list_linked(&task->ready_link))
		list_append(&reader->ready, &task->ready_link);
}

static void take_clone(struct reader *reader, struct task *parent, const struct call *call)
{
	pid_t pid = parse_pid(call->result);
	const char *outer = strstr(call->result, "/* ");
	struct task *child;

	/* In another pid namespace, a comment gives the id that the child's lines will bear. */
	child = pid ? task_get(reader, (outer ? parse_pid(outer + 3) : 0) ?: pid) : NULL;
	if (!child || child->thread.files)
		return;
	child->is_thread = has_word(call->arguments, "CLONE_THREAD");
	if (follow_clone(reader->sockets, &parent->thread, call, &child->thread))
		enqueue(reader, child);
	else
		reader->sockets->incomplete = true;
}

static void take_call(struct reader *reader, struct task *task, const char *start, const char *rest)
{
	struct call call = { task->pid };
	char *text;

	if (asprintf(&text, "%s%s", start, rest) < 0) {
		reader->sockets->incomplete = true;
		return;
	}
	if (call_parse(text, &call)) {
		reader->sockets->n_calls++;
		reader->executed |= !call_failed(&call) && !strcmp(call.name, "execve");
		if (has_word("clone clone3 fork vfork", call.name))
			take_clone(reader, task, &call);
		else
			follow_call(reader->sockets, &task->thread, &call);
	}
	free(text);
}

static void set_unfinished(struct task *task, char *text)
{
	free(task->unfinished);
	task->unfinished = text;
}

/* A task that has ended is left without files, for sweep() to free. */
static void end_task(struct task *task)
{
	files_unref(task->thread.files);
	task->thread.files = NULL;
	set_unfinished(task, NULL);
}

static void sweep(struct reader *reader, struct task *task)
{
	if (task->thread.files || !list_empty(&task->lines))
		return;
	map_remove(&reader->by_pid, task);
	list_remove(&task->link);
	task_free(task);
}

/* A thread that calls execve() takes over the process's id, and reports no exit of its own. */
static void take_over(struct reader *reader, struct task *leader, pid_t pid)
{
	struct task *thread = task_find(reader, pid);

	set_unfinished(leader, strdup("execve(..."));
	if (thread && thread != leader)
		end_task(thread);
}

static void take_text(struct reader *reader, struct task *task, const char *text)
{
	size_t length = strlen(text), tail = strlen(UNFINISHED);
	const char *resumed = strncmp(text, "<... ", 5) ? NULL : strstr(text, RESUMED);

	if (!strncmp(text, SUPERSEDED, strlen(SUPERSEDED))) {
		take_over(reader, task, parse_pid(text + strlen(SUPERSEDED)));
	} else if (!strncmp(text, "+++ ", 4)) {
		end_task(task);
	} else if (length > tail && !strcmp(text + length - tail, UNFINISHED)) {
		set_unfinished(task, strndup(text, length - tail));
	} else if (resumed) {
		take_call(reader, task, task->unfinished ?: "", resumed + strlen(RESUMED));
		set_unfinished(task, NULL);
	} else {
		take_call(reader, task, "", text);
	}
}

static void take_ready_lines(struct reader *reader)
{
	struct task *task;
	struct line *line;

	while ((task = list_first(&reader->ready, struct task, ready_link))) {
		list_remove(&task->ready_link);
		while (task->thread.files && (line = list_first(&task->lines, struct line, link))) {
			list_remove(&line->link);
			take_text(reader, task, line->text);
			free(line);
		}
		sweep(reader, task);
	}
}

static void adopt(struct reader *reader, struct task *task)
{
	task->thread.files = files_new(NULL);
	reader->sockets->incomplete |= !task->thread.files;
}

void reader_take(struct reader *reader, const char *text)
{
	pid_t pid = parse_pid(text);
	struct task *task = pid ? task_get(reader, pid) : NULL;
	struct line *line;

	if (!task)
		return;
	if (!reader->first) {
		reader->first = pid;
		adopt(reader, task);
	}
	text += strspn(text, "0123456789 ");
	line = malloc(sizeof(*line) + strlen(text) + 1);
	if (!line) {
		reader->sockets->incomplete = true;
		return;
	}
	memcpy(line->text, text, strlen(text) + 1);
	list_append(&task->lines, &line->link);
	enqueue(reader, task);
	take_ready_lines(reader);
}

static struct task *first_orphan(struct reader *reader)
{
	list_for_each(struct task, task, &reader->tasks, link)
		if (!list_empty(&task->lines))
			return task;
	return NULL;
}

/* A parent that is killed within clone() never names its child. */
bool reader_finish(struct reader *reader)
{
	struct task *task;

	while ((task = first_orphan(reader))) {
		adopt(reader, task);
		if (!task->thread.files)
			break;
		enqueue(reader, task);
		take_ready_lines(reader);
	}
	return reader->executed;
}

bool reader_signal(struct reader *reader, int signal)
{
	if (task_find(reader, reader->first)) {
		kill(reader->first, signal);
		return true;
	}
	list_for_each(struct task, task, &reader->tasks, link)
		if (task->thread.files && !task->is_thread)
			kill(task->pid, signal);
	return reader->first;
}

struct reader *reader_new(struct sockets *sockets)
{
	struct reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;
	reader->sockets = sockets;
	reader->by_pid = MAP_OF(struct task, map_link, pid);
	list_init(&reader->tasks);
	list_init(&reader->ready);
	return reader;
}

void reader_free(struct reader *reader)
{
	if (reader)
		map_clear(&reader->by_pid, task_free);
	free(reader);
}
