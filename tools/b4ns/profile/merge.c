/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * Runtimes feed a profile's rules to libseccomp in order, and pass over those that repeat the
 * default action.  Of two rules for one call, libseccomp keeps the one with fewer conditions, or
 * else the first.  So a rule of ours cannot be laid over the profile's: each rule that permits a
 * call is rewritten where it stands, under its own conditions, and no denial is touched.
 */

#include <string.h>

#include "rules.h"
#include "settings.h"
#include "socketcall.h"

#define MASKED_EQ "SCMP_CMP_MASKED_EQ"
#define FLAG_KILLABLE "SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV"

/* A rule can test an argument only once, so a further test must fit into the one that is there. */
static bool fits(struct json_object *rule, const struct b4ns_filter_rule *trap)
{
	for (unsigned int i = 0; i < trap->n_forms; i++) {
		for (unsigned int arg = 0; arg < ARRAY_SIZE(trap->forms[i].mask); arg++) {
			struct json_object *existing = rule_condition_on(rule, arg);

			if (trap->forms[i].mask[arg] && existing &&
			    !member_is(existing, "op", MASKED_EQ) &&
			    !member_is(existing, "op", "SCMP_CMP_EQ"))
				return false;
		}
	}
	return true;
}

/* Returns false if no call can match @rule any more. */
static bool narrow(struct json_object *rule, unsigned int arg, uint64_t bits, uint64_t wanted)
{
	struct json_object *condition =
		rule_condition_on(rule, arg) ?: rule_add_condition(rule, arg, MASKED_EQ, 0);
	bool masked = member_is(condition, "op", MASKED_EQ);
	uint64_t mask = masked ? member_number(condition, "value") : UINT64_MAX;
	uint64_t value = member_number(condition, masked ? "valueTwo" : "value") & mask;

	if (bits & ~mask) {
		member_set_number(condition, "value", mask | bits);
		member_set_number(condition, "valueTwo", value | wanted);
	}
	return ((value ^ wanted) & mask & bits) == 0;
}

/* Adds our rules for the calls that @model permits.  With no @model, the default permits the rest. */
static void add_trap(struct json_object *rules, struct json_object *model,
		     const struct b4ns_filter_rule *trap)
{
	if (trap->n_forms == 0)
		rules_add_once(rules, rule_new(model, trap->syscall, true));
	/* @model also permits the whole socketcall form, where a filter cannot see the arguments. */
	else if (model && !member(model, "args") && socketcall_of(trap->syscall))
		socketcall_add_rule(rules, model, socketcall_of(trap->syscall), false);
	for (unsigned int i = 0; i < trap->n_forms; i++) {
		const struct b4ns_filter_form *form = &trap->forms[i];
		struct json_object *rule = rule_new(model, trap->syscall, form->trapped);
		bool needed = form->trapped || model;

		for (unsigned int arg = 0; arg < ARRAY_SIZE(form->mask) && needed; arg++)
			needed = !form->mask[arg] ||
				 narrow(rule, arg, form->mask[arg], form->value[arg]);
		if (needed)
			rules_add_once(rules, rule);
		else
			json_object_put(rule);
	}
}

/* Whether an earlier merge has left @rule: it lies within one form that is not trapped. */
static bool is_own_form(struct json_object *rule, const struct b4ns_filter_rule *trap)
{
	for (unsigned int i = 0; i < trap->n_forms; i++) {
		const struct b4ns_filter_form *form = &trap->forms[i];
		bool within = !form->trapped;

		for (unsigned int arg = 0; arg < ARRAY_SIZE(form->mask) && within; arg++) {
			struct json_object *condition = rule_condition_on(rule, arg);

			within = !form->mask[arg] ||
				 (member_is(condition, "op", MASKED_EQ) &&
				  member_number(condition, "value") == form->mask[arg] &&
				  member_number(condition, "valueTwo") == form->value[arg]);
		}
		if (within)
			return rule_tests_each_argument_once(rule);
	}
	return false;
}

static bool can_trap(struct json_object *profile, const struct b4ns_filter_rule *trap)
{
	unsigned int n_conditional = 0;

	/* "All but these" cannot be written, and a further condition may change which rule wins. */
	if ((rule_permits(profile, "defaultAction") || trap->n_forms) &&
	    profile_denial_of(profile, trap->syscall) == SOMETIMES)
		return false;
	if (socketcall_is_contested(profile, trap->syscall))
		return false;
	array_foreach(rule, member(profile, "syscalls")) {
		if (!trap->n_forms || !rule_permits(rule, "action") ||
		    !rule_covers(rule, trap->syscall) || !member(rule, "args") ||
		    rule_repeats_default(profile, rule) || is_own_form(rule, trap))
			continue;
		/* libseccomp joins overlapping rules in ways that depend on their number of tests. */
		if (++n_conditional > 1 || !rule_tests_each_argument_once(rule) ||
		    !fits(rule, trap))
			return false;
	}
	return true;
}

static void trap_syscall(struct json_object *profile, const struct b4ns_filter_rule *trap)
{
	struct json_object *rules = new_array();

	array_foreach(rule, member(profile, "syscalls")) {
		if (!rule_permits(rule, "action") || !rule_covers(rule, trap->syscall)) {
			array_add(rules, json_object_get(rule));
			continue;
		}
		rules_keep_without(rules, rule, trap->syscall);
		if (rule_repeats_default(profile, rule))
			continue;
		add_trap(rules, rule, trap);
	}
	if (rule_permits(profile, "defaultAction") &&
	    profile_denial_of(profile, trap->syscall) == NEVER)
		add_trap(rules, NULL, trap);
	member_set(profile, "syscalls", rules);
}

static int trap_all(struct json_object *profile, unsigned int filter_flags, struct b4ns_error *err)
{
	const struct b4ns_filter_rule *trap;
	int r = 0;

	for (unsigned int i = 0; (trap = b4ns_filter_get_rule(filter_flags, i)); i++) {
		if (can_trap(profile, trap))
			trap_syscall(profile, trap);
		else
			r = fail(
				err, 1,
				"its conditions on %s leave no way to trap that call, so fewer connections will be accelerated",
				trap->syscall);
	}
	socketcall_trap(profile, filter_flags);
	socketcall_put_first(profile);
	return r;
}

/* Which overlapping rules libseccomp accepts is not documented, so it is asked. */
static bool loads_where_base_does(struct json_object *base, struct json_object *merged)
{
	scoped_json before = new_copy(base);
	scoped_json after = new_copy(merged);

	if (profile_to_oci(before, "", NULL) < 0 || profile_to_oci(after, "", NULL) < 0)
		return true;
	/* Runtimes add the native one themselves. */
	array_add_string(ensure_array(before, "architectures"), "");
	array_foreach(name, member(before, "architectures")) {
		uint32_t arch = architecture_token(json_text(name));

		if (profile_compile(after, arch, -1) < 0 && profile_compile(before, arch, -1) == 0)
			return false;
	}
	return true;
}

/* We would answer another agent's calls by letting them proceed. */
static int refuse_other_agent(struct json_object *profile, struct b4ns_error *err)
{
	if (b4ns_filter_parse_metadata(json_member_string(profile, "listenerMetadata")) !=
	    B4NS_FILTER_FOREIGN)
		return 0;
	if (profile_notifies(profile))
		return fail(err, -EBUSY,
			    "it has " NOTIFY
			    " rules for another agent, and a container can have only one");
	return 0;
}

static void set_flags(struct json_object *profile, bool killable)
{
	struct json_object *flags = member(profile, "flags");

	/* The kernel refuses this together with a listener.  Runtimes load the filter just before
	 * execve(2), which leaves one thread. */
	array_remove(flags, "SECCOMP_FILTER_FLAG_TSYNC");
	array_remove(flags, FLAG_KILLABLE);
	/* Runtimes apply this one when a profile names no flags. */
	if (killable && !flags)
		array_add_string(ensure_array(profile, "flags"), "SECCOMP_FILTER_FLAG_SPEC_ALLOW");
	if (killable)
		array_add_string(ensure_array(profile, "flags"), FLAG_KILLABLE);
	else if (!array_length(flags))
		json_object_object_del(profile, "flags");
}

int profile_merge(struct json_object *profile, const char *listener_path, unsigned int filter_flags,
		  struct b4ns_error *err)
{
	scoped_json base = new_copy(profile);
	char metadata[B4NS_METADATA_MAX];
	int r = refuse_other_agent(profile, err) ?: trap_all(profile, filter_flags, err);

	if (r < 0)
		return r;
	if (!loads_where_base_does(base, profile))
		return fail(
			err, -EINVAL,
			"its rules for socket calls overlap, and would not load with ours; use 'b4ns setup', which leaves a profile as it is");
	set_flags(profile, filter_flags & B4NS_FILTER_KILLABLE);

	json_object_object_del(profile, "listenerPath");
	json_object_object_del(profile, "listenerMetadata");
	if (listener_path)
		member_set_string(profile, "listenerPath", listener_path);
	if (listener_path && r == 0) {
		b4ns_filter_format_metadata(filter_flags, metadata);
		member_set_string(profile, "listenerMetadata", metadata);
	}
	return r;
}
