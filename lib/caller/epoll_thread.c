/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/epoll_thread.h"

#include <linux/close_range.h>
#include <sched.h>

#include "base/kernel.h"

struct order {
	int number;
	struct epoll_event event;
};

/* An order travels with two descriptors: the epoll and the socket. */
struct parcel {
	struct order order;
	struct iovec part;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
	struct msghdr message;
};

static void parcel_init(struct parcel *parcel)
{
	memset(parcel, 0, sizeof(*parcel));
	parcel->part = (struct iovec){ &parcel->order, sizeof(parcel->order) };
	parcel->message = (struct msghdr){ .msg_iov = &parcel->part,
					   .msg_iovlen = 1,
					   .msg_control = parcel->control,
					   .msg_controllen = sizeof(parcel->control) };
}

/* The thread makes its calls directly: libc's wrappers, where sanitized, know of one table only. */

static void step_aside(int *fd, int number)
{
	if (*fd == number) {
		*fd = syscall(SYS_dup, number);
		syscall(SYS_close, number);
	}
}

static int carry_out(int *channel, struct parcel *parcel)
{
	const struct cmsghdr *header = CMSG_FIRSTHDR(&parcel->message);
	int number = parcel->order.number, fds[2], r = 0;

	if (!header || header->cmsg_len != CMSG_LEN(sizeof(fds)))
		return -EMFILE;
	memcpy(fds, CMSG_DATA(header), sizeof(fds));
	step_aside(channel, number);
	step_aside(&fds[0], number);
	if (fds[1] != number) {
		r = checked(syscall(SYS_dup3, fds[1], number, 0));
		syscall(SYS_close, fds[1]);
	}
	if (r >= 0)
		r = checked(syscall(SYS_epoll_ctl, fds[0], EPOLL_CTL_ADD, number,
				    &parcel->order.event));
	syscall(SYS_close, number);
	syscall(SYS_close, fds[0]);
	return r;
}

static void *serve(void *argument)
{
	int channel = (intptr_t)argument;
	int r = checked(syscall(SYS_close_range, channel + 1, ~0U, CLOSE_RANGE_UNSHARE));
	struct parcel parcel;

	if (r == 0 && channel > 0)
		syscall(SYS_close_range, 0, channel - 1, 0);
	/* The first answer says whether the table is our own. */
	syscall(SYS_write, channel, &r, sizeof(r));
	if (r < 0)
		return NULL;
	for (;;) {
		parcel_init(&parcel);
		if (syscall(SYS_recvmsg, channel, &parcel.message, 0) <= 0)
			break;
		r = carry_out(&channel, &parcel);
		syscall(SYS_write, channel, &r, sizeof(r));
	}
	syscall(SYS_close, channel);
	return NULL;
}

static int await_answer(const struct epoll_thread *thread)
{
	int answer;

	return read(thread->channel, &answer, sizeof(answer)) == sizeof(answer) ? answer : -EPIPE;
}

static void stop(struct epoll_thread *thread)
{
	if (thread->channel < 0)
		return;
	shutdown(thread->channel, SHUT_RDWR);
	pthread_join(thread->id, NULL);
	fd_drop(&thread->channel);
}

void epoll_thread_stop(struct epoll_thread *thread)
{
	scoped_lock(&thread->lock);

	stop(thread);
}

static int start(struct epoll_thread *thread)
{
	scoped_fd theirs = -1;
	int ends[2], r = checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));

	if (r < 0)
		return r;
	thread->channel = ends[0];
	thread->cpu = -1;
	theirs = ends[1];
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	r = thread_start(&thread->id, serve, (void *)(intptr_t)theirs);
	if (r < 0) {
		fd_drop(&thread->channel);
		return r;
	}
	r = await_answer(thread);
	if (r < 0)
		stop(thread);
	return r;
}

/*
 * Waking an idle processor takes longer than the whole order, and the scheduler would do so for the
 * thread and again for us. So it runs on ours, and we yield to it rather than sleep.
 */
static int place_order(struct epoll_thread *thread, const struct parcel *parcel)
{
	int cpu = sched_getcpu(), r;
	cpu_set_t set;

	if (cpu != thread->cpu && cpu >= 0 && cpu < CPU_SETSIZE) {
		CPU_ZERO(&set);
		CPU_SET(cpu, &set);
		pthread_setaffinity_np(thread->id, sizeof(set), &set);
		thread->cpu = cpu;
	}
	r = checked(sendmsg(thread->channel, &parcel->message, MSG_NOSIGNAL));
	if (r < 0 || recv(thread->channel, &r, sizeof(r), MSG_DONTWAIT) == sizeof(r))
		return r;
	sched_yield();
	return await_answer(thread);
}

int epoll_thread_add(struct epoll_thread *thread, int epoll, int number, int fd,
		     struct epoll_event *event)
{
	const int fds[2] = { epoll, fd };
	struct cmsghdr *header;
	struct parcel parcel;
	int r;
	scoped_lock(&thread->lock);

	if (thread->channel < 0 && (r = start(thread)) < 0)
		return r;
	parcel_init(&parcel);
	parcel.order = (struct order){ number, *event };
	header = (struct cmsghdr *)parcel.control;
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	header->cmsg_len = CMSG_LEN(sizeof(fds));
	memcpy(CMSG_DATA(header), fds, sizeof(fds));
	return place_order(thread, &parcel);
}
