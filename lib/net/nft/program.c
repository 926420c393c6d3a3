/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/nft/program.h"

#include "base/map.h"

#define STEPS_MAX (8 * RULES_MAX)

uint64_t name_id(uint64_t table, const char *name)
{
	return hash_bytes(table + 1, name, strlen(name) + 1);
}

static int compare_chains(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

static int compare_entrances(const void *left, const void *right)
{
	const struct entrance *a = left, *b = right;

	return (a->priority > b->priority) - (a->priority < b->priority);
}

struct chain *ruleset_find_chain(const struct ruleset *ruleset, uint64_t id)
{
	struct chain key = { .id = id };

	if (ruleset->n_chains == 0)
		return NULL;
	return bsearch(&key, ruleset->chains, ruleset->n_chains, sizeof(key), compare_chains);
}

int ruleset_add_chain(struct ruleset *ruleset, const struct chain *chain,
		      const struct entrance *entrance)
{
	if (ruleset->n_chains == RULES_MAX)
		return -E2BIG;
	if (!ARRAY_APPEND(ruleset->chains, ruleset->n_chains) ||
	    (entrance && !ARRAY_APPEND(ruleset->entrances, ruleset->n_entrances)))
		return -ENOMEM;
	ruleset->chains[ruleset->n_chains - 1] = *chain;
	if (entrance) {
		ruleset->entrances[ruleset->n_entrances - 1] = *entrance;
		ruleset->filters |= entrance->drops;
	}
	return 0;
}

void ruleset_sort(struct ruleset *ruleset)
{
	if (ruleset->n_chains > 0)
		qsort(ruleset->chains, ruleset->n_chains, sizeof(struct chain), compare_chains);
	if (ruleset->n_entrances > 0)
		qsort(ruleset->entrances, ruleset->n_entrances, sizeof(struct entrance),
		      compare_entrances);
}

void ruleset_clear(struct ruleset *ruleset)
{
	for (size_t i = 0; i < ruleset->n_sets; i++)
		free(ruleset->sets[i].elements);
	free(ruleset->sets);
	free(ruleset->chains);
	free(ruleset->entrances);
	free(ruleset->steps);
	*ruleset = (struct ruleset){ 0 };
}

struct operand operand_of(size_t offset, size_t size, const void *mask)
{
	struct operand operand = { offset, MIN(size, VALUE_MAX) };

	memset(operand.mask, 0xff, operand.size);
	if (mask)
		memcpy(operand.mask, mask, operand.size);
	return operand;
}

struct builder rule_begin(struct ruleset *ruleset, struct chain *chain, uint64_t table)
{
	struct builder rule = { ruleset, chain, table, ruleset->n_steps };

	if (chain->n_steps == 0)
		chain->first_step = ruleset->n_steps;
	if (ruleset->n_rules++ >= RULES_MAX)
		rule.error = -E2BIG;
	/* A chain's rules come together, unless the rules have changed meanwhile. */
	else if (chain->first_step + chain->n_steps != ruleset->n_steps)
		rule.error = -EINTR;
	return rule;
}

void rule_add(struct builder *rule, const struct step *step)
{
	struct ruleset *ruleset = rule->ruleset;

	if (rule->error || rule->ended)
		return;
	if (ruleset->n_steps == STEPS_MAX)
		rule->error = -E2BIG;
	else if (!ARRAY_APPEND(ruleset->steps, ruleset->n_steps))
		rule->error = -ENOMEM;
	else
		ruleset->steps[ruleset->n_steps - 1] = *step;
	rule->ended = step->kind == STEP_VERDICT;
}

void rule_test(struct builder *rule, struct operand operand, const void *low, const void *high,
	       bool inverted)
{
	struct step step = { STEP_TEST, inverted, operand };

	memcpy(step.low, low, operand.size);
	memcpy(step.high, high, operand.size);
	rule_add(rule, &step);
}

void rule_doubt(struct builder *rule)
{
	rule_test(rule, operand_of(offsetof(struct packet, mystery), 1, NULL), "", "", false);
}

void rule_act(struct builder *rule, enum action action)
{
	rule_add(rule, &(struct step){ STEP_VERDICT, .verdict.action = action });
}

/* Docker leads 127.0.0.11:53 to its resolver, by rules in the container. */
static bool selects_docker_dns(const struct step *step)
{
	static const uint8_t resolver[] = { 127, 0, 0, 11 };
	const struct operand *operand = &step->operand;
	struct operand plain = operand_of(operand->offset, sizeof(resolver), NULL);

	return step->kind == STEP_TEST && !step->inverted &&
	       (operand->offset == address_at(true, false) ||
		operand->offset == address_at(true, true)) &&
	       memcmp(operand, &plain, sizeof(plain)) == 0 && memcmp(step->low, resolver, 4) == 0 &&
	       memcmp(step->high, resolver, 4) == 0;
}

int rule_end(struct builder *rule)
{
	struct ruleset *ruleset = rule->ruleset;
	const struct step *first;
	bool harmless;

	rule_act(rule, ACTION_CONTINUE);
	if (rule->error)
		return rule->error;
	rule->chain->n_steps = ruleset->n_steps - rule->chain->first_step;
	first = &ruleset->steps[rule->first_step];
	/* Legacy iptables ends each chain of the user's with such a rule. */
	harmless = first->kind == STEP_VERDICT && first->verdict.action == ACTION_RETURN;
	for (const struct step *step = first; step->kind != STEP_VERDICT; step++)
		harmless |= selects_docker_dns(step);
	ruleset->filters |= !harmless;
	return 0;
}
