/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "escort.h"

#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <syslog.h>

#include "base/kernel.h"
#include "base/proc.h"
#include "child.h"
#include "files.h"
#include "unixsock.h"
#include "wrap.h"

static unsigned int filter_flags(const struct escort *escort)
{
	return (unsigned int)json_member_number(escort->record, "filter");
}

/* Sends the errno of b4ns_filter_install(), or 0 and the listener. */
static _Noreturn void filter_and_become(const struct escort *escort, int sock)
{
	int listener = b4ns_filter_install(filter_flags(escort));
	int code = MIN(listener, 0);

	unix_send_fd(sock, &code, sizeof(code), listener);
	fd_drop(&listener);
	become(escort->argv);
}

static int receive_listener(int sock)
{
	int listener = -1, code = -EPIPE;

	unix_receive_fd(sock, &code, sizeof(code), &listener);
	return listener >= 0 ? listener : code ?: -EMFILE;
}

/*
 * Waits for a trapped call, and leaves it waiting.  False once @end, a pidfd or -1, is readable, or
 * nobody is under the filter.
 */
static bool await_call(int listener, int end)
{
	struct pollfd fds[] = { { listener, POLLIN }, { end, POLLIN } };

	return TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1)) > 0 && !fds[1].revents &&
	       fds[0].revents & POLLIN;
}

static void pass_calls(int listener, int end)
{
	while (await_call(listener, end))
		b4ns_listener_pass(listener);
}

/* A filter cannot be taken off, and without a listener its calls fail. */
static void pass_calls_for_good(int listener)
{
	if (fork() != 0)
		return;
	child_detach(&listener, 1);
	pass_calls(listener, -1);
	_exit(EXIT_SUCCESS);
}

static int hand_over(const struct escort *escort, int listener, int netns, struct b4ns_error *err)
{
	struct client_container container = record_describe(escort->record, netns);
	int r;

	container.is_exec = escort->is_exec;
	r = supervisor_hand_over(&escort->supervisor, &container, listener, filter_flags(escort),
				 err);
	if (r < 0)
		pass_calls_for_good(listener);
	return r;
}

/* The runtime takes sockets from socket activation only if they are addressed to it. */
static void inherit_activation(pid_t parent)
{
	scoped_string from = text_printf("%d", parent);
	scoped_string to = text_printf("%d", getpid());

	if (!strcmp(getenv("LISTEN_PID") ?: "", from))
		setenv("LISTEN_PID", to, 1);
}

int escort_create(const struct escort *escort, int *served, struct b4ns_error *err)
{
	scoped_fd listener = -1, runtime = -1, netns = -1;
	int pair[2], status;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 || (pid = fork()) < 0) {
		*served = error_from_code(err, -errno);
		return EXIT_FAILURE;
	}
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		inherit_activation(getppid());
		filter_and_become(escort, pair[1]);
	}
	close(pair[1]);
	listener = receive_listener(pair[0]);
	close(pair[0]);
	runtime = sys_pidfd_open(pid, 0);
	if (listener >= 0)
		pass_calls(listener, runtime);
	status = child_wait(pid);

	*served = 0;
	if (listener < 0) {
		*served = fail(err, listener, "cannot load the filter: %s",
			       listener == -EBUSY ? "the engine is under a seccomp listener already"
						  : strerror(-listener));
	} else if (status == EXIT_SUCCESS) {
		netns = record_open_netns(escort->record);
		*served = hand_over(escort, listener, netns, err);
	}
	return status;
}

static int is_container(void *userdata, int pid)
{
	ino_t namespace = proc_inode("%d/ns/pid", pid);

	return namespace && namespace != proc_inode("self/ns/pid") ? pid : 0;
}

/*
 * "run" writes its pid file only when the program is under way, so the sign here is a child of the
 * runtime in another pid namespace.  It is looked for before each call is let through.
 */
static pid_t await_container(int listener, pid_t runtime)
{
	pid_t pid = 0;

	while (await_call(listener, -1) && (pid = child_for_each(runtime, is_container, NULL)) <= 0)
		b4ns_listener_pass(listener);
	return MAX(pid, 0);
}

static void escort_from_aside(const struct escort *escort, pid_t runtime, int sock)
{
	scoped_fd listener = -1, netns = -1;
	struct b4ns_error err;

	child_detach(&sock, 1);
	listener = receive_listener(sock);
	if (listener < 0)
		return;
	if (!escort->is_exec)
		member_set_number(escort->record, "pid", await_container(listener, runtime));
	netns = record_open_netns(escort->record);
	if (netns < 0)
		pass_calls(listener, -1);
	else if (hand_over(escort, listener, netns, &err) < 0)
		syslog(LOG_WARNING, "a process of %s is not accelerated: %s",
		       record_title(escort->record), err.message);
}

void escort_become(const struct escort *escort)
{
	pid_t runtime = getpid(), pid;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 || (pid = fork()) < 0)
		become(escort->argv);
	/* The runtime expects no child that it did not make. */
	if (pid == 0) {
		pid = fork();
		if (pid == 0)
			escort_from_aside(escort, runtime, pair[0]);
		_exit(pid < 0);
	}
	if (child_wait(pid) != EXIT_SUCCESS)
		become(escort->argv);
	filter_and_become(escort, pair[1]);
}
