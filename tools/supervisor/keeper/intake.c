/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "intake.h"

#include <linux/nsfs.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/proc.h"
#include "base/socket.h"
#include "join.h"
#include "queue.h"
#include "unixsock.h"

/* Whether /proc/PID/status has the line "@key:", a tab, @value and @rest. */
static bool status_has(pid_t pid, const char *key, long value, const char *rest)
{
	char text[16384];
	char wanted[64];

	snprintf(wanted, sizeof(wanted), "\n%s:\t%ld%s\n", key, value, rest);
	return proc_read(text, sizeof(text), "%d/status", pid) > 0 && strstr(text, wanted);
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

/* 0 if it is not known, or is the host's.  The kernel numbers namespaces in 32 bits. */
static uint32_t netns_inode(int netns, pid_t pid)
{
	struct stat status = { 0 };

	if (netns < 0)
		status.st_ino = proc_inode("%d/ns/net", pid);
	else if (ioctl(netns, NS_GET_NSTYPE) == CLONE_NEWNET)
		fstat(netns, &status);
	return status.st_ino == proc_inode("self/ns/net") ? 0 : status.st_ino;
}

/* Stores a copy of @fd, for the worker too. */
static struct stored *add(struct store *store, const struct saved_fd *saved, int fd)
{
	scoped_fd copy = fd_copy(fd);
	struct stored *entry = copy < 0 ? NULL : store_add(store, saved, &copy);

	if (entry)
		queue_add(entry);
	return entry;
}

/* Finds or makes the container for the namespace @inode.  Fills in the owner and detail of @saved. */
static struct stored *container_for(struct store *store, const struct arrival *arrival,
				    int description, uint32_t inode, struct saved_fd *saved)
{
	struct stored *sibling = join_by_netns(store, arrival, inode);

	saved->owner = sibling ? sibling->saved.owner : arrival->container.owner;
	saved->detail = sibling ? sibling->saved.detail : network_detail(inode, arrival->settings);
	return sibling ? store_find(store, saved->owner)
		       : add(store, &arrival->container, description);
}

/* Undoes what a message has begun, so that it can be delivered again. */
static int back_out(struct stored *container, struct stored *member)
{
	if (container && !container->holds)
		store_drop(container);
	else if (member)
		store_drop(member);
	return -ENOMEM;
}

/* These two leave the container in *@owner. */
static int take_listener(struct intake *intake, const struct arrival *arrival, int description,
			 const int fds[2], uint64_t *owner, struct b4ns_error *err)
{
	struct store *store = intake->store;
	struct saved_fd member = arrival->container;
	struct saved_fd listener = { .kind = SAVED_LISTENER,
				     .key = random_key(),
				     .pid = member.pid };
	struct stored *container, *added = NULL;
	scoped_fd reopened = -1;

	if (fds[0] < 0)
		return fail(err, -EBADF, "the message for %s came with no descriptor", member.text);
	if (b4ns_listener_check(fds[0]) < 0)
		return fail(err, -EBADF, "the descriptor for %s is no seccomp listener",
			    member.text);
	container = intake->owner == OWNER_SUPERVISOR ? join_by_id(store, arrival)
						      : store_find(store, intake->owner);
	if (!container && intake->owner != OWNER_SUPERVISOR)
		return fail(err, -ESHUTDOWN, "%s has been deleted", member.text);
	if (!container && intake->one_container && store->had_container)
		return fail(err, -EBUSY, "refused %s: this supervisor serves one container",
			    member.text);
	member.detail = 0;
	container = container
			    ?: container_for(
				       store, arrival, description,
				       arrival->stands_alone ? 0 : netns_inode(fds[1], member.pid),
				       &member);
	if (!container)
		return -ENOMEM;

	member.kind = SAVED_MEMBER;
	*owner = listener.owner = member.owner = container->saved.owner;
	member.key = member_key(member.owner, arrival->container.detail);
	/* An exec session does not show that the first process is served. */
	member.pid = arrival->is_exec ? 0 : member.pid;
	listener.detail = (uint64_t)member_tag(&member) << 32 | arrival->flags;
	/* systemd stores an open file only once, and the container may have this one. */
	reopened = proc_open("self/fd/%d", description);
	if (!store_find(store, member.key) && !(added = add(store, &member, reopened)))
		return back_out(container, NULL);
	return add(store, &listener, fds[0]) ? 0 : back_out(container, added);
}

static int take_netns(struct store *store, const struct arrival *arrival, int description,
		      int netns, uint64_t *owner, struct b4ns_error *err)
{
	struct saved_fd saved = { .kind = SAVED_NETNS, .pid = arrival->container.pid };
	uint32_t inode = netns_inode(netns, 0);
	struct stored *entry, *container;

	if (!inode)
		return fail(err, -EINVAL, "%s has no network namespace of its own",
			    arrival->container.text);
	entry = join_by_name(store, arrival);
	if (entry && entry->saved.detail >> 32 == inode) {
		*owner = entry->saved.owner;
		return 0;
	}
	/* An engine may restart a container in a new namespace before it deletes the old one. */
	if (entry)
		store_drop(entry);
	container = container_for(store, arrival, description, inode, &saved);
	saved.key = netns_key(saved.owner, arrival->container.detail);
	memcpy(saved.text, arrival->id, sizeof(saved.text));
	*owner = saved.owner;
	return container && add(store, &saved, netns) ? 0 : back_out(container, NULL);
}

static int on_message(struct json_socket *server, struct json_message *incoming,
		      struct b4ns_error *err)
{
	struct intake *intake = container_of(server, struct intake, server);
	struct store *store = intake->store;
	uint64_t owner = OWNER_SUPERVISOR;
	struct arrival arrival;
	scoped_fd description = arrival_read(incoming, intake->defaults, &arrival, err);
	int r = 0;

	if (description < 0)
		return description;
	if (arrival.kind != HANDOVER_LISTENER && !intake->defaults)
		return fail(err, -EBUSY, "this socket serves one container");
	/* Its sender has given up, and serves the listener or the ports in another way. */
	if (arrival.wants_answer && socket_poll(incoming->sock, 0))
		return fail(err, -EPIPE, "dropped a message whose sender no longer waits");
	if (!is_our_pid(arrival.container.pid, incoming->sender))
		arrival.container.pid = 0;
	store->n_messages++;
	/* One that has ended must let go of its ports before the next wants them. */
	if (intake->owner == OWNER_SUPERVISOR)
		store_reap(store);
	if (arrival.kind == HANDOVER_LISTENER)
		r = take_listener(intake, &arrival, description, incoming->fds, &owner, err);
	else if (arrival.kind == HANDOVER_NETNS)
		r = take_netns(store, &arrival, description, incoming->fds[0], &owner, err);
	if (r == 0 && arrival.wants_answer && unix_send_fd(incoming->sock, "\n", 1, -1) == 1)
		queue_add_client(store, owner, incoming->sock);
	return r;
}

void intake_open(struct intake *intake, int fd)
{
	intake->server.name = "hand-over";
	intake->server.deliver = on_message;
	intake->server.tells_errors = true;
	json_socket_open(&intake->server, intake->store->loop, fd);
}

void intake_refuse(struct stored *listener)
{
	pid_t pid = listener->saved.pid;

	/* A runtime waits for no reply, so this is the one way to keep the container from running. */
	if (!store_has_hung_up(listener) && pid > 1 && pid != getpid() &&
	    status_has(pid, "Seccomp", SECCOMP_MODE_FILTER, ""))
		kill(pid, SIGKILL);
	store_drop(listener);
}
