/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "child.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <syslog.h>

#include "files.h"

#define READY_TIMEOUT_MS 30000

pid_t child_spawn(const char *const *argv, const int fds[CHILD_FDS], bool detached)
{
	pid_t pid = fork();
	int moved[CHILD_FDS];

	if (pid != 0)
		return pid;
	if (detached)
		setsid();
	else
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!arrange_descriptors(memcpy(moved, fds, sizeof(moved)), CHILD_FDS))
		_exit(126);
	/* Some versions of pasta do not start with this ignored. */
	signal(SIGPIPE, SIG_DFL);
	execvp(argv[0], (char **)argv);
	dprintf(STDERR_FILENO, "%s\n", strerror(errno));
	_exit(127);
}

void child_stop(pid_t pid)
{
	kill(pid, SIGKILL);
	child_wait(pid);
}

void child_detach(const int *kept, size_t count)
{
	setsid();
	closelog();
	signal(SIGPIPE, SIG_IGN);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		point_to_null(fd);
	close_all_but(kept, count);
}

int child_for_each(pid_t pid, proc_number_fn fn, void *userdata)
{
	scoped_string pattern = text_printf("/proc/%d/task/*/children", pid);
	glob_t threads;
	int r = 0;

	if (glob(pattern, GLOB_NOSORT, NULL, &threads) != 0)
		return -ENOENT;
	for (size_t i = 0; r == 0 && i < threads.gl_pathc; i++) {
		scoped_string list = NULL;
		const char *at = file_read(threads.gl_pathv[i], &list, NULL) == 0 ? list : "";

		for (size_t length; r == 0 && (length = next_word(&at, " ")); at += length)
			r = fn(userdata, atoi(at));
	}
	globfree(&threads);
	return r;
}

/* Joins the lines in the pipe or file @fd, but for those that are printed on every start. */
static void read_last_words(int fd, char *ret, size_t size)
{
	static const char *const chatter[] = { "WARNING: ", "Failed to send ", "sent tapfd" };
	char text[8192], *rest = text;
	ssize_t length;

	lseek(fd, 0, SEEK_SET);
	length = read(fd, text, sizeof(text) - 1);
	text[length < 0 ? 0 : length] = ret[0] = '\0';
	for (char *line; (line = strtok_r(rest, "\n", &rest));) {
		size_t used = strlen(ret), i = 0;

		while (i < ARRAY_SIZE(chatter) &&
		       strncmp(line, chatter[i], strlen(chatter[i])) != 0)
			i++;
		if (i == ARRAY_SIZE(chatter))
			snprintf(ret + used, size - used, "%s%s", used ? "; " : "", line);
	}
}

int child_failure(const char *name, int fd, struct b4ns_error *err)
{
	char words[sizeof(err->message)];

	read_last_words(fd, words, sizeof(words));
	if (!strncmp(words, name, strlen(name)))
		return fail(err, -ECHILD, "%s", words);
	return fail(err, -ECHILD, "%s did not start: %s", name,
		    *words ? words : "it gave no reason");
}

pid_t child_start(const struct child *child, struct b4ns_error *err)
{
	int ready[2], errors[2], fds[CHILD_FDS] = { -1, -1, -1, -1, -1 };
	const char *name = basename(child->argv[0]);
	struct pollfd wait;
	bool started;
	pid_t pid;

	/* Nobody reads its messages once it is ready, and that must not block it. */
	if (pipe2(ready, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC | O_NONBLOCK) < 0)
		return fail(err, -errno, "cannot start %s: %s", name, strerror(errno));
	fds[STDERR_FILENO] = errors[1];
	fds[child->ready_fd] = ready[1];
	pid = child_spawn(child->argv, fds, false);
	if (pid < 0)
		return fail(err, -errno, "cannot start %s: %s", name, strerror(errno));
	close(ready[1]);
	close(errors[1]);

	/* The reading ends stay open for good, to spare it SIGPIPE. */
	wait = (struct pollfd){ .fd = ready[0], .events = POLLIN };
	started = TEMP_FAILURE_RETRY(poll(&wait, 1, READY_TIMEOUT_MS)) > 0 && wait.revents & POLLIN;
	if (started)
		return pid;
	child_stop(pid);
	return child_failure(name, errors[0], err);
}

char *child_output(const char *const *argv, struct b4ns_error *err)
{
	scoped_fd output = memfd_create("output", MFD_CLOEXEC);
	scoped_fd errors = memfd_create("errors", MFD_CLOEXEC);
	int status = child_wait(
		child_spawn(argv, (int[CHILD_FDS]){ -1, output, errors, -1, -1 }, false));
	char text[65536];

	if (err)
		read_last_words(errors, err->message, sizeof(err->message));
	return status == 0 && proc_reread(output, text, sizeof(text)) >= 0 ? text_printf("%s", text)
									   : NULL;
}

char *parents_command_line(void)
{
	char line[65536];
	int length = proc_read(line, sizeof(line), "%d/cmdline", getppid());

	for (int i = 0; i < length; i++)
		line[i] = line[i] ?: ' ';
	return text_printf("%s", line);
}
