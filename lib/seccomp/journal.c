/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "seccomp/journal.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#define MAGIC UINT64_C(0x62346e736a726e01) /* "b4nsjrn" and the version */
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

static int map(struct journal *journal)
{
	void *shared = mmap(NULL, sizeof(*journal->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
			    journal->fd, 0);

	if (shared == MAP_FAILED)
		return checked(-1);
	journal->shared = shared;
	return 0;
}

int journal_create(struct journal *journal)
{
	int r;

	journal->fd = checked(memfd_create("b4ns-journal", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (journal->fd < 0)
		return journal->fd;
	r = checked(ftruncate(journal->fd, sizeof(*journal->shared)));
	r = r ?: checked(fcntl(journal->fd, F_ADD_SEALS, SEALS));
	r = r ?: map(journal);
	if (r != 0)
		return r;
	journal->shared->magic = MAGIC;
	r = checked(getrandom(journal->shared->labels.secret,
			      sizeof(journal->shared->labels.secret), 0));
	return MIN(r, 0);
}

int journal_open(struct journal *journal, int fd)
{
	int seals = fcntl(fd, F_GET_SEALS), r;
	struct stat info;

	*journal = (struct journal){ .fd = -1 };
	if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &info) < 0 ||
	    info.st_size != sizeof(*journal->shared))
		return -EPROTO;
	journal->fd = fd_copy(fd);
	r = journal->fd < 0 ? journal->fd : map(journal);
	if (r == 0 && journal->shared->magic != MAGIC)
		r = -EPROTO;
	if (r != 0) {
		journal_close(journal);
		return r;
	}
	journal->inherited = MIN(journal->shared->slots_touched, JOURNAL_SLOTS);
	return 0;
}

int journal_adopt(struct journal *journal, int fd)
{
	struct journal adopted;
	int r = journal_open(&adopted, fd);

	if (r != 0)
		return r;
	for (size_t i = 0; i < adopted.inherited; i++) {
		struct journal_slot *slot = &adopted.shared->slots[i];

		if (journal_slot_in_use(slot) && kill(slot->notification.pid, 0) < 0 &&
		    errno == ESRCH)
			journal_release(&adopted, slot);
	}
	journal_close(journal);
	*journal = adopted;
	return 0;
}

void journal_close(struct journal *journal)
{
	if (journal->shared)
		munmap(journal->shared, sizeof(*journal->shared));
	journal->shared = NULL;
	fd_drop(&journal->fd);
}

struct journal_slot *journal_take(struct journal *journal, struct journal_slot *spare)
{
	struct journal_shared *shared = journal->shared;

	while (journal->first_free < JOURNAL_SLOTS &&
	       journal_slot_in_use(&shared->slots[journal->first_free]))
		journal->first_free++;
	if (journal->first_free == JOURNAL_SLOTS)
		return memset(spare, 0, sizeof(*spare));
	shared->slots_touched = MAX(shared->slots_touched, journal->first_free + 1);
	return memset(&shared->slots[journal->first_free], 0, sizeof(struct journal_slot));
}

void journal_release(struct journal *journal, struct journal_slot *slot)
{
	slot->notification.data.arch = 0;
	journal->first_free = MIN(journal->first_free, journal_index(journal, slot));
}
