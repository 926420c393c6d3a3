/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Parses a runtime's message for the keeper, in a process of its own, so that a fault in the JSON
 * library cannot take the listeners with it.
 */

#include "json_socket.h"
#include "saved_fd.h"

struct arrival {
	struct saved_fd container; /* for use if the container is a new one */
	bool is_exec;
	unsigned int flags; /* enum b4ns_filter_flag */
};

/* Returns a file with the container's description, which the caller owns; or a negative errno. */
int arrival_read(const struct json_message *incoming, bool with_annotations, struct arrival *ret,
		 struct b4ns_error *err);
