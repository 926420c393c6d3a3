/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Messages to the tool's log, limited in number because others write what is in etcd. */

#include "log.h"

struct notes {
	b4ns_log_fn log;
	void *userdata;
	pthread_mutex_t lock;
	struct log_limit limit;
};

/* Any thread. */
void note(struct notes *notes, int priority, const char *format, ...) PRINTF(3, 4);
