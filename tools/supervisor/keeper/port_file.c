/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "port_file.h"

#include <sys/mman.h>

#include "systemd.h"

static off_t offset_of_slot(size_t slot)
{
	return (off_t)(slot - 1) * SAVED_NAME_MAX;
}

static bool write_slot(struct port_file *file, size_t slot, const char name[SAVED_NAME_MAX])
{
	return pwrite(file->fd, name, SAVED_NAME_MAX, offset_of_slot(slot)) == SAVED_NAME_MAX;
}

size_t port_file_add(struct port_file *file, int manager, const struct saved_fd *saved)
{
	char name[SAVED_NAME_MAX] = "";
	size_t slot;

	if (file->fd < 0) {
		file->fd = memfd_create("ports", MFD_CLOEXEC);
		if (file->fd < 0 || !systemd_store(manager, file->fd, PORT_FILE_NAME)) {
			fd_drop(&file->fd);
			return 0;
		}
	}
	slot = file->n_free ? file->free_slots[--file->n_free] : ++file->n_slots;
	saved_to_name(saved, name);
	return write_slot(file, slot, name) ? slot : 0;
}

void port_file_remove(struct port_file *file, size_t slot)
{
	size_t *entry = ARRAY_APPEND(file->free_slots, file->n_free);

	write_slot(file, slot, (char[SAVED_NAME_MAX]){ "" });
	if (entry)
		*entry = slot;
}

void port_file_load(struct port_file *file, int fd,
		    void (*take)(void *userdata, const struct saved_fd *saved, size_t slot),
		    void *userdata)
{
	char name[SAVED_NAME_MAX + 1] = "";
	struct saved_fd saved;

	fd_drop(&file->fd);
	file->fd = fd;
	while (pread(fd, name, SAVED_NAME_MAX, offset_of_slot(file->n_slots + 1)) ==
	       SAVED_NAME_MAX) {
		file->n_slots++;
		if (saved_from_name(name, &saved) && saved.kind == SAVED_PORT)
			take(userdata, &saved, file->n_slots);
		else
			port_file_remove(file, file->n_slots);
	}
}
