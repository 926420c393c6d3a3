/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The service manager's store has room for a few hundred ports.  The labels of the rest go into one
 * file in it, from which the next supervisor claims them anew.
 */

#include "saved_fd.h"

#define PORT_FILE_NAME "b4ns1-ports"

/* An array of labels, in the form of saved_to_name().  Start from all zeroes, with @fd -1. */
struct port_file {
	int fd;
	size_t n_slots;
	size_t *free_slots;
	size_t n_free;
};

/* Returns the slot, which is positive, or 0.  The file is stored with @manager when it is first needed. */
size_t port_file_add(struct port_file *file, int manager, const struct saved_fd *saved);
void port_file_remove(struct port_file *file, size_t slot);

/* Takes @fd, an earlier supervisor's file, and passes each of its ports to @take. */
void port_file_load(struct port_file *file, int fd,
		    void (*take)(void *userdata, const struct saved_fd *saved, size_t slot),
		    void *userdata);
