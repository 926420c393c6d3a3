/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caller/setsockopt.h"

#include "api/container.h"
#include "caller/snapshot.h"

/* The levels are told apart by their two lowest bits. A name counts from @first, 2^@bits of them. */
/* clang-format off */
#define FORM(trapped, level_mask, level, name_mask, first, bits) { \
	trapped, \
	{ [1] = (level_mask), [2] = (name_mask) >> (bits) << (bits) }, \
	{ [1] = (level), [2] = (first) }, \
}
/* clang-format on */
#define SOCKET(trapped, first, bits) FORM(trapped, 3, 1, 127, first, bits)
#define TCP(trapped, first, bits) FORM(trapped, 2, 2, 63, first, bits)

/* Any split is right, since it alone says what is always read. The notes give the usual numbers. */
const struct b4ns_filter_form setsockopt_forms[SETSOCKOPT_FORMS] = {
	FORM(true, 3, 0, 0, 0, 0),

	SOCKET(false, 0, 2), /* SO_REUSEADDR */
	SOCKET(true, 4, 1),
	SOCKET(true, 6, 0),
	SOCKET(false, 7, 0), /* SO_SNDBUF */
	SOCKET(false, 8, 1), /* SO_RCVBUF, SO_KEEPALIVE */
	SOCKET(true, 10, 1),
	SOCKET(true, 12, 0),
	SOCKET(false, 13, 0), /* SO_LINGER */
	SOCKET(true, 14, 1),
	SOCKET(true, 16, 2),
	SOCKET(false, 20, 1), /* SO_RCVTIMEO, SO_SNDTIMEO */
	SOCKET(true, 22, 1),
	SOCKET(true, 24, 3),
	SOCKET(true, 32, 5),
	SOCKET(true, 64, 6),

	FORM(true, 2, 2, 61, 0, 0),
	FORM(false, 2, 2, 61, 1, 0), /* TCP_NODELAY, TCP_CORK */
	TCP(false, 4, 2),	     /* TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT */
	TCP(true, 8, 2),
	TCP(false, 12, 0), /* TCP_QUICKACK */
	TCP(true, 13, 0),
	TCP(true, 14, 1),
	TCP(true, 16, 4),
	TCP(true, 32, 5),
};

static bool goes_unseen(int level, int name)
{
	return !forms_trap(setsockopt_forms, SETSOCKOPT_FORMS, (uint64_t[6]){ 0, level, name });
}

void setsockopt_init(struct b4ns_container *container)
{
	options_suspect_each(&container->options, goes_unseen);
}

int on_setsockopt(struct request *request)
{
	struct option_reader *reader = &request->container->options;
	int level = (int)request->args[1], name = (int)request->args[2], r;
	scoped_snapshot socket = { .fd = -1 };

	if (options_suspect(reader, level, name))
		return ANSWER_CONTINUE;
	/* Most such options are for other kinds of socket, and each costs every later switch. */
	r = snapshot_take(request, &socket);
	if (r == 0 ? snapshot_is_stream(&socket) : r != -EAFNOSUPPORT)
		unlisted_add(&reader->unlisted, level, name);
	return ANSWER_CONTINUE;
}

int caller_options(const struct request *request, int fd, int family, enum socket_use use,
		   struct options *ret)
{
	struct b4ns_container *container = request->container;
	bool all = !request->sees_options || container->listeners.foreign ||
		   container->journal.inherited > 0;

	return options_read(&container->options, fd, family, use, all, ret);
}
