/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * The container's NAT rules can lead a published port to another, as a nested Docker or Kubernetes
 * does. A reply is routed before it is translated back, so our rule must name that other port.
 * Connection tracking tells which it is, once a first packet has gone in.
 */

#include "inlet/entries.h"

struct translations {
	struct mnl_socket *conntrack; /* opened on demand */
	struct translation {
		int protocol;
		uint16_t published, real;
	} * known;
	size_t count;
};

void translations_clear(struct translations *translations);

/* The port that answered the last connection like @in that was asked about. */
uint16_t translations_guess(const struct translations *translations, const struct way_in *in);

/* The port that answers @in itself. */
uint16_t translations_ask(struct translations *translations, int netns, const struct way_in *in);
