/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Files of /proc/TID/fdinfo, kept open: opening one costs six times as much as reading it again. */

#include "base/util.h"

#define FDINFO_CACHE_SIZE 256

struct fdinfo_file {
	pid_t tid;
	int number, fd;
};

/* Start from all zeroes. */
struct fdinfo_cache {
	struct fdinfo_file *files; /* a tid of 0 marks an empty place */
	int highest_fd;		   /* above it, descriptors are too scarce to be kept */
};

/* Takes the file out of the cache. Its descriptor is -1 if it was not there. */
struct fdinfo_file fdinfo_take(struct fdinfo_cache *cache, pid_t tid, int number);

/* Opens the file if need be, and reads from its start. Returns the length. Needs no turn. */
int fdinfo_read(struct fdinfo_file *file, char *text, size_t size);

/* Keeps the file, or closes it. */
void fdinfo_keep(struct fdinfo_cache *cache, struct fdinfo_file *file);

void fdinfo_forget(struct fdinfo_cache *cache, pid_t tid);
void fdinfo_clear(struct fdinfo_cache *cache);
