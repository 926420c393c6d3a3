/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shrink.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>

#define DELAY_MS 50

/* Code and constants come back from their files when they are needed. */
static int unmap_read_only(struct dl_phdr_info *object, size_t size, void *userdata)
{
	uintptr_t mask = (uintptr_t)getpagesize() - 1;

	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t first = (object->dlpi_addr + segment->p_vaddr) & ~mask;

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
			madvise((void *)first, segment->p_memsz, MADV_DONTNEED);
	}
	return 0;
}

static void on_quiet(struct timer *timer)
{
	container_of(timer, struct shrinker, timer)->done = true;
	malloc_trim(0);
	dl_iterate_phdr(unmap_read_only, NULL);
}

void shrinker_step(struct shrinker *shrinker, struct loop *loop)
{
	shrinker->timer.expired = on_quiet;
	if (!shrinker->done)
		timer_start(loop, &shrinker->timer, DELAY_MS);
	shrinker->done = false;
	loop_step(loop, true);
}
