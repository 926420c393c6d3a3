/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/swap.h"

#include <sys/eventfd.h>

#include "base/kernel.h"
#include "caller/callers.h"
#include "caller/holders.h"

void swapper_init(struct swapper *swapper)
{
	swapper->reserve[0] = swapper->reserve[1] = -1;
	swapper->witness = swapper->epolls.thread.channel = -1;
}

void swapper_tidy(struct swapper *swapper)
{
	epoll_thread_stop(&swapper->epolls.thread);
}

static void release_reserve(struct swapper *swapper)
{
	for (size_t i = 0; i < ARRAY_SIZE(swapper->reserve); i++)
		fd_drop(&swapper->reserve[i]);
}

void swapper_clear(struct swapper *swapper)
{
	swapper_tidy(swapper);
	release_reserve(swapper);
	fd_drop(&swapper->witness);
}

/* The kernel signals an owner with the rights of the user who named it. */
static bool owner_was_named_by_us(int fd)
{
	uid_t uids[2];

	return fcntl(fd, F_GETOWNER_UIDS, uids) == 0 && uids[0] == getuid() && uids[1] == geteuid();
}

static int carry_signals(int original, int flags, int replacement, bool optional)
{
	struct f_owner_ex owner = { 0 };
	int signal;

	/* An owner also gets SIGURG, with or without O_ASYNC. */
	fcntl(original, F_GETOWN_EX, &owner);
	if (!owner.pid && !(flags & O_ASYNC))
		return 0;
	if (owner.pid && !owner_was_named_by_us(original))
		return optional ? -ENOPROTOOPT : 0;
	signal = fcntl(original, F_GETSIG);
	/* Such a signal names the descriptor under which O_ASYNC was set, which would be ours. */
	if (optional && flags & O_ASYNC && signal != 0)
		return -ENOPROTOOPT;
	return checked(fcntl(replacement, F_SETOWN_EX, &owner))
		       ?: checked(fcntl(replacement, F_SETSIG, signal));
}

static int carry_file_flags(int original, int flags, int replacement, bool is_nonblocking,
			    bool optional)
{
	int r = carry_signals(original, flags, replacement, optional);

	if (r == 0 && (flags & ~(O_ACCMODE | O_CLOEXEC)) != (is_nonblocking ? O_NONBLOCK : 0))
		r = checked(fcntl(replacement, F_SETFL, flags));
	return r;
}

/* An epoll entry lasts as long as its file, without holding it. A closed socket is always ready. */
static int watch_original(struct swapper *swapper, int original)
{
	struct epoll_event event = { .events = EPOLLOUT };

	if (swapper->witness < 0 && (swapper->witness = checked(epoll_create1(EPOLL_CLOEXEC))) < 0)
		return swapper->witness;
	for (size_t i = 0; i < ARRAY_SIZE(swapper->reserve); i++)
		if (swapper->reserve[i] < 0 && (swapper->reserve[i] = eventfd(0, EFD_CLOEXEC)) < 0)
			return checked(-1);
	return checked(epoll_ctl(swapper->witness, EPOLL_CTL_ADD, original, &event));
}

static bool original_lives(const struct swapper *swapper)
{
	struct epoll_event event;

	return epoll_wait(swapper->witness, &event, 1, 0) > 0;
}

/* Nothing has been done with the replacement yet, so this is harmless. */
static enum b4ns_reason swap_back(struct callers *callers, const struct request *request,
				  ino_t inode, bool cloexec)
{
	struct swapper *swapper = &callers->swapper;
	scoped_fd original = -1;
	bool undone;

	release_reserve(swapper);
	/* The copy may have been on the move, or we may have been short of something. */
	for (int tries = 0; tries < 2 && original < 0 && original_lives(swapper); tries++)
		original = holder_fetch(request->tid, request_fd(request), inode, swapper->witness);
	undone = original >= 0 &&
		 request_install(request, original, request_fd(request), cloexec) >= 0;

	/* The holder may have been a child between fork and exec. */
	if (!undone && original_lives(swapper))
		report(callers->reporter, LOG_NOTICE,
		       "a socket was switched while a copy of it was in transit; that copy stays unconnected");
	fd_drop(&swapper->witness);
	return undone ? B4NS_REASON_DUPLICATE : B4NS_REASON_NONE;
}

enum b4ns_reason swap_socket(struct callers *callers, const struct request *request,
			     struct snapshot *original, int replacement, bool is_nonblocking,
			     enum swap_mode mode)
{
	struct swapper *swapper = &callers->swapper;
	int flags = snapshot_flags(callers, request, original);
	bool optional = mode == SWAP_IF_UNSEEN;
	int r = flags < 0 ? flags
			  : carry_file_flags(original->fd, flags, replacement, is_nonblocking,
					     optional);

	if (r < 0)
		return r == -ENOPROTOOPT ? B4NS_REASON_SOCKET_OPTION : reason_of_error(r);
	r = epolls_carry(callers, request, original->inode, replacement, optional);
	if (r < 0)
		return is_shortage(r) ? B4NS_REASON_RESOURCES : B4NS_REASON_EPOLL;
	if (optional && (r = watch_original(swapper, original->fd)) < 0)
		return reason_of_error(r);

	r = request_install(request, replacement, request_fd(request), flags & O_CLOEXEC);
	if (r < 0) {
		fd_drop(&swapper->witness);
		return reason_of_error(r);
	}
	snapshot_drop(original);
	if (optional && original_lives(swapper))
		return swap_back(callers, request, original->inode, flags & O_CLOEXEC);
	return B4NS_REASON_NONE;
}
