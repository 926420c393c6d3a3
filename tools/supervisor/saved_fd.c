/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "saved_fd.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "unixsock.h"

#define NAME_PREFIX "b4ns1"

uint64_t random_key(void)
{
	uint64_t key;

	/* So short a read cannot fail once the kernel has entropy, which it waits for. */
	while (getrandom(&key, sizeof(key), 0) != sizeof(key))
		;
	return key;
}

/* FNV-1a */
uint64_t hash_text(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}

struct saved_fd saved_for_container(const char *id, pid_t pid)
{
	struct saved_fd saved = { .kind = SAVED_CONTAINER, .detail = hash_text(id), .pid = pid };

	saved.key = saved.owner = random_key();
	short_name(id, saved.text);
	return saved;
}

static void replace(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text = to;
}

void saved_to_name(const struct saved_fd *saved, char ret[SAVED_NAME_MAX])
{
	snprintf(ret, SAVED_NAME_MAX,
		 NAME_PREFIX ",%" PRIx32 ",%" PRIx64 ",%" PRIx64 ",%" PRIx64 ",%" PRIx32 ",%s",
		 saved->kind, saved->key, saved->owner, saved->detail, (uint32_t)saved->pid,
		 saved->text);
	/* Colons separate the names in $LISTEN_FDNAMES. */
	replace(ret, ':', '|');
}

bool saved_from_name(const char *name, struct saved_fd *ret)
{
	uint64_t numbers[5];

	if (strncmp(name, NAME_PREFIX ",", sizeof(NAME_PREFIX)) != 0)
		return false;
	name += sizeof(NAME_PREFIX);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		char *end;

		numbers[i] = strtoull(name, &end, 16);
		if (end == name || *end != ',')
			return false;
		name = end + 1;
	}
	if (numbers[0] >= SAVED_KINDS || numbers[4] > INT32_MAX ||
	    strlen(name) >= sizeof(ret->text))
		return false;
	*ret = (struct saved_fd){
		.kind = (uint32_t)numbers[0],
		.key = numbers[1],
		.owner = numbers[2],
		.detail = numbers[3],
		.pid = (int32_t)numbers[4],
	};
	memcpy(ret->text, name, strlen(name));
	replace(ret->text, '|', ':');
	return true;
}

int message_send(int sock, enum verb verb, const struct saved_fd *saved, int fd)
{
	struct message message = { .verb = verb };
	ssize_t n;

	if (saved)
		message.saved = *saved;
	n = unix_send_fd(sock, &message, sizeof(message), fd);
	return n < 0 ? (int)n : 0;
}

int message_receive(int sock, struct message *ret, int *fd)
{
	ssize_t n;

	*fd = -1;
	n = unix_receive_fd(sock, ret, sizeof(*ret), fd);
	/* The kernel reports once that the peer left messages unread; its own still follow. */
	if (n == -ECONNRESET)
		n = unix_receive_fd(sock, ret, sizeof(*ret), fd);
	if (n == -EAGAIN)
		return -EAGAIN;
	if (n != sizeof(*ret) && n != -EMFILE)
		return -EPIPE;
	ret->saved.text[sizeof(ret->saved.text) - 1] = '\0';
	return 0;
}
