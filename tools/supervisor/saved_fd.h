/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * All that must outlive a worker is a set of descriptors, each with a label.  The keeper
 * holds them, gives them to each new worker, and leaves copies with the service manager.
 */

#include "supervisor.h"

/*
 * A "container" is one of the library's: a network namespace, with one journal and one set of
 * ports.  What an engine calls a container is a member of it.  The numbers are stored.
 */
enum saved_kind {
	SAVED_ACTIVATED, /* a port's socket from the service manager */
	SAVED_CONTAINER, /* a file with its description; the key is the owner */
	SAVED_JOURNAL,	 /* stored after the owner's first ports, so it says that those are whole */
	SAVED_PORT,
	SAVED_SOCKET, /* a hand-over socket for one container */
	SAVED_LISTENER,
	SAVED_MEMBER,	  /* a file with its description; it goes with its last listener */
	SAVED_NETNS,	  /* a namespace that was given ports; it keeps the container going */
	SAVED_LEFT_PORTS, /* a file that lists the ports that the engine's forwarder keeps */
	SAVED_CONNECTION, /* a runtime's, which had sent nothing when the last keeper stopped */
	SAVED_KINDS,
};

/* The owner of the shared ports. */
#define OWNER_SUPERVISOR 0

struct saved_fd {
	uint64_t key;	/* unique */
	uint64_t owner; /* the container */
	/*
	 * Of a container, the hash of its id; of a port, its flags; of a listener, its flags and the
	 * member_tag(); of a member or namespace, a network_detail().
	 */
	uint64_t detail;
	int32_t pid; /* the first process of a container or member */
	uint32_t kind;
	char text[PORTS_ID_MAX + 1]; /* a port's spec, a namespace's id, or a short name */
};

/* What there is one of has a key that follows from the owner's, which is random. */

static inline uint64_t journal_key(uint64_t owner)
{
	return ~owner;
}

static inline uint64_t socket_key(uint64_t owner)
{
	return owner + 1;
}

static inline uint64_t left_ports_key(uint64_t owner)
{
	return owner + 2;
}

static inline uint64_t member_key(uint64_t owner, uint64_t id_hash)
{
	return owner ^ id_hash;
}

static inline uint64_t netns_key(uint64_t owner, uint64_t id_hash)
{
	return ~member_key(owner, id_hash);
}

/* What a member and its listeners have in common; 0 for a listener that version 0.1 stored. */
static inline uint32_t member_tag(const struct saved_fd *saved)
{
	return (saved->kind == SAVED_LISTENER ? saved->detail : saved->key ^ saved->owner) >> 32;
}

/* A namespace's inode, or 0 if nobody may join it, and a hash of the settings, 0 for the defaults. */
static inline uint64_t network_detail(uint32_t inode, uint32_t settings)
{
	return (uint64_t)inode << 32 | settings;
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
	VERB_START,  /* all old descriptors but the namespaces and listeners have been sent */
	VERB_END,    /* this container, member or namespace has gone */
	VERB_ANSWER, /* a client's connection, which waits for all before it to have been done */
	VERB_FINISH, /* release the ports, and exit once all relayed data has been passed on */
	/* To the keeper */
	VERB_READY,
	VERB_DROP,
	VERB_SYNC,   /* answer with one byte */
	VERB_DEFER,  /* this listener or namespace cannot be served now */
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
