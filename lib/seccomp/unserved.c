/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What can be done with a listener that belongs to no container. */

#include <stdio.h>

#include "base/kernel.h"
#include "seccomp/journal.h"

/* An ioctl's number means something else to other kinds of file, so this goes by the name. */
EXPORT int b4ns_listener_check(int fd)
{
	char path[64], target[32] = "";

	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	if (readlink(path, target, sizeof(target) - 1) < 0)
		return -EBADF;
	return strcmp(target, "anon_inode:seccomp notify") == 0 ? 0 : -EBADF;
}

/* A call is delivered only once, so a signal must not cost it its answer. */
static int let_through(int fd, uint64_t id)
{
	struct seccomp_notif_resp response = { id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

	return checked(TEMP_FAILURE_RETRY(ioctl(fd, SECCOMP_IOCTL_NOTIF_SEND, &response)));
}

EXPORT int b4ns_listener_pass(int fd)
{
	struct seccomp_notif notification = { 0 };
	int r = checked(ioctl(fd, SECCOMP_IOCTL_NOTIF_RECV, &notification));

	return r < 0 ? r : let_through(fd, notification.id);
}

/* The kernel refuses the id of another listener's call: each filter's start at a random number. */
EXPORT int b4ns_listener_pass_waiting(int fd, int journal_fd)
{
	struct journal journal;
	int r = b4ns_listener_check(fd) ?: journal_open(&journal, journal_fd);

	if (r != 0)
		return r;
	for (size_t i = 0; i < journal.inherited; i++) {
		struct journal_slot *slot = &journal.shared->slots[i];

		if (journal_slot_in_use(slot) && !slot->installing && !slot->unblocked &&
		    let_through(fd, slot->notification.id) == 0)
			journal_release(&journal, slot);
	}
	journal_close(&journal);
	return 0;
}
