/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define PATH_SIZE 96

PRINTF(2, 0)
static const char *make_path(char path[PATH_SIZE], const char *format, va_list arguments)
{
	char *end = stpcpy(path, "/proc/");

	vsnprintf(end, path + PATH_SIZE - end, format, arguments);
	return path;
}

int proc_open(const char *format, ...)
{
	char path[PATH_SIZE];
	va_list arguments;

	va_start(arguments, format);
	make_path(path, format, arguments);
	va_end(arguments);
	return checked(open(path, O_RDONLY | O_CLOEXEC));
}

int proc_reread(int fd, char *buffer, size_t size)
{
	int length = checked(pread(fd, buffer, size - 1, 0));

	buffer[MAX(length, 0)] = '\0';
	return length;
}

int proc_read(char *buffer, size_t size, const char *format, ...)
{
	char path[PATH_SIZE];
	va_list arguments;
	scoped_fd fd = -1;

	va_start(arguments, format);
	fd = checked(open(make_path(path, format, arguments), O_RDONLY | O_CLOEXEC));
	va_end(arguments);
	buffer[0] = '\0';
	return fd < 0 ? fd : proc_reread(fd, buffer, size);
}

ino_t proc_inode(const char *format, ...)
{
	char path[PATH_SIZE];
	va_list arguments;
	struct stat info;

	va_start(arguments, format);
	make_path(path, format, arguments);
	va_end(arguments);
	return stat(path, &info) == 0 ? info.st_ino : 0;
}

bool proc_field(const char *text, const char *name, int base, unsigned long long *ret)
{
	for (const char *at = text; (at = strstr(at, name)); at++) {
		if (at == text || at[-1] == '\n') {
			*ret = strtoull(at + strlen(name), NULL, base);
			return true;
		}
	}
	return false;
}

bool proc_epoll_entry(const char *line, dev_t device, ino_t inode, int *number,
		      struct epoll_event *event)
{
	const char *file = strstr(line, " ino:");
	unsigned long long data;
	unsigned int events;
	char *rest;

	/* The device is in the kernel's own encoding. */
	if (!file || strtoull(file + strlen(" ino:"), &rest, 16) != inode ||
	    strncmp(rest, " sdev:", strlen(" sdev:")) != 0 ||
	    strtoul(rest + strlen(" sdev:"), NULL, 16) != (major(device) << 20 | minor(device)) ||
	    sscanf(line, "tfd: %d events: %x data: %llx", number, &events, &data) != 3)
		return false;
	*event = (struct epoll_event){ events, { .u64 = data } };
	return true;
}

bool proc_status(pid_t pid, const char *name, int base, unsigned long long *ret)
{
	char text[4096];

	return proc_read(text, sizeof(text), "%d/status", pid) > 0 &&
	       proc_field(text, name, base, ret);
}

static int for_each_number(int opened, proc_number_fn fn, void *userdata)
{
	_Alignas(struct dirent64) char buffer[2048];
	scoped_fd folder = opened;
	int size;

	if (folder < 0)
		return folder;
	while ((size = checked(getdents64(folder, buffer, sizeof(buffer)))) > 0) {
		for (int at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(buffer + at);
			const char *name = buffer + at + offsetof(struct dirent64, d_name);
			int r = *name >= '0' && *name <= '9' ? fn(userdata, atoi(name)) : 0;

			if (r != 0)
				return r;
			at += entry->d_reclen;
		}
	}
	return size;
}

int proc_for_each_process(proc_number_fn fn, void *userdata)
{
	return for_each_number(proc_open("."), fn, userdata);
}

int proc_for_each_fd(pid_t tid, proc_number_fn fn, void *userdata)
{
	/* Unlike fd/, fdinfo/ is open to the owner of the task's user namespace. */
	return for_each_number(proc_open("%d/fdinfo", tid), fn, userdata);
}

bool proc_fd_identify(pid_t pid, int fd, unsigned long long *mount, unsigned long long *inode)
{
	char text[128];

	return proc_read(text, sizeof(text), "%d/fdinfo/%d", pid, fd) > 0 &&
	       proc_field(text, "mnt_id:", 10, mount) && proc_field(text, "ino:", 10, inode);
}

unsigned long long proc_socket_mount(void)
{
	scoped_fd sample = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	unsigned long long mount, inode;

	return proc_fd_identify(gettid(), sample, &mount, &inode) ? mount : 0;
}
