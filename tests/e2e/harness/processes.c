/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Children, threads and signals. */
#include "internal.h"

int pidfd_of(pid_t pid)
{
	return ok(syscall(SYS_pidfd_open, pid, 0));
}

int exit_code_of(pid_t child)
{
	int status;

	ok(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

pid_t spawn(void (*fn)(int fd), int fd)
{
	pid_t child = ok(fork());

	if (child == 0) {
		fn(fd);
		_exit(0);
	}
	return child;
}

void join(pid_t child)
{
	assert_int_equal(exit_code_of(child), 0);
}

pthread_t start_thread(void *(*fn)(void *argument), void *argument)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, fn, argument), 0);
	return thread;
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

bool is_in_syscall(pid_t tid, long number)
{
	char text[64] = "", *end;
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/syscall", tid);
	fd = ok(open(text, O_RDONLY));
	ok(read(fd, text, sizeof(text) - 1));
	close(fd);
	return strtol(text, &end, 10) == number && end != text;
}

static void on_signal(int number)
{
}

void catch_signal(int number, int flags)
{
	ok(sigaction(number, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = flags },
		     NULL));
}
