/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Sockets and pid files that the supervisor makes, and removes when it ends. */

#include <sys/types.h>

#include "util.h"

/* Start from all zeroes. */
struct owned_file {
	char *path;
	ino_t inode;
};

/* Returns a listening socket, as unix_listen() does. */
int owned_socket_create(struct owned_file *file, const char *path, struct b4ns_error *err);

/* @file may be NULL, if the caller removes it itself. */
int pid_file_create(struct owned_file *file, const char *path, pid_t pid, struct b4ns_error *err);

/* Removes the file unless a successor has replaced it. */
void owned_file_remove(struct owned_file *file);
