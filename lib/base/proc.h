/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "base/util.h"

/* Reading /proc. Paths are relative to it. */

PRINTF(1, 2) int proc_open(const char *format, ...);

/* Reads the start of a file into a string. Returns its length. */
int proc_reread(int fd, char *buffer, size_t size);
PRINTF(3, 4) int proc_read(char *buffer, size_t size, const char *format, ...);

/* The inode number of a file, or 0. */
PRINTF(1, 2) ino_t proc_inode(const char *format, ...);

/* Finds "@name" at the start of a line, and the number after it. */
bool proc_field(const char *text, const char *name, int base, unsigned long long *ret);

/* Reads a line of an epoll's fdinfo. False unless it is an entry for that file. */
struct epoll_event;
bool proc_epoll_entry(const char *line, dev_t device, ino_t inode, int *number,
		      struct epoll_event *event);

/* Which file a descriptor leads to. Inode numbers are unique only within a mount. */
bool proc_fd_identify(pid_t pid, int fd, unsigned long long *mount, unsigned long long *inode);
/* The mount that all sockets are on, or 0. */
unsigned long long proc_socket_mount(void);

/* One number from /proc/PID/status. */
bool proc_status(pid_t pid, const char *name, int base, unsigned long long *ret);

/* These stop at the first result that is not 0, and return it. */
typedef int (*proc_number_fn)(void *userdata, int number);
int proc_for_each_process(proc_number_fn fn, void *userdata);
int proc_for_each_fd(pid_t tid, proc_number_fn fn, void *userdata);
