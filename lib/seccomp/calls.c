/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "seccomp/calls.h"

#include <linux/audit.h>
#include <linux/net.h>
#include <seccomp.h>

#define X32_BIT 0x40000000
#define KILLABLE B4NS_FILTER_KILLABLE
#define DIRECT B4NS_FILTER_DIRECT
#define IP_ONLY B4NS_FILTER_IP_ONLY
#define NO_PORTS B4NS_FILTER_NO_PORTS
#define HOST_ADDRESS B4NS_FILTER_HOST_ADDRESS

/* clang-format off */
#define BY_FAST_OPEN(arg) { \
	{ true, { [arg] = MSG_FASTOPEN }, { [arg] = MSG_FASTOPEN } }, \
	{ false, { [arg] = MSG_FASTOPEN } }, \
}
/* clang-format on */

static const struct b4ns_filter_form flags_third[] = BY_FAST_OPEN(2);
static const struct b4ns_filter_form flags_fourth[] = BY_FAST_OPEN(3);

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
static const struct b4ns_filter_form setsockopt_forms[] = {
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

/* IPPROTO_IPV6 and SO_DOMAIN, which is 39. Two bits of the level tell the former from the usual ones. */
static const struct b4ns_filter_form getsockopt_forms[] = {
	FORM(false, 1, 0, 0, 0, 0),    FORM(true, 33, 33, 0, 0, 0),   FORM(true, 33, 1, 63, 39, 0),
	FORM(false, 33, 1, 63, 0, 5),  FORM(false, 33, 1, 63, 32, 2), FORM(false, 33, 1, 63, 36, 1),
	FORM(false, 33, 1, 63, 38, 0), FORM(false, 33, 1, 63, 40, 3), FORM(false, 33, 1, 63, 48, 4),
};

/* clang-format off */
#define LENGTH(trapped, mask, value) { trapped, { [2] = (mask) }, { [2] = (value) } }
/* clang-format on */

/* The three lengths of IP addresses, and all else that a length's lowest byte can be. */
static const struct b4ns_filter_form address_lengths[] = {
	LENGTH(true, 0xff, sizeof(struct sockaddr_in)),
	LENGTH(true, 0xff, sizeof(struct sockaddr_in6)),
	LENGTH(true, 0xff, sizeof(struct sockaddr_storage)),
	LENGTH(false, 0x01, 0x01),
	LENGTH(false, 0x03, 0x02),
	LENGTH(false, 0x23, 0x20),
	LENGTH(false, 0x63, 0x40),
	LENGTH(false, 0xf3, 0x00),
	LENGTH(false, 0xff, 0x14),
	LENGTH(false, 0xff, 0x18),
	LENGTH(false, 0xf3, 0x90),
	LENGTH(false, 0xfb, 0x88),
	LENGTH(false, 0xff, 0x84),
};

#define FORMS(forms) 0, ARRAY_SIZE(forms), forms

/*
 * A filter cannot see the arguments under socketcall(2), so of the calls with forms only connect is
 * trapped there. Where a call has two rows, the last one covers both.
 */
static const struct call calls[] = {
	{ { "connect", SYS_CONNECT, ARRAY_SIZE(address_lengths), address_lengths },
	  IP_ONLY,
	  0,
	  3,
	  CALL_CONNECT },
	{ { "connect", SYS_CONNECT }, 0, IP_ONLY, 3, CALL_CONNECT },
	{ { "listen", SYS_LISTEN }, 0, 0, 2, CALL_LISTEN },
	{ { "bind", SYS_BIND }, DIRECT, 0, 3, CALL_BIND },
	{ { "accept", SYS_ACCEPT }, KILLABLE, DIRECT | NO_PORTS, 3, CALL_ACCEPT },
	{ { "accept4", SYS_ACCEPT4 }, KILLABLE, DIRECT | NO_PORTS, 4, CALL_ACCEPT },
	{ { "getsockname", SYS_GETSOCKNAME }, KILLABLE, HOST_ADDRESS, 3, CALL_GETSOCKNAME },
	{ { "getpeername", SYS_GETPEERNAME }, KILLABLE, NO_PORTS, 3, CALL_GETPEERNAME },
	{ { "epoll_create" }, 0, 0, 0, CALL_EPOLL_CREATE },
	{ { "epoll_create1" }, 0, 0, 0, CALL_EPOLL_CREATE },
	{ { "sendto", FORMS(flags_fourth) }, 0, 0, 1, CALL_FAST_OPEN },
	{ { "sendmsg", FORMS(flags_third) }, 0, 0, 1, CALL_FAST_OPEN },
	{ { "sendmmsg", FORMS(flags_fourth) }, 0, 0, 1, CALL_FAST_OPEN },
	{ { "setsockopt", FORMS(setsockopt_forms) }, 0, 0, 5, CALL_SETSOCKOPT },
	{ { "getsockopt", FORMS(getsockopt_forms) },
	  KILLABLE,
	  DIRECT | NO_PORTS,
	  5,
	  CALL_GETSOCKOPT },
};

/* libseccomp applies their forms to socketcall(2) all the same, where they match by accident. */
static const unsigned int strays[] = { SYS_SENDTO, SYS_SENDMSG, SYS_SENDMMSG, SYS_SETSOCKOPT,
				       SYS_GETSOCKOPT };
static const struct call stray = { .kind = CALL_OTHER };

unsigned int filter_flags_in_effect(unsigned int flags)
{
	/* Its sockets have no seal, so every connect must be looked at. */
	if (flags & DIRECT)
		return flags & ~FILTER_LESS;
	return flags & NO_PORTS ? flags : flags & ~HOST_ADDRESS;
}

EXPORT const struct b4ns_filter_rule *b4ns_filter_get_rule(unsigned int flags, unsigned int index)
{
	flags = filter_flags_in_effect(flags);
	for (const struct call *call = calls; call < calls + ARRAY_SIZE(calls); call++)
		if ((flags & call->needs) == call->needs && !(flags & call->unless) && index-- == 0)
			return &call->rule;
	return NULL;
}

static bool forms_trap(const struct b4ns_filter_form *forms, size_t count, const uint64_t args[6])
{
	for (const struct b4ns_filter_form *form = forms; form < forms + count; form++) {
		size_t i = 0;

		while (i < 6 && (args[i] & form->mask[i]) == form->value[i])
			i++;
		if (i == 6)
			return form->trapped;
	}
	return false;
}

bool setsockopt_goes_unseen(int level, int name)
{
	return !forms_trap(setsockopt_forms, ARRAY_SIZE(setsockopt_forms),
			   (uint64_t[6]){ 0, level, name });
}

static const struct call_number *resolve(struct call_cache *cache, const struct seccomp_data *data)
{
	size_t hash = (unsigned int)data->nr * 0x9e3779b1U >> 16;
	struct call_number *entry = &cache->entries[hash % CALL_CACHE_SIZE];
	bool x32 = data->arch == AUDIT_ARCH_X86_64 && data->nr & X32_BIT;
	uint32_t arch = x32 ? SCMP_ARCH_X32 : data->arch;
	const struct call *call = NULL;
	scoped_free char *name = NULL;

	if (entry->arch == data->arch && entry->number == data->nr)
		return entry;
	name = seccomp_syscall_resolve_num_arch(arch, data->nr);
	/* With no memory for the name, the other direction knows all but i386's socket calls. */
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (name ? strcmp(calls[i].rule.syscall, name) == 0
			 : seccomp_syscall_resolve_name_arch(arch, calls[i].rule.syscall) ==
				    data->nr)
			call = &calls[i];
	if (!name && !call)
		return NULL;
	*entry = (struct call_number){ data->arch, data->nr, call,
				       name && strcmp(name, "socketcall") == 0 };
	return entry;
}

/* Returns NULL for a call that is not ours. *@multiplexed says that it came by socketcall(2). */
static const struct call *identify(struct call_cache *cache, const struct seccomp_data *data,
				   bool *multiplexed)
{
	const struct call_number *number = resolve(cache, data);
	const struct call *call = number ? number->call : NULL;
	uint32_t selector = data->args[0];

	*multiplexed = number && number->multiplexed;
	for (size_t i = 0; *multiplexed && selector && i < ARRAY_SIZE(calls); i++)
		if (calls[i].rule.socketcall == selector)
			return &calls[i];
	for (size_t i = 0; *multiplexed && i < ARRAY_SIZE(strays); i++)
		if (strays[i] == selector)
			return &stray;
	if (call && call->rule.n_forms > 0 &&
	    !forms_trap(call->rule.forms, call->rule.n_forms, (const uint64_t *)data->args))
		return NULL;
	return call;
}

EXPORT int b4ns_filter_covers(const struct seccomp_notif *notification)
{
	bool multiplexed;

	return identify(&(struct call_cache){ 0 }, &notification->data, &multiplexed) != NULL;
}

static int read_socketcall(struct request *request, size_t count, uint64_t address, bool wide)
{
	uint32_t narrow[ARRAY_SIZE(request->args)];
	int r = request_read(request, address, wide ? (void *)request->args : narrow,
			     count * (wide ? sizeof(uint64_t) : sizeof(uint32_t)));

	for (size_t i = 0; r == 0 && !wide && i < count; i++)
		request->args[i] = narrow[i];
	return r;
}

const struct call *call_decode(struct call_cache *cache, struct request *request)
{
	const struct seccomp_data *data = &request->slot->notification.data;
	bool wide = data->arch & __AUDIT_ARCH_64BIT, multiplexed;
	/* A 32-bit caller's registers can carry stray upper bits. */
	uint64_t mask = wide ? UINT64_MAX : UINT32_MAX;
	const struct call *call = identify(cache, data, &multiplexed);

	if (!call)
		return NULL;
	if (multiplexed)
		return read_socketcall(request, call->n_args, data->args[1] & mask, wide) < 0
			       ? NULL
			       : call;
	request->sees_options = data->arch == seccomp_arch_native();
	for (size_t i = 0; i < call->n_args; i++)
		request->args[i] = data->args[i] & mask;
	return call;
}
