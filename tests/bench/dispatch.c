/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * dispatch SPEC COMMAND...: serves COMMAND, in a new network namespace, from an epoll loop
 * through b4ns_container_dispatch().  It prints the process id, for slirp4netns.  Run it under
 * "unshare --map-root-user".
 */

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "filtered.h"

int main(int argc, char **argv)
{
	struct epoll_event event = { EPOLLIN };
	struct b4ns_error error = { "cannot serve the container" };
	struct b4ns_container *container;
	int epoll = epoll_create1(EPOLL_CLOEXEC), listener;
	struct b4ns_ctx *ctx;
	pid_t child;

	if (argc < 3)
		errx(2, "usage: dispatch SPEC COMMAND...");
	listener = start_filtered(argv + 2, B4NS_FILTER_KILLABLE, &child);
	if (b4ns_ctx_new(&ctx, &error) < 0 || b4ns_container_new(ctx, "bench", 0, &container) < 0 ||
	    b4ns_publish_add(ctx, container, argv[1], &error) < 0 ||
	    b4ns_container_add_listener(container, listener, child, B4NS_FILTER_KILLABLE) < 0 ||
	    epoll_ctl(epoll, EPOLL_CTL_ADD, b4ns_container_get_fd(container), &event) < 0)
		errx(1, "%s", error.message);
	printf("%d\n", child);
	fflush(stdout);

	/* A listener hangs up only once its processes have been reaped. */
	signal(SIGCHLD, SIG_IGN);
	while (b4ns_container_dispatch(container) == 0)
		epoll_wait(epoll, &event, 1, -1);
	b4ns_container_free(container);
	b4ns_ctx_free(ctx);
	return 0;
}
