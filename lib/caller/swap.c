/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/swap.h"

#include <sys/eventfd.h>

#include "base/kernel.h"
#include "caller/callers.h"
#include "caller/holders.h"

struct swap {
	struct list link;
	struct epoll_move epolls;
	struct snapshot *original;
	int replacement;
	bool is_nonblocking;
	int witness; /* an epoll that shows whether the original has outlived the swap */
};

void swapper_init(struct swapper *swapper)
{
	list_init(&swapper->under_way);
	pthread_cond_init(&swapper->finished, NULL);
	pthread_mutex_init(&swapper->epolls.thread.lock, NULL);
	swapper->reserve[0] = swapper->reserve[1] = swapper->epolls.thread.channel = -1;
}

static void keep_witnesses(struct swapper *swapper, size_t count)
{
	while (swapper->n_witnesses > count)
		close(swapper->witnesses[--swapper->n_witnesses]);
}

void swapper_tidy(struct swapper *swapper)
{
	/* Each swap asks for another tidying when it ends. */
	if (list_empty(&swapper->under_way))
		epoll_thread_stop(&swapper->epolls.thread);
	keep_witnesses(swapper, 1);
}

static void release_reserve(struct swapper *swapper)
{
	for (size_t i = 0; i < ARRAY_SIZE(swapper->reserve); i++)
		fd_drop(&swapper->reserve[i]);
}

void swapper_clear(struct swapper *swapper)
{
	swapper_tidy(swapper);
	keep_witnesses(swapper, 0);
	release_reserve(swapper);
	pthread_cond_destroy(&swapper->finished);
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

/* A swap is made only if there is what it takes to undo it. */
static int take_witness(struct swapper *swapper)
{
	for (size_t i = 0; i < ARRAY_SIZE(swapper->reserve); i++)
		if (swapper->reserve[i] < 0 && (swapper->reserve[i] = eventfd(0, EFD_CLOEXEC)) < 0)
			return checked(-1);
	return swapper->n_witnesses > 0 ? swapper->witnesses[--swapper->n_witnesses]
					: checked(epoll_create1(EPOLL_CLOEXEC));
}

/* An epoll entry lasts as long as its file, without holding it. A closed socket is always ready. */
static bool original_lives(const struct swap *swap)
{
	struct epoll_event event;

	return swap->witness >= 0 && epoll_wait(swap->witness, &event, 1, 0) > 0;
}

/* Returns B4NS_REASON_DUPLICATE if it has swapped, and the original is still there. */
static enum b4ns_reason exchange(struct swap *swap)
{
	const struct request *request = swap->epolls.request;
	struct snapshot *original = swap->original;
	scoped_aside(request);
	int r = carry_file_flags(original->fd, original->flags, swap->replacement,
				 swap->is_nonblocking, swap->epolls.optional);

	if (r < 0)
		return r == -ENOPROTOOPT ? B4NS_REASON_SOCKET_OPTION : reason_of_error(r);
	r = epoll_move_run(&swap->epolls, original->inode, swap->replacement);
	if (r < 0)
		return is_shortage(r) ? B4NS_REASON_RESOURCES : B4NS_REASON_EPOLL;
	if (swap->witness >= 0)
		r = checked(epoll_ctl(swap->witness, EPOLL_CTL_ADD, original->fd,
				      &(struct epoll_event){ EPOLLOUT }));
	r = r
		    ?: request_install_aside(request, swap->replacement, request_fd(request),
					     original->flags & O_CLOEXEC);
	if (r < 0)
		return reason_of_error(r);
	snapshot_drop(original);
	return original_lives(swap) ? B4NS_REASON_DUPLICATE : B4NS_REASON_NONE;
}

/* Nothing has been done with the replacement yet, so this is harmless. */
static enum b4ns_reason swap_back(const struct swap *swap)
{
	const struct request *request = swap->epolls.request;
	scoped_aside(request);
	scoped_fd original = -1;

	/* The copy may have been on the move, or we may have been short of something. */
	for (int tries = 0; tries < 2 && original < 0 && original_lives(swap); tries++)
		original = holder_fetch(request->tid, request_fd(request), swap->original->inode,
					swap->witness);
	if (original >= 0 && request_install_aside(request, original, request_fd(request),
						   swap->original->flags & O_CLOEXEC) >= 0)
		return B4NS_REASON_DUPLICATE;

	/* The holder may have been a child between fork and exec. */
	if (original_lives(swap))
		report(swap->epolls.callers->reporter, LOG_NOTICE,
		       "a socket was switched while a copy of it was in transit; that copy stays unconnected");
	return B4NS_REASON_NONE;
}

enum b4ns_reason swap_socket(struct callers *callers, const struct request *request,
			     struct snapshot *original, int replacement, bool is_nonblocking,
			     enum swap_mode mode)
{
	struct swap swap = { .epolls = { callers, request, .optional = mode == SWAP_IF_UNSEEN },
			     original,
			     replacement,
			     is_nonblocking,
			     -1 };
	struct swapper *swapper = &callers->swapper;
	int r = snapshot_flags(callers, request, original);
	enum b4ns_reason reason;

	if (r >= 0)
		r = task_get(callers, request, &swap.epolls.task);
	if (r >= 0 && mode == SWAP_IF_UNSEEN)
		r = swap.witness = take_witness(swapper);
	if (r < 0)
		return reason_of_error(r);
	task_hold(swap.epolls.task);
	list_append(&swapper->under_way, &swap.link);
	epoll_move_begin(&swap.epolls);

	reason = exchange(&swap);
	if (!reason && swap.witness >= 0 && swapper->n_witnesses < WITNESSES_MAX)
		swapper->witnesses[swapper->n_witnesses++] = fd_take(&swap.witness);
	if (reason == B4NS_REASON_DUPLICATE) {
		release_reserve(swapper);
		reason = swap_back(&swap);
	}
	fd_drop(&swap.witness);
	if (!reason)
		network_handed_over(callers->network, request->begun);

	epoll_move_end(&swap.epolls);
	list_remove(&swap.link);
	pthread_cond_broadcast(&swapper->finished);
	task_release(swap.epolls.task);
	return reason;
}

static bool is_under_way(struct swapper *swapper, const struct process *process, int number)
{
	list_for_each(struct swap, swap, &swapper->under_way, link)
		if (swap->epolls.task->process == process &&
		    request_fd(swap->epolls.request) == number)
			return true;
	return false;
}

bool swap_await(struct callers *callers, const struct process *process, int number)
{
	bool waited = false;

	for (; is_under_way(&callers->swapper, process, number); waited = true)
		pthread_cond_wait(&callers->swapper.finished, callers->listeners->turn);
	return waited;
}
