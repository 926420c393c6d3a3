/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/fdinfo.h"

#include "base/proc.h"

static struct fdinfo_file *place_of(struct fdinfo_cache *cache, pid_t tid, int number)
{
	return &cache->files[((unsigned int)tid * 97 + number) % FDINFO_CACHE_SIZE];
}

static void empty(struct fdinfo_file *place)
{
	if (place->tid)
		close(place->fd);
	place->tid = 0;
}

struct fdinfo_file fdinfo_take(struct fdinfo_cache *cache, pid_t tid, int number)
{
	struct fdinfo_file *place = cache->files ? place_of(cache, tid, number) : NULL;
	struct fdinfo_file file = { tid, number, -1 };

	if (place && tid && place->tid == tid && place->number == number) {
		file.fd = place->fd;
		place->tid = 0;
	}
	return file;
}

int fdinfo_read(struct fdinfo_file *file, char *text, size_t size)
{
	int r = file->fd < 0 ? -EBADF : proc_reread(file->fd, text, size);

	if (r > 0)
		return r;
	/* The one that we kept may be that of a former holder of the tid. */
	fd_drop(&file->fd);
	file->fd = proc_open("%d/fdinfo/%d", file->tid, file->number);
	return file->fd < 0 ? file->fd : proc_reread(file->fd, text, size);
}

void fdinfo_keep(struct fdinfo_cache *cache, struct fdinfo_file *file)
{
	struct fdinfo_file *place;

	if (!cache->files) {
		cache->files = calloc(FDINFO_CACHE_SIZE, sizeof(*cache->files));
		cache->highest_fd = MIN(sysconf(_SC_OPEN_MAX) / 4, INT_MAX);
	}
	if (!cache->files || file->fd < 0 || file->fd > cache->highest_fd) {
		fd_drop(&file->fd);
		return;
	}
	place = place_of(cache, file->tid, file->number);
	empty(place);
	*place = *file;
	file->fd = -1;
}

void fdinfo_forget(struct fdinfo_cache *cache, pid_t tid)
{
	for (size_t i = 0; cache->files && i < FDINFO_CACHE_SIZE; i++)
		if (cache->files[i].tid == tid)
			empty(&cache->files[i]);
}

void fdinfo_clear(struct fdinfo_cache *cache)
{
	for (size_t i = 0; cache->files && i < FDINFO_CACHE_SIZE; i++)
		empty(&cache->files[i]);
	free(cache->files);
	cache->files = NULL;
}
