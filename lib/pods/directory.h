/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Which node has which pod. Any thread. */

#include <stdatomic.h>

#include "base/map.h"
#include "pods/contact.h"

struct pod_directory {
	pthread_mutex_t lock;
	struct map pods, nodes;
	atomic_bool in_use;
};

void directory_init(struct pod_directory *directory);
void directory_clear(struct pod_directory *directory);

/* As b4ns_pods_set(). */
int directory_set(struct pod_directory *directory, const char *pod, const char *contact,
		  struct b4ns_error *err);

/* Returns 0, -ENOENT, or -EAGAIN while the pod's node is left alone. */
int directory_find(struct pod_directory *directory, const struct ip *pod, struct contact *ret);

/* A caller waits for each try, so a node that does not answer is left alone, for longer each time. */
void directory_note(struct pod_directory *directory, const struct endpoint *at, bool answered);
