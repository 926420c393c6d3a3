/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* What "strace -f -y -s0" prints. */

#include "base/address.h"
#include "util.h"

/* name(arguments) = result */
struct call {
	pid_t pid;
	const char *name, *arguments, *result;
};

/* Cuts @text up in place.  Returns false if it is no whole call. */
bool call_parse(char *text, struct call *ret);

bool call_failed(const struct call *call);

/* Where argument @index starts, or "". */
const char *call_argument(const struct call *call, unsigned int index);

/* Whether @text has @word, and not only as part of a longer name. */
bool has_word(const char *text, const char *word);

/* Copies the name or number that @text starts with. */
#define WORD_MAX 48
char *copy_word(const char *text, char word[WORD_MAX]);

/* A descriptor, as in "3<socket:[1234]>". */
struct mention {
	int fd;
	uint64_t inode;
};

/* Finds the next socket in *@cursor, and moves past it. */
bool next_mention(const char **cursor, struct mention *ret);

/* Takes the "<...>" from descriptors and the padding from @text, in place. */
void strip_annotations(char *text);

struct address {
	int family; /* AF_INET for a mapped address too */
	struct ip ip;
	uint16_t port;
	char text[ENDPOINT_TEXT_MAX]; /* as the program spelt it */
};

/* Reads the first IPv4 or IPv6 socket address in @text. */
bool address_find(const char *text, struct address *ret);
