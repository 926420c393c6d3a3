/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/numbers.h"

#include <fcntl.h>
#include <sys/eventfd.h>

int numbers_reserve(struct numbers *numbers)
{
	int end = MIN(sysconf(_SC_OPEN_MAX) / 16, NUMBERS_MAX), fd;
	scoped_fd first = numbers->any ? -EALREADY : checked(eventfd(0, EFD_CLOEXEC));

	fd = first < 0 ? first : checked(fcntl(first, F_DUPFD_CLOEXEC, end));
	if (fd < 0)
		return fd;
	numbers->any = true;
	numbers->placeholder = fd;
	fd_drop(&first);
	while ((fd = fd_copy(numbers->placeholder)) >= 0 && fd < end)
		numbers->states[fd] = NUMBER_RESERVED;
	fd_drop(&fd);
	return 0;
}

void numbers_clear(struct numbers *numbers)
{
	if (!numbers->any)
		return;
	for (int fd = 0; fd < NUMBERS_MAX; fd++)
		if (numbers->states[fd] == NUMBER_RESERVED)
			close(fd);
	close(numbers->placeholder);
}

int numbers_add_entry(struct numbers *numbers, int epoll, int number, int fd,
		      struct epoll_event *event)
{
	unsigned char state = NUMBER_RESERVED;
	scoped_fd copy = -1;
	int r;

	if (number < NUMBERS_MAX &&
	    atomic_compare_exchange_strong(&numbers->states[number], &state, NUMBER_LENT)) {
		r = checked(dup3(fd, number, O_CLOEXEC));
		if (r >= 0)
			r = checked(epoll_ctl(epoll, EPOLL_CTL_ADD, number, event));
		dup3(numbers->placeholder, number, O_CLOEXEC);
		numbers->states[number] = NUMBER_RESERVED;
		return r;
	}
	if (fd != number)
		copy = fcntl(fd, F_DUPFD_CLOEXEC, number);
	if (fd != number && copy != number)
		return -EBUSY;
	return checked(epoll_ctl(epoll, EPOLL_CTL_ADD, number, event));
}
