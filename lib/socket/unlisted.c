/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "socket/unlisted.h"

#include <netinet/in.h>

static const int levels[] = { SOL_SOCKET, IPPROTO_TCP, IPPROTO_IP, IPPROTO_IPV6 };

#define NAMES (int)(sizeof(((struct unlisted *)NULL)->names[0]) * NBBY)

void unlisted_add(struct unlisted *unlisted, int level, int name)
{
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		if (levels[i] == level && name >= 0 && name < NAMES) {
			setbit(unlisted->names[i], name);
			unlisted->any = true;
		}
	}
}

static bool differs(int fd, int sample, int level, int name)
{
	uint8_t theirs[32] = { 0 }, usual[32] = { 0 };

	return getsockopt(sample, level, name, usual, &(socklen_t){ sizeof(usual) }) == 0 &&
	       getsockopt(fd, level, name, theirs, &(socklen_t){ sizeof(theirs) }) == 0 &&
	       memcmp(theirs, usual, sizeof(usual)) != 0;
}

int unlisted_find(const struct unlisted *unlisted, int fd, int family)
{
	scoped_fd sample = -1;

	if (!unlisted->any)
		return 0;
	sample = checked(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
	if (sample < 0)
		return sample;
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		for (int name = 0; name < NAMES; name++)
			if (isset(unlisted->names[i], name) && differs(fd, sample, levels[i], name))
				return 1;
	return 0;
}
