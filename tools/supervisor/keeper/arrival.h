/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * Parses a runtime's message for the keeper, in a process of its own, so that a fault in the JSON
 * library cannot take the listeners with it.
 */

#include "handover.h"
#include "json_socket.h"
#include "saved_fd.h"
#include "settings.h"

struct arrival {
	enum handover_kind kind;
	bool wants_answer;
	struct saved_fd container; /* for use if the container is a new one */
	char id[PORTS_ID_MAX + 1]; /* whole only for HANDOVER_NETNS */
	bool is_exec;
	unsigned int flags; /* enum b4ns_filter_flag */
	bool stands_alone;  /* it has opted out, or its annotations are wrong */
	uint32_t settings;  /* a hash of all but its ports, or 0 if it has the defaults */
};

/*
 * Returns a file with the container's description, which the caller owns; or a negative errno.
 * With @defaults NULL, the annotations do not count.
 */
int arrival_read(const struct json_message *incoming, const struct settings *defaults,
		 struct arrival *ret, struct b4ns_error *err);
