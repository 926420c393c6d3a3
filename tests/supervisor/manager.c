/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * manager SOCKET PORT COMMAND...: the part of a service manager that the supervisor talks to.
 *
 * It passes a Unix socket and a TCP port as socket activation does, prints each notification, keeps
 * a descriptor store, and starts COMMAND again, as the lab's user, whenever that has ended.
 */

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "unixsock.h"

#define STORE_MAX 64
#define NOTIFY_NAME "b4ns-test-manager"

static struct {
	int fd;
	char name[256];
} store[STORE_MAX];
static int n_stored;

static void keep(int fd, const char *name)
{
	if (fd < 0 || n_stored == STORE_MAX || strlen(name) > 255 || strchr(name, ':'))
		errx(EXIT_FAILURE, "cannot store '%s'", name);
	store[n_stored].fd = fcntl(fd, F_DUPFD_CLOEXEC, 3 + STORE_MAX);
	snprintf(store[n_stored++].name, sizeof(store[0].name), "%s", name);
	close(fd);
}

static void take_notification(int sock)
{
	char text[1024] = "";
	const char *name;
	int fd = -1;

	unix_receive_fd(sock, text, sizeof(text) - 1, &fd);
	name = strstr(text, "FDNAME=");
	if (name && strstr(text, "FDSTORE=1"))
		keep(fd, name + strlen("FDNAME="));
	else
		fd_drop(&fd);
	for (int i = 0; name && strstr(text, "FDSTOREREMOVE=1") && i < n_stored; i++) {
		if (!strcmp(store[i].name, name + strlen("FDNAME="))) {
			/* As a busy manager would. */
			usleep(20000);
			close(store[i].fd);
			store[i] = store[--n_stored];
		}
	}
	dprintf(STDOUT_FILENO, "%s\nstored %d\n", text, n_stored);
}

static pid_t start(char **command)
{
	char names[STORE_MAX * 256 + 16] = "LISTEN_FDNAMES=";
	char count[32];
	char self[32];
	char *argv[64] = { "as-user", ("NOTIFY_SOCKET=@" NOTIFY_NAME), names, count, self };
	pid_t pid = fork();

	if (pid)
		return pid;
	/* Last in, first out: the order is not promised. */
	for (int i = 0; i < n_stored; i++) {
		dup2(store[n_stored - 1 - i].fd, 3 + i);
		snprintf(names + strlen(names), 257, "%s%s", i ? ":" : "",
			 store[n_stored - 1 - i].name);
	}
	snprintf(count, sizeof(count), "LISTEN_FDS=%d", n_stored);
	snprintf(self, sizeof(self), "LISTEN_PID=%d", getpid());
	for (size_t i = 5; *command && i < ARRAY_SIZE(argv) - 1; i++)
		argv[i] = *command++;
	execvp(argv[0], argv);
	err(EXIT_FAILURE, "%s", argv[0]);
}

static volatile sig_atomic_t stopping;

static void on_term(int number)
{
	stopping = 1;
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = { AF_UNIX, "\0" NOTIFY_NAME };
	struct sockaddr_in6 port = { .sin6_family = AF_INET6 };
	int notify = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int tcp = socket(AF_INET6, SOCK_STREAM, 0);
	pid_t pid;

	if (argc < 4)
		errx(2, "usage: manager SOCKET PORT COMMAND...");
	port.sin6_port = htons((uint16_t)strtol(argv[2], NULL, 10));
	setsockopt(tcp, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(notify, (struct sockaddr *)&address, sizeof(sa_family_t) + sizeof(NOTIFY_NAME)) ||
	    bind(tcp, (struct sockaddr *)&port, sizeof(port)) || listen(tcp, SOMAXCONN))
		err(EXIT_FAILURE, "bind");
	keep(unix_listen(argv[1], NULL), "hand-over");
	chmod(argv[1], 0666);
	keep(tcp, "port");
	signal(SIGTERM, on_term);

	pid = start(argv + 3);
	while (!stopping) {
		if (poll(&(struct pollfd){ notify, POLLIN }, 1, 20) == 1)
			take_notification(notify);
		else if (waitpid(pid, NULL, WNOHANG) == pid)
			pid = start(argv + 3);
	}
	close(notify);
	kill(pid, SIGTERM);
	waitpid(pid, NULL, 0);
	unlink(argv[1]);
	return EXIT_SUCCESS;
}
