/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "netns.h"

#include <poll.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "base/proc.h"
#include "base/socket.h"

/* An engine makes the network first.  A kubelet then allows four minutes for pulling the pause image. */
#define FIRST_PROCESS_PATIENCE (300 * SEC)

struct netns_users {
	struct stored *entry;
	ino_t inode;
	int pidfd;
	struct watch watch;
	struct timer timer;
	bool due;
};

/* Returns 1 if @pid is in the namespace, and is now watched. */
static int watch_if_inside(void *userdata, int pid)
{
	struct netns_users *users = userdata;

	if (proc_inode("%d/ns/net", pid) != users->inode)
		return 0;
	users->pidfd = sys_pidfd_open(pid, 0);
	if (users->pidfd < 0)
		return is_shortage(users->pidfd) ? users->pidfd : 0;
	return loop_add(users->entry->store->loop, users->pidfd, EPOLLIN, &users->watch) ?: 1;
}

static bool is_deserted(struct netns_users *users)
{
	struct store *store = users->entry->store;
	int r;

	users->due = false;
	timer_stop(&users->timer);
	loop_drop(store->loop, &users->pidfd);
	if (store_find_listener(store, users->entry->saved.owner, NULL))
		return false;
	r = proc_for_each_process(watch_if_inside, users);
	if (r < 0)
		timer_start(store->loop, &users->timer, SEC);
	return r == 0;
}

static void on_timer(struct timer *timer)
{
	struct netns_users *users = container_of(timer, struct netns_users, timer);

	if (is_deserted(users))
		store_drop(users->entry);
}

static void on_exit_of_process(struct watch *watch, uint32_t events)
{
	on_timer(&container_of(watch, struct netns_users, watch)->timer);
}

void netns_users_recheck(struct netns_users *users)
{
	users->due = true;
	timer_start(users->entry->store->loop, &users->timer, 0);
}

bool netns_users_have_gone(struct netns_users *users)
{
	bool exited = socket_poll(users->pidfd, POLLIN);

	return (users->due || exited) && is_deserted(users);
}

int netns_users_new(struct stored *netns, struct netns_users **ret)
{
	struct netns_users *users = malloc(sizeof(*users));
	struct stat status = { 0 };

	if (!users)
		return -ENOMEM;
	fstat(netns->fd, &status);
	*users = (struct netns_users){
		netns, status.st_ino, -1, { on_exit_of_process }, { on_timer }
	};
	if (!netns->saved.pid)
		timer_start(netns->store->loop, &users->timer, FIRST_PROCESS_PATIENCE);
	else if (watch_if_inside(users, netns->saved.pid) != 1)
		netns_users_recheck(users);
	*ret = users;
	return 0;
}

void netns_users_free(struct netns_users *users)
{
	if (!users)
		return;
	timer_stop(&users->timer);
	loop_drop(users->entry->store->loop, &users->pidfd);
	free(users);
}
