/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/stack.h"

#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/vfs.h>

#include <linux/if_tun.h>
#include <linux/magic.h>

#include "base/kernel.h"
#include "base/proc.h"

#define ARGUMENTS_SIZE 65536

struct search {
	stack_fn wanted;
	void *userdata;
	ino_t host; /* /proc/net's files have other inodes in each namespace, and anyone may see them */
	struct candidate {
		pid_t pid;
		enum stack_kind kind;
	} * candidates;
	size_t n_candidates;

	pid_t pid, parent;
	int tap;
};

static int note_candidate(void *userdata, int pid)
{
	struct search *search = userdata;
	struct candidate *candidate;
	char name[32];
	int r = proc_read(name, sizeof(name), "%d/comm", pid);
	enum stack_kind kind;

	if (is_shortage(r))
		return r;
	if (strcmp(name, "slirp4netns\n") == 0)
		kind = STACK_SLIRP;
	/* pasta is a link to passt, and starts itself anew as passt.avx2 or pasta.avx2. */
	else if (strncmp(name, "pasta", 5) == 0 || strncmp(name, "passt", 5) == 0)
		kind = STACK_PASTA;
	else if (strcmp(name, "rootlesskit\n") == 0)
		kind = STACK_GVISOR;
	else
		return 0;
	candidate = ARRAY_APPEND(search->candidates, search->n_candidates);
	if (!candidate)
		return -ENOMEM;
	*candidate = (struct candidate){ pid, kind };
	return 0;
}

static int fetch_tap(void *userdata, int number)
{
	struct search *search = userdata;
	scoped_fd pidfd = -1;
	char text[256];
	int r = proc_read(text, sizeof(text), "%d/fdinfo/%d", search->pid, number);

	if (r == -ENOENT || (r >= 0 && !strstr(text, "\niff:")))
		return 0;
	if (r < 0)
		return r;
	pidfd = sys_pidfd_open(search->pid, 0);
	search->tap = pidfd < 0 ? pidfd : sys_pidfd_getfd(pidfd, number);
	return search->tap < 0 ? search->tap : 1;
}

static int fetch_childs_tap(void *userdata, int pid)
{
	struct search *search = userdata;
	unsigned long long parent;
	int r;

	if (!proc_status(pid, "PPid:", 10, &parent) || (pid_t)parent != search->parent)
		return 0;
	search->pid = pid;
	r = proc_for_each_fd(pid, fetch_tap, search);
	return r > 0 || is_shortage(r) ? r : 0;
}

/* Only what is a namespace is opened for real: a path may also lead to a device or a FIFO. */
static int open_namespace(const char *folder, const char *path)
{
	scoped_free char *whole = NULL;
	struct statfs system;
	scoped_fd fd = -1;

	if (asprintf(&whole, "%s/%s", folder, path) < 0) {
		whole = NULL;
		return -ENOMEM;
	}
	fd = checked(open(whole, O_PATH | O_CLOEXEC));
	if (fd < 0)
		return fd;
	if (fstatfs(fd, &system) < 0 || system.f_type != NSFS_MAGIC)
		return -ENOENT;
	return proc_open("thread-self/fd/%d", fd);
}

/* The path means something in the program's mount namespace, which is ours if we may not enter it. */
static int open_target(const struct candidate *candidate, const struct stack_target *target)
{
	const char *path = target->path;
	char folder[32];
	int r;

	if (!path)
		return target->pid ? proc_open("%d/ns/net", target->pid) : -ENOENT;
	if (candidate->kind == STACK_PASTA && !strchr(path, '/'))
		return open_namespace("/run/netns", path);
	snprintf(folder, sizeof(folder), "/proc/%d/%s", candidate->pid,
		 path[0] == '/' ? "root" : "cwd");
	r = open_namespace(folder, path);
	return r >= 0 || is_shortage(r) || path[0] != '/' ? r : open_namespace("", path);
}

static int examine(struct search *search, const struct candidate *candidate, char *arguments)
{
	struct ifreq device = { 0 };
	struct stack_target target;
	scoped_fd netns = -1;
	scoped_fd tap = -1;
	unsigned long long uid;
	struct stack stack;
	int r;

	if (proc_inode("%d/net/dev", candidate->pid) != search->host)
		return 0;
	r = proc_read(arguments, ARGUMENTS_SIZE, "%d/cmdline", candidate->pid);
	if (r <= 0 || r == ARGUMENTS_SIZE - 1 ||
	    !stack_read_arguments(&stack, &target, candidate->kind, arguments, r))
		return is_shortage(r) ? r : 0;

	search->pid = search->parent = candidate->pid;
	/* RootlessKit's child reads the tap, and passes its packets up to the parent. */
	r = candidate->kind == STACK_GVISOR ? proc_for_each_process(fetch_childs_tap, search)
					    : proc_for_each_fd(candidate->pid, fetch_tap, search);
	if (r > 0) {
		tap = search->tap;
		r = netns = checked(ioctl(tap, TUNGETIFF, &device))
				    ?: checked(ioctl(tap, TUNGETDEVNETNS));
	} else if ((r == -EACCES || r == -EPERM) && proc_status(candidate->pid, "Uid:", 10, &uid) &&
		   uid == getuid()) {
		/* pasta makes itself undumpable, and Yama can hide either. */
		r = netns = open_target(candidate, &target);
	}
	if (netns < 0)
		return is_shortage(r) ? r : 0;
	return search->wanted(search->userdata, &netns, tap >= 0 ? device.ifr_name : NULL, &stack);
}

int stack_search(stack_fn wanted, void *userdata)
{
	struct search search = { wanted, userdata, proc_inode("thread-self/net/dev") };
	scoped_free char *arguments = malloc(ARGUMENTS_SIZE);
	int r = arguments ? proc_for_each_process(note_candidate, &search) : -ENOMEM;

	/* Ours is likely to be among the newest. */
	for (size_t i = search.n_candidates; r == 0 && i > 0; i--)
		r = examine(&search, &search.candidates[i - 1], arguments);
	free(search.candidates);
	return r;
}
