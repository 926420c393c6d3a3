/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The threads that call us, and the way to their descriptors. */

#include "base/loop.h"
#include "base/map.h"
#include "seccomp/request.h"

struct callers;

/* What the threads of one process share. */
struct process {
	struct map_link map_link;
	pid_t pid;
	unsigned int references;

	/* Its epoll descriptors, for caller/epolls.c. */
	int *epolls;
	size_t n_epolls;
	int64_t trusted_until;	   /* 0 if the list must be made anew */
	unsigned int version;	   /* changes with each epoll_create */
	bool took_long, is_costly; /* the last move: by any clock, and in processor time */
	pid_t creators[4];	   /* threads that were last seen entering epoll_create */
	int64_t unsettled_until;
	int last_read; /* the one whose fdinfo we are likely to need again */
	bool inspected;
	bool renumbers; /* it keeps sockets registered under numbers that they have left */
};

struct task {
	struct callers *callers;
	struct map_link map_link;
	struct list link;
	struct watch exit;
	pid_t tid;
	int pidfd;
	unsigned int references;
	bool by_leader; /* @pidfd is that of the main thread, as before Linux 6.9 */
	bool serves;	/* it has used a published listener */
	struct process *process;
};

struct tasks {
	struct map by_tid, processes;
	struct list by_use;
};

void tasks_init(struct tasks *tasks);
void tasks_tidy(struct callers *callers);
void tasks_clear(struct callers *callers);

/* The caller. It is valid until the next request or event, or until the turn is given up. */
int task_get(struct callers *callers, const struct request *request, struct task **ret);

/* Keeps a task and its process allocated, and its pidfd open, while the turn is given up. */
void task_hold(struct task *task);
void task_release(struct task *task);

/* Returns our own copy of one of the caller's descriptors. */
int task_fetch(struct callers *callers, const struct request *request, int number);

/* Whether a signal is waiting for a caller that is parked under the killable flag. */
bool task_has_signal(pid_t tid);
