/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A stand-in stays for as long as the forwarder that it stands for would.  It waits on a socket,
 * beside the records, for the wrapper to name a container in its network namespace.  The first
 * such container decides who serves the ports: a later change would cut its connections.  They
 * go back to the forwarder only if the supervisor has lost them, and cannot take them again.
 */

#include "base/address.h"
#include "record.h"
#include "wrap.h"

enum custody {
	HELD_BACK,  /* nobody has the ports yet, since an accelerated container is expected */
	FORWARDED,  /* the real forwarder has them, for now */
	KEPT,	    /* the real forwarder has them, for good */
	SUPERVISED, /* the supervisor has them */
};

struct forwarder {
	enum custody custody;
	char *ports; /* in the syntax of -p; release() may be the one to set it */
	char *id;    /* the container under whose name the supervisor has them */

	struct b4ns_error why_kept;

	/* Make the real forwarder let go of the ports, or take them.  0 or a negative errno. */
	int (*release)(struct forwarder *forwarder, struct b4ns_error *err);
	int (*resume)(struct forwarder *forwarder, struct b4ns_error *err);

	int end;   /* readable when the real forwarder would end */
	int other; /* a further descriptor to wait for, or -1 */
	void (*on_other)(struct forwarder *forwarder);

	int sock;
	char *sock_path;
};

/*
 * For podman's forwarders, before they bind a port.  Frees the ports of containers that have ended,
 * and says whether to start HELD_BACK.
 */
bool stand_in_prepare(const struct wrapped *wrapped);

/* Each opens the socket of a stand-in that knows this much.  0 or a negative errno. */
int stand_in_open_for_netns(struct forwarder *forwarder, int netns);
int stand_in_open_for_address(struct forwarder *forwarder, const struct ip *address);

/* Acts on a container in @netns.  An error means that nobody can have the ports. */
int stand_in_settle(struct forwarder *forwarder, struct json_object *record, int netns,
		    struct b4ns_error *err);

/* Has the real forwarder take the ports if they are held back. @custody is FORWARDED or KEPT. */
int stand_in_forward(struct forwarder *forwarder, enum custody custody, struct b4ns_error *err);

/* Returns at the forwarder's end. */
void stand_in_serve(struct forwarder *forwarder);

void stand_in_close(struct forwarder *forwarder);

/* The wrapper's side.  @netns may be negative. */
bool stand_ins_exist(int netns);

/* Has those of @netns settle on the record @id.  Returns how many did, or a negative errno. */
int stand_ins_tell(int netns, const char *id, struct b4ns_error *err);
