/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "socket/options.h"

#include <linux/sock_diag.h>

#include "base/kernel.h"
#include "base/socket.h"

/* The host's sysctls, which set some defaults, can change. */
#define BASELINE_LIFE SEC

#define SEND_BUFFER_LOCKED 1
#define RECEIVE_BUFFER_LOCKED 2

enum option_kind {
	PLAIN,
	FOREIGN,     /* it means something else on the host, or cannot be read in full */
	BUFFER_LOCK, /* says which of the next two the program has set */
	BUFFER,	     /* reads back doubled, and setting it ends autotuning */
	MEMORY,	     /* shows filters, MD5 keys and IPv6 headers by the memory that they take */
	NOTED,	     /* read from a listener for options_get(), but not inherited */
};

struct option {
	int level, name;
	uint8_t uses, kind, size;
};

struct option_baseline {
	int64_t taken;
	unsigned int surveyed; /* the uses for which a socket has been read in full since */
	struct option_value values[OPTIONS_MAX]; /* of size UNSUPPORTED if this kernel lacks it */
};

#define UNSUPPORTED UINT8_MAX
#define STREAM (USE_TCP | USE_INHERITED)

/* In the order in which they are set: IP_TOS also sets SO_PRIORITY. */
static const struct option table[] = {
	{ SOL_SOCKET, SO_MEMINFO, STREAM, MEMORY },
	{ SOL_SOCKET, SO_BINDTOIFINDEX, USE_TCP, FOREIGN },
	{ SOL_SOCKET, SO_MARK, STREAM, FOREIGN },
	{ SOL_SOCKET, SO_DONTROUTE, STREAM, FOREIGN },
	{ IPPROTO_IP, IP_OPTIONS, STREAM, FOREIGN },
	{ IPPROTO_IP, IP_TRANSPARENT, USE_TCP, FOREIGN },
	{ IPPROTO_IP, IP_LOCAL_PORT_RANGE, USE_TCP, FOREIGN },
	{ IPPROTO_TCP, TCP_REPAIR, USE_TCP, FOREIGN },

	{ IPPROTO_IP, IP_TOS, STREAM },
	{ IPPROTO_IP, IP_TTL, STREAM },
	{ IPPROTO_IP, IP_MINTTL, STREAM },
	{ IPPROTO_IP, IP_MTU_DISCOVER, STREAM },
	{ IPPROTO_IP, IP_RECVERR, STREAM },
	{ IPPROTO_IP, IP_FREEBIND, USE_TCP },
	{ IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, USE_TCP },

	{ IPPROTO_IPV6, IPV6_V6ONLY, USE_TCP },
	{ IPPROTO_IPV6, IPV6_TCLASS, USE_TCP },
	{ IPPROTO_IPV6, IPV6_UNICAST_HOPS, USE_TCP },
	{ IPPROTO_IPV6, IPV6_MINHOPCOUNT, USE_TCP },
	{ IPPROTO_IPV6, IPV6_MTU_DISCOVER, USE_TCP },
	{ IPPROTO_IPV6, IPV6_RECVERR, USE_TCP },
	{ IPPROTO_IPV6, IPV6_DONTFRAG, USE_TCP },
	{ IPPROTO_IPV6, IPV6_ADDR_PREFERENCES, USE_TCP },
	{ IPPROTO_IPV6, IPV6_FLOWINFO_SEND, USE_TCP, FOREIGN },

	{ SOL_SOCKET, SO_BUF_LOCK, STREAM, BUFFER_LOCK },
	{ SOL_SOCKET, SO_SNDBUF, STREAM, BUFFER },
	{ SOL_SOCKET, SO_RCVBUF, STREAM, BUFFER },
	/* Connections keep the host listener's SO_REUSEADDR, or TIME_WAIT would block a restart. */
	{ SOL_SOCKET, SO_REUSEADDR, USE_TCP },
	{ SOL_SOCKET, SO_REUSEPORT, USE_TCP },
	{ SOL_SOCKET, SO_REUSEPORT, USE_INHERITED, NOTED },
	{ SOL_SOCKET, SO_KEEPALIVE, STREAM },
	{ SOL_SOCKET, SO_LINGER, STREAM, PLAIN, sizeof(struct linger) },
	{ SOL_SOCKET, SO_OOBINLINE, STREAM },
	{ SOL_SOCKET, SO_BROADCAST, USE_TCP },
	{ SOL_SOCKET, SO_PRIORITY, USE_TCP },
	{ SOL_SOCKET, SO_RCVLOWAT, STREAM },
	{ SOL_SOCKET, SO_RCVTIMEO, STREAM, PLAIN, sizeof(struct timeval) },
	{ SOL_SOCKET, SO_SNDTIMEO, STREAM, PLAIN, sizeof(struct timeval) },
	{ SOL_SOCKET, SO_TIMESTAMP, STREAM },
	{ SOL_SOCKET, SO_TIMESTAMPNS, STREAM },
	{ SOL_SOCKET, SO_TIMESTAMPING, STREAM },
	{ SOL_SOCKET, SO_MAX_PACING_RATE, STREAM, PLAIN, sizeof(unsigned long) },
	{ SOL_SOCKET, SO_BUSY_POLL, STREAM },
	{ SOL_SOCKET, SO_INCOMING_CPU, USE_TCP },
	{ SOL_SOCKET, SO_ZEROCOPY, STREAM },
	{ SOL_SOCKET, SO_PEEK_OFF, STREAM },
	{ SOL_SOCKET, SO_SELECT_ERR_QUEUE, STREAM },

	{ IPPROTO_TCP, TCP_NODELAY, STREAM },
	{ IPPROTO_TCP, TCP_CORK, STREAM },
	{ IPPROTO_TCP, TCP_MAXSEG, STREAM },
	{ IPPROTO_TCP, TCP_KEEPIDLE, STREAM },
	{ IPPROTO_TCP, TCP_KEEPINTVL, STREAM },
	{ IPPROTO_TCP, TCP_KEEPCNT, STREAM },
	{ IPPROTO_TCP, TCP_SYNCNT, USE_TCP },
	{ IPPROTO_TCP, TCP_LINGER2, STREAM },
	{ IPPROTO_TCP, TCP_DEFER_ACCEPT, USE_TCP },
	{ IPPROTO_TCP, TCP_DEFER_ACCEPT, USE_INHERITED, NOTED },
	{ IPPROTO_TCP, TCP_WINDOW_CLAMP, STREAM },
	{ IPPROTO_TCP, TCP_QUICKACK, USE_TCP },
	{ IPPROTO_TCP, TCP_CONGESTION, STREAM, PLAIN, 16 },
	{ IPPROTO_TCP, TCP_USER_TIMEOUT, STREAM },
	{ IPPROTO_TCP, TCP_NOTSENT_LOWAT, STREAM },
	{ IPPROTO_TCP, TCP_THIN_LINEAR_TIMEOUTS, STREAM },
	{ IPPROTO_TCP, TCP_FASTOPEN, USE_TCP },
	{ IPPROTO_TCP, TCP_FASTOPEN_CONNECT, USE_TCP },
	{ IPPROTO_TCP, TCP_FASTOPEN_NO_COOKIE, USE_TCP },
	{ IPPROTO_TCP, TCP_INQ, STREAM },
	{ IPPROTO_TCP, TCP_SAVE_SYN, STREAM, FOREIGN },
	{ IPPROTO_TCP, TCP_RTO_MAX_MS, USE_TCP },
	{ IPPROTO_TCP, TCP_RTO_MIN_US, USE_TCP },
	{ IPPROTO_TCP, TCP_DELACK_MAX_US, USE_TCP },
};

_Static_assert(ARRAY_SIZE(table) <= OPTIONS_MAX, "OPTIONS_MAX is too small");

static int as_int(const struct option_value *value)
{
	int number;

	memcpy(&number, value->bytes, sizeof(number));
	return number;
}

static bool read_value(int fd, const struct option *option, struct option_value *ret)
{
	socklen_t size = option->size ?: sizeof(int);

	memset(ret, 0, sizeof(*ret));
	if (option->kind == MEMORY) {
		uint32_t info[SK_MEMINFO_OPTMEM + 1] = { 0 };

		size = sizeof(info);
		getsockopt(fd, option->level, option->name, info, &size);
		ret->bytes[0] = info[SK_MEMINFO_OPTMEM] != 0;
		return true;
	}
	if (getsockopt(fd, option->level, option->name, ret->bytes, &size) < 0)
		return false;
	ret->size = size;
	return true;
}

static int get_baseline(struct option_reader *reader, int family, struct option_baseline **ret)
{
	struct option_baseline **slot = &reader->baselines[family_index(family)];
	int64_t now = time_now();
	scoped_fd fd = -1;

	if (!*slot || now - (*slot)->taken > BASELINE_LIFE) {
		fd = checked(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
		if (fd < 0)
			return fd;
		if (!*slot && !(*slot = malloc(sizeof(**slot))))
			return -ENOMEM;
		(*slot)->taken = now;
		(*slot)->surveyed = 0;
		for (size_t i = 0; i < ARRAY_SIZE(table); i++)
			if (!read_value(fd, &table[i], &(*slot)->values[i]))
				(*slot)->values[i].size = UNSUPPORTED;
	}
	*ret = *slot;
	return 0;
}

void option_reader_clear(struct option_reader *reader)
{
	for (size_t i = 0; i < ARRAY_SIZE(reader->baselines); i++) {
		free(reader->baselines[i]);
		reader->baselines[i] = NULL;
	}
}

/* Some options are set under one name and show under another. */
static int shows_as(int name)
{
	switch (name) {
	case SO_BINDTODEVICE:
		return SO_BINDTOIFINDEX;
	case SO_RCVTIMEO_NEW:
		return SO_RCVTIMEO;
	case SO_SNDTIMEO_NEW:
		return SO_SNDTIMEO;
	default:
		return name;
	}
}

/* Returns the uses for which the option is listed. */
static unsigned int suspect(struct option_reader *reader, int level, int name)
{
	unsigned int uses = 0;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (table[i].level == level && table[i].name == name) {
			reader->suspected[i] = true;
			uses |= table[i].uses;
		}
	}
	return uses;
}

bool options_suspect(struct option_reader *reader, int level, int name)
{
	unsigned int uses = suspect(reader, level, level == SOL_SOCKET ? shows_as(name) : name);

	if (!uses)
		suspect(reader, SOL_SOCKET, SO_MEMINFO);
	return uses & USE_TCP;
}

void options_suspect_each(struct option_reader *reader, bool (*may_be_set)(int level, int name))
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		reader->suspected[i] |= table[i].kind == BUFFER_LOCK || table[i].kind == BUFFER ||
					may_be_set(table[i].level, table[i].name);
}

int options_read(struct option_reader *reader, int fd, int family, enum socket_use use, bool all,
		 struct options *ret)
{
	struct option_baseline *baseline;
	int locks = 0, r = get_baseline(reader, family, &baseline);

	ret->count = 0;
	ret->foreign = ret->bound = false;
	if (r < 0)
		return r;
	/* The container's sysctls can give all its sockets other defaults than the host's. */
	all |= !(baseline->surveyed & use);
	baseline->surveyed |= use;
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		const struct option_value *usual = &baseline->values[i];
		struct option_change *change = &ret->changes[ret->count];
		const struct option *option = &table[i];
		int lock = option->name == SO_SNDBUF ? SEND_BUFFER_LOCKED : RECEIVE_BUFFER_LOCKED;

		if (!(option->uses & use) || (!all && !reader->suspected[i]) ||
		    usual->size == UNSUPPORTED || (option->kind == BUFFER && !(locks & lock)) ||
		    !read_value(fd, option, &change->value))
			continue;
		if (option->kind != BUFFER && usual->size == change->value.size &&
		    memcmp(usual->bytes, change->value.bytes, sizeof(usual->bytes)) == 0)
			continue;
		change->index = i;
		reader->suspected[i] = true;
		ret->bound |= option->level == SOL_SOCKET && option->name == SO_BINDTOIFINDEX;
		if (option->kind == BUFFER_LOCK)
			locks = as_int(&change->value);
		else if (option->kind == FOREIGN || option->kind == MEMORY)
			ret->foreign = true;
		else
			ret->count++;
	}
	r = unlisted_find(&reader->unlisted, fd, family);
	ret->foreign |= r > 0;
	return MIN(r, 0);
}

int options_apply(const struct options *options, int fd, int family)
{
	int first = 0;

	for (size_t i = 0; i < options->count; i++) {
		const struct option_value *value = &options->changes[i].value;
		const struct option *option = &table[options->changes[i].index];
		int r;

		if (option->kind == NOTED || (option->level == IPPROTO_IPV6 && family != AF_INET6))
			continue;
		if (option->kind == BUFFER)
			r = socket_set(fd, option->level, option->name, as_int(value) / 2);
		else
			r = checked(setsockopt(fd, option->level, option->name, value->bytes,
					       value->size));
		first = first ?: r;
	}
	return first;
}

int options_get(const struct options *options, int level, int name)
{
	for (size_t i = 0; i < options->count; i++) {
		const struct option *option = &table[options->changes[i].index];

		if (option->level == level && option->name == name)
			return as_int(&options->changes[i].value);
	}
	return 0;
}
