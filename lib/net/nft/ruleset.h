/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A namespace's netfilter rules, and what they would do to a connection. A host socket's packets
 * never meet them, so the kernel cannot be asked. What we do not understand may match, and may do harm.
 */

#include "net/devices.h"
#include "net/route.h"

/* Start from all zeroes. */
struct ruleset {
	struct chain *chains; /* sorted by id */
	struct entrance *entrances;
	struct step *steps;
	struct set *sets;
	size_t n_chains, n_entrances, n_steps, n_sets, n_rules, n_elements;
	bool filters;	/* it does anything beyond Docker's DNS redirection */
	int64_t expiry; /* when an element of a set times out, with no notice; or 0 */
};

/* Reads nftables, and so iptables-nft. -E2BIG and -EINTR say that the rules are unknown. */
int ruleset_load(struct ruleset *ruleset, struct mnl_socket *netfilter);

/* Adds a table of legacy iptables, with its entries as the kernel gives them. */
struct ipt_getinfo;
int ruleset_add_table(struct ruleset *ruleset, int family, const struct ipt_getinfo *info,
		      const void *entries);

void ruleset_clear(struct ruleset *ruleset);

/* A connection, as it passes one namespace. */
struct transit {
	int protocol;
	/*
	 * @from opens it. A port of 0 is unknown, and the wildcard address stands for every address
	 * that @routes do not place in this namespace or behind another device.
	 */
	struct endpoint from, to;
	const struct device *in, *out; /* NULL at an end that is in this namespace */
	const struct route_summary *routes;
	struct ip disguise; /* the address that masquerading gives it */
	bool established;   /* its first packet has passed already */
};

/* From worst to best. */
enum passage {
	PASSAGE_CLOSED,
	PASSAGE_UNSURE, /* a packet may be dropped, or is led elsewhere */
	PASSAGE_OPEN,
	PASSAGE_MASQUERADED,
};

/* Follows the first packet, a reply, and a later packet. */
enum passage ruleset_judge(const struct ruleset *ruleset, const struct transit *transit);
