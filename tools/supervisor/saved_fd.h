/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * All that must outlive a worker is a set of descriptors, each with a label.  The keeper
 * holds them, gives them to each new worker, and leaves copies with the service manager.
 */

#include "util.h"

/* In the order in which a new worker gets them. */
enum saved_kind {
	SAVED_ACTIVATED, /* a port's socket from the service manager */
	SAVED_CONTAINER, /* a file with its description; the key is the owner */
	SAVED_JOURNAL,	 /* stored after the owner's first ports, so it says that those are whole */
	SAVED_PORT,
	SAVED_SOCKET, /* a hand-over socket for one container */
	SAVED_LISTENER,
	SAVED_KINDS,
};

/* The owner of the shared ports. */
#define OWNER_SUPERVISOR 0

struct saved_fd {
	uint64_t key;	 /* unique */
	uint64_t owner;	 /* the container */
	uint64_t detail; /* a port's or listener's flags, or the hash of a container's id */
	int32_t pid;	 /* a container's first process */
	uint32_t kind;
	char text[96]; /* a port's spec, or a container's short name */
};

static inline uint64_t journal_key(uint64_t owner)
{
	return ~owner;
}

static inline uint64_t socket_key(uint64_t owner)
{
	return owner + 1;
}

uint64_t random_key(void);
uint64_t hash_text(const char *text);

/* The label for a new container. */
struct saved_fd saved_for_container(const char *id, pid_t pid);

/* The label as a name for the service manager's descriptor store.  Later versions must read it. */
#define SAVED_NAME_MAX 192
void saved_to_name(const struct saved_fd *saved, char ret[SAVED_NAME_MAX]);
bool saved_from_name(const char *name, struct saved_fd *ret);

/* What the keeper and the worker tell each other, over a pair of SOCK_SEQPACKET sockets each. */
enum verb {
	/* Either way */
	VERB_ADD,
	/* To the worker */
	VERB_START,  /* all old descriptors but the listeners have been sent */
	VERB_END,    /* this container's last process has gone */
	VERB_FINISH, /* release the ports, and exit once all relayed data has been passed on */
	/* To the keeper */
	VERB_READY,
	VERB_DROP,
	VERB_SYNC,   /* answer with one byte */
	VERB_DEFER,  /* this listener cannot be served now */
	VERB_REFUSE, /* nor ever: its container must not run */
};

struct message {
	uint64_t verb;
	struct saved_fd saved;
};

/* @saved may be NULL and @fd negative.  Returns 0 or a negative errno. */
int message_send(int sock, enum verb verb, const struct saved_fd *saved, int fd);

/* Returns 0, -EAGAIN or -EPIPE.  *@fd is -1 if none came, or there was no room for it. */
int message_receive(int sock, struct message *ret, int *fd);
