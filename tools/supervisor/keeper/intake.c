/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "intake.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "arrival.h"
#include "log.h"
#include "queue.h"

/* Whether /proc/PID/status has the line "@key:", a tab, @value and @rest. */
static bool status_has(pid_t pid, const char *key, long value, const char *rest)
{
	char text[16384] = "";
	char wanted[64];
	scoped_fd status = -1;

	snprintf(wanted, sizeof(wanted), "/proc/%d/status", pid);
	status = open(wanted, O_RDONLY | O_CLOEXEC);
	snprintf(wanted, sizeof(wanted), "\n%s:\t%ld%s\n", key, value, rest);
	return read(status, text, sizeof(text) - 1) > 0 && strstr(text, wanted);
}

/*
 * The process ids in a message are those of the sender's namespace. crun may have exited by now;
 * the id then counts if it names a filtered process that is the first of its own namespace.
 */
static bool is_our_pid(pid_t pid, pid_t sender)
{
	if (status_has(sender, "NSpid", sender, ""))
		return true;
	return sender > 0 && kill(sender, 0) < 0 && errno == ESRCH &&
	       status_has(pid, "NSpid", pid, "\t1") &&
	       status_has(pid, "Seccomp", SECCOMP_MODE_FILTER, "");
}

static bool is_same_container(const struct saved_fd *known, const struct arrival *arrival)
{
	pid_t pid = arrival->container.pid;

	/* Two runtimes with different roots may each have a container by one name. */
	if (!arrival->is_exec && pid && known->pid && pid != known->pid)
		return false;
	return known->detail == arrival->container.detail;
}

static struct stored *find_container(struct store *store, const struct arrival *arrival)
{
	struct stored *entry;

	/* The newest comes first.  One that has ended must let go of its ports before it restarts. */
	TAILQ_FOREACH(entry, &store->entries, link) {
		if (entry->saved.kind != SAVED_CONTAINER)
			break;
		if (is_same_container(&entry->saved, arrival))
			return store_is_alive(entry) ? entry : NULL;
	}
	return NULL;
}

static int add_listener(struct stored *container, const struct arrival *arrival, int *fd)
{
	struct saved_fd saved = {
		.kind = SAVED_LISTENER,
		.key = random_key(),
		.owner = container->saved.owner,
		.detail = arrival->flags,
		.pid = arrival->container.pid,
	};
	struct stored *listener = store_add(container->store, &saved, fd);

	if (listener) {
		queue_add(listener);
		return 0;
	}
	if (!container->holds)
		store_drop(container);
	return -ENOMEM;
}

static int on_handover(struct json_socket *server, struct json_message *incoming,
		       struct b4ns_error *err)
{
	struct intake *intake = container_of(server, struct intake, server);
	struct arrival arrival;
	const char *name = arrival.container.text;
	struct stored *container;
	/* Whoever starts a supervisor for one container turns its annotations into options. */
	scoped_fd description = arrival_read(incoming, !intake->one_container, &arrival, err);

	if (description < 0)
		return description;
	if (incoming->fd < 0)
		return fail(err, -EBADF, "the message for %s came with no descriptor", name);
	if (b4ns_listener_check(incoming->fd) < 0)
		return fail(err, -EBADF, "the descriptor for %s is no seccomp listener", name);
	if (!is_our_pid(arrival.container.pid, incoming->sender))
		arrival.container.pid = 0;

	container = intake->owner == OWNER_SUPERVISOR ? find_container(intake->store, &arrival)
						      : store_find(intake->store, intake->owner);
	if (!container) {
		if (intake->one_container && intake->store->had_container)
			return fail(err, -EBUSY, "refused %s: this supervisor serves one container",
				    name);
		container = store_add(intake->store, &arrival.container, &description);
		if (!container)
			return -ENOMEM;
		queue_add(container);
	}
	return add_listener(container, &arrival, &incoming->fd);
}

void intake_open(struct intake *intake, int fd)
{
	intake->server.name = "hand-over";
	intake->server.deliver = on_handover;
	json_socket_open(&intake->server, intake->store->loop, fd);
}

void intake_refuse(struct stored *listener)
{
	struct stored *container = store_find(listener->store, listener->saved.owner);
	pid_t pid = listener->saved.pid;

	/* The protocol has no reply, so this is the one way to keep the container from running. */
	if (!store_is_alive(container))
		return;
	if (pid > 1 && pid != getpid() && status_has(pid, "Seccomp", SECCOMP_MODE_FILTER, ""))
		kill(pid, SIGKILL);
	store_drop(container);
}
