/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/holders.h"

#include <poll.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "base/proc.h"
#include "base/socket.h"

/* The kernel's limit for one message. */
#define RIGHTS_MAX 253

struct hunt {
	ino_t inode, netns;
	int64_t deadline;
	pid_t pid;
	int number, witness;
	enum {
		NEIGHBOURS_AT_NUMBER,
		NEIGHBOURS,
		STRANGERS
	} round;
	int found;
};

enum lead {
	NO_LEAD,
	SAME_INODE,
	CARRIES_DESCRIPTORS
};

/* Fetching each descriptor would be quicker, but closing the copy of a file flushes it. */
static enum lead examine(pid_t pid, int number, ino_t inode)
{
	unsigned long long value;
	char text[128];

	proc_read(text, sizeof(text), "%d/fdinfo/%d", pid, number);
	if (proc_field(text, "ino:", 10, &value) && value == inode)
		return SAME_INODE;
	return proc_field(text, "scm_fds:", 10, &value) && value > 0 ? CARRIES_DESCRIPTORS
								     : NO_LEAD;
}

static bool is_on_mount(pid_t pid, int number, unsigned long long wanted)
{
	unsigned long long mount, inode;

	return proc_fd_identify(pid, number, &mount, &inode) && mount == wanted;
}

static int note_number(void *userdata, int number)
{
	struct hunt *hunt = userdata;

	hunt->found = number;
	return examine(hunt->pid, number, hunt->inode) == SAME_INODE &&
	       is_on_mount(hunt->pid, number, proc_socket_mount());
}

int holder_find_number(pid_t tid, ino_t inode)
{
	struct hunt hunt = { .inode = inode, .pid = tid };

	return proc_for_each_fd(tid, note_number, &hunt) > 0 ? hunt.found : -ENOENT;
}

static int fetch(pid_t pid, int number)
{
	scoped_fd pidfd = sys_pidfd_open(pid, 0);

	if (pidfd < 0)
		pidfd = sys_pidfd_open(pid, PIDFD_THREAD);
	return sys_pidfd_getfd(pidfd, number);
}

/* Takes @fd. Files of other file systems can have the same inode number. */
static void keep_if_wanted(struct hunt *hunt, int fd)
{
	struct stat info;

	if (hunt->found < 0 && fstat(fd, &info) == 0 && S_ISSOCK(info.st_mode) &&
	    info.st_ino == hunt->inode)
		hunt->found = fd;
	else
		fd_drop(&fd);
}

/* Peeking gives copies of the descriptors in the first message that has any, and leaves it queued. */
static void look_into_queue(struct hunt *hunt, int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(RIGHTS_MAX * sizeof(int)) + 256];
	char data[4096];
	struct msghdr message = { .msg_iov = &(struct iovec){ data, sizeof(data) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };

	/* With a peek offset, looking would move it. */
	if (socket_get(fd, SOL_SOCKET, SO_PEEK_OFF) >= 0 || socket_poll(fd, POLLIN) & POLLERR ||
	    recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
		return;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part;
	     part = CMSG_NXTHDR(&message, part)) {
		if (part->cmsg_type != SCM_RIGHTS && part->cmsg_type != SCM_PIDFD)
			continue;
		for (size_t at = 0; CMSG_LEN(at) < part->cmsg_len; at += sizeof(int)) {
			int carried;

			memcpy(&carried, CMSG_DATA(part) + at, sizeof(carried));
			keep_if_wanted(hunt, carried);
		}
	}
}

/* Returns 1 to end the hunt. */
static int try_number(void *userdata, int number)
{
	struct hunt *hunt = userdata;
	enum lead lead;

	if (time_now() > hunt->deadline || !socket_poll(hunt->witness, POLLIN))
		return 1;
	lead = examine(hunt->pid, number, hunt->inode);
	if (lead == SAME_INODE) {
		keep_if_wanted(hunt, fetch(hunt->pid, number));
	} else if (lead == CARRIES_DESCRIPTORS && hunt->round != STRANGERS) {
		scoped_fd queue = fetch(hunt->pid, number);

		look_into_queue(hunt, queue);
	}
	return hunt->found >= 0;
}

static int try_process(void *userdata, int pid)
{
	struct hunt *hunt = userdata;
	ino_t netns = proc_inode("%d/ns/net", pid);

	if (!netns || (netns != hunt->netns) != (hunt->round == STRANGERS))
		return 0;
	hunt->pid = pid;
	if (hunt->round == NEIGHBOURS_AT_NUMBER)
		return try_number(hunt, hunt->number);
	return proc_for_each_fd(pid, try_number, hunt) > 0;
}

int holder_fetch(pid_t caller, int number, ino_t inode, int witness)
{
	struct hunt hunt = { .inode = inode,
			     .netns = proc_inode("%d/ns/net", caller),
			     .deadline = time_now() + SEC,
			     .pid = caller,
			     .number = number,
			     .witness = witness,
			     .found = -ENOENT };

	if (proc_for_each_fd(caller, try_number, &hunt) > 0)
		return hunt.found;
	while (hunt.round <= STRANGERS && proc_for_each_process(try_process, &hunt) <= 0)
		hunt.round++;
	return hunt.found;
}

struct round_up {
	ino_t netns;
	unsigned long long sockfs;
	holder_socket_fn fn;
	void *userdata;
	pid_t pid;
};

static int visit_number(void *userdata, int number)
{
	struct round_up *round = userdata;
	scoped_fd fd = -1;

	if (is_on_mount(round->pid, number, round->sockfs) && (fd = fetch(round->pid, number)) >= 0)
		round->fn(round->userdata, fd);
	return 0;
}

static int visit_process(void *userdata, int pid)
{
	struct round_up *round = userdata;

	round->pid = pid;
	if (proc_inode("%d/ns/net", pid) == round->netns)
		proc_for_each_fd(pid, visit_number, round);
	return 0;
}

void holders_for_each_socket(ino_t netns, holder_socket_fn fn, void *userdata)
{
	struct round_up round = { netns, proc_socket_mount(), fn, userdata };

	if (round.sockfs)
		proc_for_each_process(visit_process, &round);
}

void holder_for_each_socket(pid_t pid, holder_socket_fn fn, void *userdata)
{
	struct round_up round = { 0, proc_socket_mount(), fn, userdata, pid };

	if (round.sockfs)
		proc_for_each_fd(pid, visit_number, &round);
}
