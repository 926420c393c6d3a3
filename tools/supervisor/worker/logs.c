/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "logs.h"

#include <stdio.h>

static int usual_priority(const struct served *served)
{
	return served->worker->options->debug ? LOG_DEBUG : LOG_INFO;
}

static void on_message(void *userdata, int priority, const char *message)
{
	const struct served *served = userdata;

	if (served->log >= 0 && priority <= usual_priority(served))
		dprintf(served->log, "%s %s\n", log_time().text, message);
	/* A reader that falls behind loses lines, and does not slow the container. */
	if (served->follower >= 0)
		send(served->follower, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void logs_attach(struct served *served)
{
	if (served->container && (served->log >= 0 || served->follower >= 0))
		b4ns_container_set_log(served->container,
				       served->follower >= 0 ? LOG_DEBUG : usual_priority(served),
				       on_message, served);
}

static void replace(struct served *served, int *sink, int fd)
{
	if (served->container)
		b4ns_container_set_log(served->container, 0, NULL, NULL);
	loop_drop(&served->worker->loop, sink);
	*sink = fd;
	logs_attach(served);
}

void logs_copy(struct served *served, int fd)
{
	replace(served, &served->log, fd);
}

static void on_follower_gone(struct watch *watch, uint32_t events)
{
	struct served *served = container_of(watch, struct served, follower_gone);

	replace(served, &served->follower, -1);
}

void logs_follow(struct served *served, int sock)
{
	served->follower_gone.ready = on_follower_gone;
	if (loop_add(&served->worker->loop, sock, 0, &served->follower_gone) < 0)
		fd_drop(&sock);
	replace(served, &served->follower, sock);
}

void logs_close(struct served *served)
{
	fd_drop(&served->log);
	loop_drop(&served->worker->loop, &served->follower);
}
