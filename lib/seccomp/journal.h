/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The kernel delivers a notification once, and its caller waits until it is answered. So each is
 * received into shared memory, where the next supervisor finds it if this one dies.
 */

#include <linux/seccomp.h>

#include "report/report.h"
#include "socket/label.h"

#define JOURNAL_SLOTS (4096 + 2) /* the last two are for calls that are answered at once */

/* In use while notification.data.arch is not 0. */
struct journal_slot {
	struct seccomp_notif notification;
	uint64_t installing; /* the inode of a socket that accept may have given the caller */
	uint64_t unblocked;  /* the caller's listener lacks O_NONBLOCK, but for our doing */
};

/* A change to this layout needs a new magic number, and a conversion in journal_open(). */
struct journal_shared {
	uint64_t magic;
	uint64_t slots_touched;
	uint64_t names_differ[2]; /* some socket's own name, or peer's, is not the one to show */
	struct counters counters;
	struct journal_slot slots[JOURNAL_SLOTS];
	struct label_key labels;
};

struct journal {
	int fd;
	struct journal_shared *shared;
	size_t first_free; /* no slot below it is free */
	size_t inherited;  /* slots below it may hold a former supervisor's calls */
};

int journal_create(struct journal *journal);
/* Maps a copy of another's journal. The second takes it over, in place of @journal's own. */
int journal_open(struct journal *journal, int fd);
int journal_adopt(struct journal *journal, int fd);
void journal_close(struct journal *journal);

/*
 * Returns a zeroed slot, which is @spare if the journal is full. Fill it before taking another. This
 * and journal_release() need the lock of the listeners.
 */
struct journal_slot *journal_take(struct journal *journal, struct journal_slot *spare);
void journal_release(struct journal *journal, struct journal_slot *slot);

/* Out of range for a spare. */
static inline size_t journal_index(const struct journal *journal, const struct journal_slot *slot)
{
	return ((uintptr_t)slot - (uintptr_t)journal->shared->slots) / sizeof(*slot);
}

static inline bool journal_may_keep(const struct journal *journal, const struct journal_slot *slot)
{
	return journal_index(journal, slot) < JOURNAL_SLOTS - 2;
}

static inline bool journal_slot_in_use(const struct journal_slot *slot)
{
	return slot->notification.data.arch != 0;
}
