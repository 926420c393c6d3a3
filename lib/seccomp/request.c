/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "seccomp/request.h"

#include <sys/uio.h>

#include "base/kernel.h"
#include "seccomp/listeners.h"

bool request_is_live(const struct request *request)
{
	return ioctl(request->listener->fd, SECCOMP_IOCTL_NOTIF_ID_VALID, &request->id) == 0;
}

/* Without the flag a signal lets the caller go on, and use that memory for something else. */
bool request_may_write(const struct request *request)
{
	return request->listener->flags & B4NS_FILTER_KILLABLE;
}

pthread_mutex_t *request_step_aside(const struct request *request)
{
	pthread_mutex_t *turn = request->listener->listeners->turn;

	if (!request->may_step_aside || request->keeps_turn)
		return NULL;
	pthread_mutex_unlock(turn);
	return turn;
}

void turn_retake(pthread_mutex_t **turn)
{
	if (*turn)
		pthread_mutex_lock(*turn);
}

void request_answer(struct request *request, int answer)
{
	struct listeners *listeners = request->listener->listeners;
	scoped_aside(request);
	struct seccomp_notif_resp response = { .id = request->id };

	if (answer == ANSWER_CONTINUE)
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if (answer < 0)
		response.error = answer;
	else
		response.val = answer;
	/* It fails only if the caller has gone or was interrupted. */
	ioctl(request->listener->fd, SECCOMP_IOCTL_NOTIF_SEND, &response);
	pthread_mutex_lock(&listeners->lock);
	journal_release(listeners->journal, request->slot);
	pthread_mutex_unlock(&listeners->lock);
}

int request_park(struct request *parked, const struct request *request)
{
	if (!journal_may_keep(request->listener->listeners->journal, request->slot))
		return -ENOBUFS;
	request->listener->references++;
	*parked = *request;
	parked->may_step_aside = parked->keeps_turn = false;
	parked->is_parked = true;
	return 0;
}

void request_resolve(struct request *parked, int answer)
{
	request_answer(parked, answer);
	request_abandon(parked);
}

void request_abandon(struct request *parked)
{
	listener_release(parked->listener);
}

/*
 * SECCOMP_ADDFD_FLAG_SEND would save a call, but its reply does not hand the processor over, and
 * if we die during it the caller's call returns 0.
 */
int request_install_aside(const struct request *request, int fd, int number, bool cloexec)
{
	struct seccomp_notif_addfd addfd = {
		.id = request->id,
		.flags = number >= 0 ? SECCOMP_ADDFD_FLAG_SETFD : 0,
		.srcfd = fd,
		.newfd = MAX(number, 0),
		.newfd_flags = cloexec ? O_CLOEXEC : 0,
	};

	return checked(ioctl(request->listener->fd, SECCOMP_IOCTL_NOTIF_ADDFD, &addfd));
}

int request_install(const struct request *request, int fd, int number, bool cloexec)
{
	scoped_aside(request);

	return request_install_aside(request, fd, number, cloexec);
}

static struct iovec remote(uint64_t address, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (struct iovec){ (void *)(uintptr_t)address, size };
}

static int all_of(size_t size, ssize_t moved)
{
	return moved < 0 ? checked(moved) : (size_t)moved == size ? 0 : -EFAULT;
}

int request_read(const struct request *request, uint64_t from, void *to, size_t size)
{
	struct iovec ours = { to, size }, theirs = remote(from, size);

	return all_of(size, process_vm_readv(request->tid, &ours, 1, &theirs, 1, 0));
}

int request_read_address(const struct request *request, struct endpoint *ret)
{
	union {
		union socket_address address;
		struct sockaddr_storage room;
	} buffer = { 0 };
	int size = (int)request->args[2], r;

	if (size < (int)sizeof(struct sockaddr_in) || size > (int)sizeof(buffer.room))
		return -EINVAL;
	r = request_read(request, request->args[1], &buffer, size);
	if (r < 0)
		return r;
	if (!endpoint_from_socket(ret, &buffer.address, size))
		return -EAFNOSUPPORT;
	return buffer.address.any.sa_family;
}

/* @args are the caller's buffer and its length, which is set to @size, or if @clips to what fits. */
static int write_result(const struct request *request, const uint64_t args[2], void *data, int size,
			bool clips)
{
	scoped_aside(request);
	int room = 0, r = request_read(request, args[1], &room, sizeof(room));
	int length = clips ? MIN(room, size) : size;
	size_t fits = MIN(room, size), parts = room == length ? 1 : 2;
	struct iovec ours[] = { { data, fits }, { &length, sizeof(length) } };
	struct iovec theirs[] = { remote(args[0], fits), remote(args[1], sizeof(length)) };

	if (r < 0)
		return r;
	if (room < 0)
		return -EINVAL;
	/* The caller can stall that read, die, and leave its id to a stranger or to execve(2). */
	if (!request_is_live(request))
		return -ESRCH;
	return all_of(fits + (parts - 1) * sizeof(length),
		      process_vm_writev(request->tid, ours, parts, theirs, parts, 0));
}

int request_write_address(const struct request *request, const struct endpoint *endpoint,
			  int family)
{
	union socket_address address;
	int size = endpoint_to_socket(endpoint, family, &address);

	return write_result(request, &request->args[1], &address, size, false);
}

int request_write_option(const struct request *request, int value)
{
	return write_result(request, &request->args[3], &value, sizeof(value), true);
}
