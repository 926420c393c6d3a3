/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The form to which nftables and iptables rules are both reduced. For net/nft alone. */

#include "net/nft/ruleset.h"

#define RULES_MAX 100000
#define VALUE_MAX 16
#define KEY_MAX 64

/* What rules can change. */
struct marks {
	uint32_t packet, connection;
};

/* All that a rule can ask about a packet, as nftables would load it. */
struct packet {
	struct marks marks;
	uint8_t network[40], transport[14];
	uint16_t ethertype;
	char in_name[DEVICE_NAME_SIZE], out_name[DEVICE_NAME_SIZE];
	uint32_t in, out, state, status;
	uint32_t address_type[2], address_type_bit[2]; /* of the source and the destination */
	uint8_t family, protocol, direction, type;
	uint8_t mystery[VALUE_MAX]; /* never known */
};

#define FIELD(name) offsetof(struct packet, name), sizeof(((struct packet *)NULL)->name)
#define PORT_AT(destination) (offsetof(struct packet, transport) + ((destination) ? 2 : 0))

static inline size_t address_at(bool v4, bool destination)
{
	return offsetof(struct packet, network) +
	       (v4 ? 12 + 4 * destination : 8 + 16 * destination);
}

/* Some bytes of the packet, ANDed with @mask and then XORed with @flip. */
struct operand {
	uint8_t offset, size;
	uint8_t mask[VALUE_MAX], flip[VALUE_MAX];
};

struct verdict {
	enum action {
		ACTION_CONTINUE,
		ACTION_ACCEPT,
		ACTION_MASQUERADE,
		ACTION_RETURN,
		ACTION_JUMP,
		ACTION_GOTO,
		ACTION_DROP,
		ACTION_DIVERT, /* or anything else that we cannot follow */
	} action;
	uint64_t chain;
};

/* A rule is a run of these, which ends with a STEP_VERDICT. */
struct step {
	enum {
		STEP_TEST,   /* the operand is from @low to @high, as a big-endian number */
		STEP_MARK,   /* the mark at @at is ANDed with @keep, and XORed with the operand */
		STEP_KEY,    /* the operand is the next part of a key */
		STEP_LOOKUP, /* that key is in @set, or else has a verdict there */
		STEP_VERDICT,
	} kind;
	bool inverted;
	struct operand operand;
	union {
		struct {
			uint8_t low[VALUE_MAX], high[VALUE_MAX];
		};
		struct {
			uint32_t at, keep;
		};
		struct {
			uint32_t set;
			bool dispatches;
		};
		struct verdict verdict;
	};
};

struct chain {
	uint64_t id;
	size_t first_step, n_steps;
	bool serves; /* it deals only with addresses that stand for the engine's own services */
};

/* A chain that is attached to a hook. They are kept in order of priority. */
struct entrance {
	uint64_t chain;
	int family, hook, priority;
	bool drops, is_nat;
};

/* Its keys run from the first @key_size bytes to the second. Each part is padded to 4 bytes. */
struct element {
	struct verdict verdict;
	bool ends_interval;
	uint8_t keys[];
};

struct set {
	uint64_t id;
	size_t key_size, n_elements;
	char *elements; /* sorted by their lowest key */
	bool overlaps;	/* so their highest keys are in no order */
	bool unknown;	/* rules add to it, or it is too big */
	bool has_default;
	struct verdict fallback;
};

static inline size_t element_size(const struct set *set)
{
	return roundup(offsetof(struct element, keys) + 2 * set->key_size, sizeof(uint64_t));
}

static inline struct element *element_at(const struct set *set, size_t index)
{
	return (struct element *)(set->elements + index * element_size(set));
}

/* ---- program.c: building a ruleset ---- */

/* The id of a chain or set of that table. */
uint64_t name_id(uint64_t table, const char *name);
struct chain *ruleset_find_chain(const struct ruleset *ruleset, uint64_t id);

/* The chains can be found again after ruleset_sort(). */
int ruleset_add_chain(struct ruleset *ruleset, const struct chain *chain,
		      const struct entrance *entrance);
void ruleset_sort(struct ruleset *ruleset);

/* A rule that is being added. Its first error sticks, and nothing follows its verdict. */
struct builder {
	struct ruleset *ruleset;
	struct chain *chain;
	uint64_t table;
	size_t first_step;
	bool ended;
	int error;
};

struct builder rule_begin(struct ruleset *ruleset, struct chain *chain, uint64_t table);
void rule_add(struct builder *rule, const struct step *step);
void rule_test(struct builder *rule, struct operand operand, const void *low, const void *high,
	       bool inverted);
void rule_doubt(struct builder *rule);
void rule_act(struct builder *rule, enum action action);
int rule_end(struct builder *rule);

/* @mask may be NULL. */
struct operand operand_of(size_t offset, size_t size, const void *mask);

/* ---- The readers ---- */

static inline uint32_t attribute_number(const struct nlattr *attribute)
{
	return ntohl(attribute_u32(attribute));
}

/* An NFTA_DATA nest. The former returns the size of the value, or 0. */
size_t data_read_value(const struct nlattr *nest, uint8_t *ret, size_t size);
struct verdict data_read_verdict(const struct nlattr *nest, uint64_t table);

/* expressions.c: a rule's NFTA_RULE_EXPRESSIONS. */
void rule_read(struct builder *rule, int family, const struct nlattr *list);

/* xtables.c: the extensions of iptables, which both of its back ends use. */
struct extension {
	const char *name;
	int revision, family;
	const void *info;
	size_t size;
};

void rule_read_match(struct builder *rule, const struct extension *match);
void rule_read_target(struct builder *rule, const struct extension *target);

/* sets.c */
int set_read_elements(struct set *set, uint64_t table, const struct nlattr *list,
		      struct ruleset *ruleset);
void set_finish(struct set *set, bool has_intervals);
struct set *ruleset_add_set(struct ruleset *ruleset, uint64_t id, size_t key_size);
int set_add(struct set *set, const void *low, const void *high);

/* ---- packet.c and match.c: a packet of which only some bits are known ---- */

enum match {
	NO,
	MAYBE,
	YES
};

struct sighting {
	struct packet value, known;   /* the latter has ones where the former is valid */
	int stranger;		      /* the offset of an address that is anyone's, or -1 */
	const struct device *outside; /* the device that this address is behind */
	const struct route_summary *routes;
};

enum leg {
	LEG_FIRST,
	LEG_REPLY,
	LEG_LATER,
};

void packet_describe(struct sighting *packet, const struct transit *transit, enum leg leg);
void packet_put_end(struct sighting *packet, bool destination, const struct endpoint *end,
		    bool is_local);
/* Below the IP layer the devices are other ones, so there they are not @known. */
void packet_put_devices(struct sighting *packet, const struct device *in, const struct device *out,
			bool known);

/* An operand, as far as it is known. */
struct reading {
	const struct operand *operand;
	uint8_t least[VALUE_MAX], most[VALUE_MAX];
};

struct reading operand_read(const struct operand *operand, const struct sighting *packet);
enum match reading_within(const struct reading *reading, const struct sighting *packet,
			  const uint8_t *low, const uint8_t *high);

/* Calls @fn for each element that the key may match, and says whether there is one. */
typedef void (*element_fn)(void *userdata, const struct verdict *verdict);
enum match set_look_up(const struct set *set, const struct reading *parts, size_t n_parts,
		       const struct sighting *packet, element_fn fn, void *userdata);
