/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "socket/label.h"

#include <sys/stat.h>

#include "base/map.h"

/*
 * The access time's seconds hold the address, and its nanoseconds the port and these. All stays
 * within what a 32-bit program's fstat() can report, so IPv6 addresses go by their place in a list.
 */
#define KIND_SHIFT 16
#define SHOWN_AS_V6 (1L << 18)
#define HOLDS_V6 (1L << 19)
#define ALL_BITS ((1L << 20) - 1)

/*
 * A new socket, whoever makes it, has the times of the socket that last used its inode's memory.
 * So a label is masked with a secret, and its modification time ties it to the inode's number.
 */
struct pad {
	uint32_t address;
	long bits, stamp;
};

static struct pad pad_for(const struct label_key *key, uint64_t inode)
{
	uint64_t mixed = hash_bytes(key->secret[0], &inode, sizeof(inode)) +
			 hash_bytes(key->secret[1], &inode, sizeof(inode));

	return (struct pad){ mixed, (long)(mixed >> 32) & ALL_BITS,
			     1 + (long)((key->secret[2] % 999999999 + inode) % 999999999) };
}

static int place_of(struct label_key *key, const struct ip *ip)
{
	uint32_t count = MIN(key->n_addresses, LABEL_ADDRESSES_MAX);

	for (uint32_t i = 0; i < count; i++)
		if (ip_equal(&key->addresses[i], ip))
			return i;
	if (count == LABEL_ADDRESSES_MAX)
		return -ENOSPC;
	key->addresses[count] = *ip;
	key->n_addresses = count + 1;
	return count;
}

int label_write(struct label_key *key, int fd, const struct label *label, ino_t *inode)
{
	const struct ip *ip = &label->endpoint.ip;
	long bits = label->endpoint.port | label->kind << KIND_SHIFT |
		    (label->family == AF_INET6 ? SHOWN_AS_V6 : 0) | (ip_is_v4(ip) ? 0 : HOLDS_V6);
	int32_t address = ip_is_v4(ip) ? 0 : place_of(key, ip);
	struct stat info;
	struct pad pad;

	if (address < 0)
		return address;
	if (fstat(fd, &info) < 0)
		return checked(-1);
	if (ip_is_v4(ip))
		memcpy(&address, ip_data(ip), sizeof(address));
	if (inode)
		*inode = info.st_ino;
	pad = pad_for(key, info.st_ino);
	return checked(futimens(
		fd, (struct timespec[]){ { (int32_t)(address ^ pad.address), bits ^ pad.bits },
					 { label->notes, pad.stamp } }));
}

struct label label_read(const struct label_key *key, int fd)
{
	struct label label = { LABEL_NONE };
	struct stat info;
	uint32_t address;
	struct pad pad;
	long bits;

	if (fstat(fd, &info) < 0)
		return label;
	pad = pad_for(key, info.st_ino);
	if (info.st_mtim.tv_nsec != pad.stamp)
		return label;
	bits = info.st_atim.tv_nsec ^ pad.bits;
	address = info.st_atim.tv_sec ^ pad.address;
	label.kind = bits >> KIND_SHIFT & 3;
	label.family = bits & SHOWN_AS_V6 ? AF_INET6 : AF_INET;
	label.endpoint.port = bits;
	label.notes = info.st_mtim.tv_sec;
	label.endpoint.ip = bits & HOLDS_V6 ? key->addresses[address % LABEL_ADDRESSES_MAX]
					    : ip_from_data(AF_INET, &address);
	return label;
}
