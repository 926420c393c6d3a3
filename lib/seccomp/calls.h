/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The table of trapped calls. It drives the filter, the profiles and dispatch. */

#include "seccomp/request.h"

#define CALL_CACHE_SIZE 32

#define FILTER_LESS (B4NS_FILTER_IP_ONLY | B4NS_FILTER_NO_PORTS | B4NS_FILTER_HOST_ADDRESS)
#define FILTER_FLAGS (B4NS_FILTER_KILLABLE | B4NS_FILTER_DIRECT | FILTER_LESS)

/* Calls of one kind have one handler. */
enum call_kind {
	CALL_OTHER,
	CALL_CONNECT,
	CALL_FAST_OPEN,
	CALL_BIND,
	CALL_LISTEN,
	CALL_ACCEPT,
	CALL_GETSOCKNAME,
	CALL_GETPEERNAME,
	CALL_EPOLL_CREATE,
	CALL_SETSOCKOPT,
	CALL_GETSOCKOPT,
};

struct call {
	struct b4ns_filter_rule rule;
	unsigned int needs, unless; /* enum b4ns_filter_flag */
	unsigned int n_args;	    /* that the handler uses */
	enum call_kind kind;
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

/* Clears the flags that others overrule. */
unsigned int filter_flags_in_effect(unsigned int flags);

/* Whether our filter lets a program set this option without telling us. */
bool setsockopt_goes_unseen(int level, int name);

/* Fills in the request's arguments. Returns NULL for a call that is not ours. */
const struct call *call_decode(struct call_cache *cache, struct request *request);
