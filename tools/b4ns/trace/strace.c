/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "strace.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "process.h"

/* Room for a poll(2) on 10,000 sockets.  A longer line is dropped. */
#define LINE_SIZE (1 << 20)

struct input {
	int fd;
	char *buffer;
	size_t length;
};

static int spawn(char **argv, bool stdout_to_stderr, const sigset_t *mask, pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int r;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	r = stdout_to_stderr ? posix_spawn_file_actions_adddup2(&actions, 2, 1) : 0;
	r = r ?: posix_spawnp(ret, argv[0], &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return -r;
}

static int start_strace(char **command, int output, bool stdout_to_stderr, const sigset_t *mask,
			pid_t *ret)
{
	scoped_string calls = traced_calls();
	char path[64], **argv;
	/* With a string limit of 0, no payload reaches the report. */
	char *options[] = {
		"strace",	 "-f",	    "-q",  "-y", "-v", "-s0", "--pidns-translation",
		"--signal=none", "--trace", calls, "-o", path, "--"
	};
	size_t count = 0;
	int r;

	/* strace opens the pipe by name, so that the command does not inherit it. */
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), output);
	while (command[count])
		count++;
	argv = calloc(ARRAY_SIZE(options) + count + 1, sizeof(*argv));
	if (!argv || !calls) {
		free(argv);
		return -ENOMEM;
	}
	memcpy(mempcpy(argv, options, sizeof(options)), command, count * sizeof(*argv));
	r = spawn(argv, stdout_to_stderr, mask, ret);
	free(argv);
	return r;
}

/* Returns false if there is nothing to read now. */
static bool read_lines(struct input *input, struct reader *reader)
{
	ssize_t n = read(input->fd, input->buffer + input->length, LINE_SIZE - input->length);
	char *line = input->buffer, *end, *newline;

	if (n <= 0)
		return false;
	end = line + input->length + n;
	for (; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
		*newline = '\0';
		reader_take(reader, line);
	}
	input->length = (end - line) % LINE_SIZE;
	memmove(input->buffer, line, input->length);
	return true;
}

/* strace itself ignores these signals, and the terminal sends its own to the command too. */
static int serve(pid_t strace, int signals, struct input *input, struct reader *reader)
{
	struct pollfd fds[] = { { input->fd, POLLIN }, { signals, POLLIN } };
	struct signalfd_siginfo info;
	int status = 0, waiting = 0;

	for (;;) {
		poll(fds, ARRAY_SIZE(fds), -1);
		read_lines(input, reader);
		if (fds[1].revents && read(signals, &info, sizeof(info)) == sizeof(info)) {
			if (info.ssi_signo == SIGCHLD && waitpid(strace, &status, WNOHANG) != 0)
				break;
			if (info.ssi_signo != SIGCHLD && info.ssi_code != SI_KERNEL)
				waiting = (int)info.ssi_signo;
		}
		if (waiting && reader_signal(reader, waiting))
			waiting = 0;
	}
	while (read_lines(input, reader))
		;
	return exit_status_of(status);
}

int strace_run(char **command, bool stdout_to_stderr, struct reader *reader, struct b4ns_error *err)
{
	static const int handled[] = { SIGCHLD, SIGHUP,	 SIGINT,  SIGQUIT,
				       SIGTERM, SIGUSR1, SIGUSR2, 0 };
	scoped_string buffer = malloc(LINE_SIZE);
	scoped_fd signals = -1;
	scoped_fd from = -1;
	scoped_fd to = -1;
	sigset_t old;
	int ends[2], r;
	pid_t strace = 0;

	signal(SIGCHLD, SIG_DFL);
	signals = watch_signals(handled, &old);
	if (!buffer || signals < 0 || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return fail(err, -errno, "cannot start: %s", strerror(errno));
	from = ends[0];
	to = ends[1];
	r = start_strace(command, to, stdout_to_stderr, &old, &strace);
	if (r < 0)
		return fail(err, r, "cannot run strace: %s%s", strerror(-r),
			    r == -ENOENT ? "; install the package strace" : "");
	return serve(strace, signals, &(struct input){ from, buffer }, reader);
}
