/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "unixsock.h"

static void remember(struct owned_file *file, const char *path)
{
	struct stat status;

	if (file && lstat(path, &status) == 0 &&
	    (S_ISSOCK(status.st_mode) || S_ISREG(status.st_mode)))
		*file = (struct owned_file){ strdup(path), status.st_ino };
}

int owned_socket_create(struct owned_file *file, const char *path, struct b4ns_error *err)
{
	int fd = unix_listen(path, err);

	if (fd >= 0)
		remember(file, path);
	return fd;
}

int pid_file_create(struct owned_file *file, const char *path, pid_t pid, struct b4ns_error *err)
{
	scoped_fd fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_CLOEXEC, 0644);

	if (fd < 0 || dprintf(fd, "%d\n", pid) < 0)
		return fail(err, -errno, "cannot write %s: %s", path, strerror(errno));
	remember(file, path);
	return 0;
}

void owned_file_remove(struct owned_file *file)
{
	struct stat status;

	if (file->path && lstat(file->path, &status) == 0 && status.st_ino == file->inode)
		unlink(file->path);
	free(file->path);
	file->path = NULL;
}
