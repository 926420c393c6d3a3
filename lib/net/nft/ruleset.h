/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/*
 * A namespace's nftables rules, iptables-nft's among them, reduced to what they do to the first
 * packet of a forwarded TCP connection. What we do not understand may match, and may do harm.
 */

#include "net/devices.h"
#include "net/netlink.h"

/* All that a rule can ask about the packet, as nftables would load it. */
struct packet {
	uint8_t network[40], transport[4];
	char in_name[DEVICE_NAME_SIZE], out_name[DEVICE_NAME_SIZE];
	uint32_t in, out, mark, state, destination_type;
	uint16_t ethertype;
	uint8_t family, protocol;
};

struct rule_test {
	uint8_t offset, size; /* in struct packet; a size of 0 for a test that we cannot make */
	uint8_t operation;    /* enum nft_cmp_ops */
	uint8_t mask[16], value[16];
};

enum rule_action {
	ACTION_NONE,
	ACTION_ACCEPT,
	ACTION_MASQUERADE,
	ACTION_RETURN,
	ACTION_JUMP,
	ACTION_GOTO,
	ACTION_HARM, /* it drops, diverts or marks the packet */
};

struct rule {
	size_t first_test, n_tests;
	bool never;
	enum rule_action action;
	uint64_t target;
};

struct chain {
	uint64_t id;
	int family, hook; /* the hook is -1 for a chain that is only jumped to */
	bool drops;
	size_t first_rule, n_rules;
};

/* Start from all zeroes. */
struct ruleset {
	struct chain *chains; /* sorted by id */
	struct rule *rules;
	struct rule_test *tests;
	size_t n_chains, n_rules, n_tests;
	bool filters; /* it does anything beyond Docker's DNS redirection */
};

int ruleset_load(struct ruleset *ruleset, struct mnl_socket *netfilter);
void ruleset_clear(struct ruleset *ruleset);
struct chain *ruleset_find_chain(const struct ruleset *ruleset, uint64_t id);

/* For net/nft/expressions.c: a chain's id, and the reader of a rule's NFTA_RULE_EXPRESSIONS. */
uint64_t chain_id(uint64_t table, const char *name);
int rule_read(struct ruleset *ruleset, struct rule *rule, uint64_t table,
	      const struct nlattr *list);

struct transit {
	struct ip from;
	struct endpoint to; /* the port is 0 if it is not known */
	const struct device *in, *out;
};

enum passage {
	PASSAGE_BLOCKED,
	PASSAGE_OPEN,
	PASSAGE_MASQUERADED,
};

enum passage ruleset_judge(const struct ruleset *ruleset, const struct transit *transit);
