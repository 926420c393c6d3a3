/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "systemd.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/un.h>

#include "log.h"
#include "startup.h"
#include "unixsock.h"

#define FIRST_FD 3
#define PATIENCE_SECONDS 2

void systemd_take_fds(void (*take)(void *userdata, int fd, const char *name), void *userdata)
{
	/* The text outlives the variable, since it is among those that execve(2) passed. */
	const char *names = getenv("LISTEN_FDNAMES") ?: "";
	int end = FIRST_FD + (int)take_activated_sockets();

	for (int fd = FIRST_FD; fd < end && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0; fd++) {
		size_t length = strcspn(names, ":");
		char name[256];

		snprintf(name, sizeof(name), "%.*s", (int)length, names);
		names += length + (names[length] == ':');
		take(userdata, fd, name);
	}
}

int systemd_connect(void)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	scoped_fd sock = -1;

	if (!path || !*path || strlen(path) > sizeof(address.sun_path))
		return -1;
	memcpy(address.sun_path, path, strlen(path));
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	sock = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (sock < 0 || connect(sock, (struct sockaddr *)&address,
				offsetof(struct sockaddr_un, sun_path) + strlen(path)) < 0) {
		log_warning("cannot reach the service manager at %s: %s", path, strerror(errno));
		return -1;
	}
	setsockopt(sock, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	return fd_take(&sock);
}

bool systemd_notify(int sock, int fd, const char *format, ...)
{
	char text[512];
	va_list args;
	ssize_t n;

	if (sock < 0)
		return false;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	n = unix_send_fd(sock, text, strlen(text), fd);
	/* The manager makes its socket anew when it is upgraded. */
	if (n == -ECONNREFUSED || n == -ENOTCONN) {
		scoped_fd fresh = systemd_connect();

		if (fresh >= 0 && dup3(fresh, sock, O_CLOEXEC) == sock)
			n = unix_send_fd(sock, text, strlen(text), fd);
	}
	/* One that has stopped reading must not hold us up at every message. */
	if (n == -EAGAIN)
		fcntl(sock, F_SETFL, O_NONBLOCK);
	else if (n >= 0)
		fcntl(sock, F_SETFL, 0);
	return n >= 0;
}

bool systemd_store(int sock, int fd, const char *name)
{
	/* Without FDPOLL=0 it would drop a TCP socket that does not listen, which polls as hung up. */
	return systemd_notify(sock, fd, "FDSTORE=1\nFDPOLL=0\nFDNAME=%s", name);
}

void systemd_barrier(int sock)
{
	int ends[2];
	bool sent;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	sent = systemd_notify(sock, ends[1], "BARRIER=1");
	close(ends[1]);
	if (sent)
		poll(&(struct pollfd){ .fd = ends[0] }, 1, PATIENCE_SECONDS * 1000);
	close(ends[0]);
}
