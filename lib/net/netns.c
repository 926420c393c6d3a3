/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/netns.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "net/netlink.h"

#define STACK_SIZE (16 * 1024)

#if defined(__SANITIZE_THREAD__)
#define THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define THREAD_SANITIZER
#endif
#endif

#ifdef THREAD_SANITIZER
/* ThreadSanitizer takes each clone() for a fork(). */
extern int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);
#define clone __clone
#endif

/* The child runs on a stack, and with a tid, that sanitizers know nothing of. */
#define IN_CHILD __attribute__((no_sanitize("address", "thread", "undefined")))

struct visit {
	int userns, netns;
	struct netns_order *orders;
	size_t count;
	int result;
};

static IN_CHILD void fill(struct netns_order *orders, size_t count)
{
	int folder = -1;

	for (struct netns_order *order = orders; order < orders + count; order++) {
		if (order->in_new_namespace && syscall(SYS_unshare, CLONE_NEWNET) < 0) {
			order->fd = -errno;
			break;
		}
		if (order->file && folder < 0)
			folder = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/net",
					 O_PATH | O_CLOEXEC);
		if (order->file)
			order->fd = syscall(SYS_openat, folder, order->file, O_RDONLY | O_CLOEXEC);
		else
			order->fd = syscall(SYS_socket, order->domain,
					    order->type | SOCK_CLOEXEC | SOCK_NONBLOCK,
					    order->protocol);
		if (order->fd < 0)
			order->fd = order->file && folder < 0 ? -EMFILE : -errno;
	}
	if (folder >= 0)
		syscall(SYS_close, folder);
}

static IN_CHILD int visit_namespace(void *argument)
{
	struct visit *visit = argument;

	/* EINVAL says that we are in that user namespace already. */
	if ((syscall(SYS_setns, visit->userns, CLONE_NEWUSER) < 0 && errno != EINVAL) ||
	    syscall(SYS_setns, visit->netns, CLONE_NEWNET) < 0) {
		visit->result = -errno;
		return 0;
	}
	fill(visit->orders, visit->count);
	visit->result = 0;
	return 0;
}

/*
 * Only a single-threaded process can join a user namespace, and it cannot return. So a child does,
 * which shares our memory and descriptors: nothing is copied, and it sends no SIGCHLD.
 */
int netns_open(int netns, struct netns_order *orders, size_t count)
{
	struct visit visit = { -1, netns, orders, count, -ECHILD };
	scoped_free char *stack = NULL;
	scoped_fd userns = -1;
	int pid;

	for (size_t i = 0; i < count; i++)
		orders[i].fd = -EBADF;
	if (netns < 0) {
		fill(orders, count);
		return 0;
	}
	visit.userns = userns = checked(ioctl(netns, NS_GET_USERNS));
	if (userns < 0)
		return userns;
	stack = malloc(STACK_SIZE);
	if (!stack)
		return -ENOMEM;
	pid = checked(clone(visit_namespace, stack + STACK_SIZE,
			    CLONE_VM | CLONE_FILES | CLONE_VFORK, &visit));
	if (pid < 0)
		return pid;
	waitpid(pid, NULL, __WCLONE);
	return visit.result;
}

int netns_open_one(int netns, struct netns_order order)
{
	return netns_open(netns, &order, 1) ?: order.fd;
}

int netns_socket(int netns, int family, int type)
{
	return netns < 0 ? -ENETUNREACH
			 : netns_open_one(netns, (struct netns_order){ family, type });
}

int netns_netlink(int netns, int protocol, struct mnl_socket **socket)
{
	scoped_fd fd = -1;

	if (*socket)
		return 0;
	fd = netns_open_one(netns, (struct netns_order){ AF_NETLINK, SOCK_RAW, protocol });
	return netlink_adopt(&fd, socket);
}

int spares_take(struct spares *spares, int netns, int family, int type)
{
	struct netns_order orders[SPARES_MAX];
	int r;

	if (spares->count > 0)
		return spares->fds[--spares->count];
	if (netns < 0)
		return -ENETUNREACH;
	spares->batch = MIN(spares->batch * 2 + 1, SPARES_MAX);
	for (size_t i = 0; i < spares->batch; i++)
		orders[i] = (struct netns_order){ family, type };
	r = netns_open(netns, orders, spares->batch);
	if (r < 0)
		return r;
	for (size_t i = 1; i < spares->batch; i++)
		if (orders[i].fd >= 0)
			spares->fds[spares->count++] = orders[i].fd;
	return orders[0].fd;
}

void spares_clear(struct spares *spares)
{
	while (spares->count > 0)
		close(spares->fds[--spares->count]);
	spares->batch = 0;
}
