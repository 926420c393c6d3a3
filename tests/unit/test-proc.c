/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finding sockets in /proc, where files of other file systems can have the same inode numbers. */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/proc.h"
#include "caller/holders.h"
#include "unit.h"

static void epoll_entry_is_found_by_device_and_inode(void **state)
{
	int epoll = epoll_create1(0), fd = socket(AF_INET, SOCK_STREAM, 0), number;
	struct epoll_event event = { EPOLLIN | EPOLLET, { .u64 = UINT64_MAX - 1 } }, seen;
	struct stat info;
	const char *line;
	char text[512];

	assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), 0);
	assert_int_equal(fstat(fd, &info), 0);
	assert_true(proc_read(text, sizeof(text), "self/fdinfo/%d", epoll) > 0);
	line = strstr(text, "tfd:");
	assert_true(proc_epoll_entry(line, info.st_dev, info.st_ino, &number, &seen));
	assert_int_equal(number, fd);
	assert_int_equal(seen.events, event.events | EPOLLERR | EPOLLHUP);
	assert_int_equal(seen.data.u64, event.data.u64);
	assert_false(proc_epoll_entry(line, info.st_dev, info.st_ino + 1, &number, &seen));
	assert_false(proc_epoll_entry(line, makedev(8, 1), info.st_ino, &number, &seen));
}

static void only_a_socket_is_found_by_its_inode(void **state)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0), folder = open("/", O_RDONLY);
	struct stat info;

	assert_int_equal(fstat(fd, &info), 0);
	assert_int_equal(holder_find_number(gettid(), info.st_ino), fd);
	assert_int_equal(fstat(folder, &info), 0);
	assert_int_equal(holder_find_number(gettid(), info.st_ino), -ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(epoll_entry_is_found_by_device_and_inode),
		cmocka_unit_test(only_a_socket_is_found_by_its_inode),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
