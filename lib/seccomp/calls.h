/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The table of trapped calls. It drives the filter, the profiles and dispatch. */

#include "seccomp/request.h"

#define CALL_CACHE_SIZE 32

struct call {
	struct b4ns_filter_rule rule;
	unsigned int needs, unless; /* enum b4ns_filter_flag */
	unsigned int n_args;	    /* that the handler uses */
	int (*handle)(struct request *request);
};

/* Remembers what libseccomp has said of call numbers. Start from all zeroes. */
struct call_cache {
	struct call_number {
		uint32_t arch;
		int number;
		const struct call *call;
		bool multiplexed;
	} entries[CALL_CACHE_SIZE];
};

bool forms_trap(const struct b4ns_filter_form *forms, size_t count, const uint64_t args[6]);

/* Fills in the request's arguments. Returns NULL for a call that is not ours. */
const struct call *call_decode(struct call_cache *cache, struct request *request);
