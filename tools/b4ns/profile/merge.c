/* SPDX-License-Identifier: LGPL-2.1-or-later */

/*
 * Runtimes feed a profile's rules to libseccomp in order, and pass over those that repeat the
 * default action.  Of two rules for one call, libseccomp keeps the one with fewer conditions, or
 * else the first.  So a rule of ours cannot be laid over the profile's: each rule that permits a
 * call is rewritten where it stands, under its own conditions, and no denial is touched.
 */

#include <linux/net.h>
#include <string.h>

#include "profile.h"
#include "settings.h"

#define NOTIFY "SCMP_ACT_NOTIFY"
#define MASKED_EQ "SCMP_CMP_MASKED_EQ"
#define FLAG_KILLABLE "SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV"

/* On 32-bit machines libseccomp also applies a rule for one of these to its socketcall(2) form. */
static const char *const socketcalls[] = {
	[SYS_SOCKET] = "socket",
	[SYS_BIND] = "bind",
	[SYS_CONNECT] = "connect",
	[SYS_LISTEN] = "listen",
	[SYS_ACCEPT] = "accept",
	[SYS_GETSOCKNAME] = "getsockname",
	[SYS_GETPEERNAME] = "getpeername",
	[SYS_SOCKETPAIR] = "socketpair",
	[SYS_SEND] = "send",
	[SYS_RECV] = "recv",
	[SYS_SENDTO] = "sendto",
	[SYS_RECVFROM] = "recvfrom",
	[SYS_SHUTDOWN] = "shutdown",
	[SYS_SETSOCKOPT] = "setsockopt",
	[SYS_GETSOCKOPT] = "getsockopt",
	[SYS_SENDMSG] = "sendmsg",
	[SYS_RECVMSG] = "recvmsg",
	[SYS_ACCEPT4] = "accept4",
	[SYS_RECVMMSG] = "recvmmsg",
	[SYS_SENDMMSG] = "sendmmsg",
};

static bool permits(struct json_object *object, const char *key)
{
	return member_is(object, key, "SCMP_ACT_ALLOW") || member_is(object, key, "SCMP_ACT_LOG");
}

static bool denies(struct json_object *rule)
{
	return !permits(rule, "action") && !member_is(rule, "action", NOTIFY);
}

static bool covers(struct json_object *rule, const char *syscall)
{
	return json_has_string(member(rule, "names"), syscall);
}

static bool repeats_default(struct json_object *profile, struct json_object *rule)
{
	return permits(rule, "action") &&
	       json_object_equal(member(rule, "action"), member(profile, "defaultAction"));
}

enum denial {
	NEVER,
	SOMETIMES,
	ALWAYS
};

static enum denial denial_of(struct json_object *profile, const char *syscall)
{
	enum denial denial = NEVER;

	array_foreach(rule, member(profile, "syscalls")) {
		if (!denies(rule) || !covers(rule, syscall))
			continue;
		if (!member(rule, "args") && !member(rule, "includes") && !member(rule, "excludes"))
			return ALWAYS;
		denial = SOMETIMES;
	}
	return denial;
}

/* A rule for @syscall alone, under the conditions of @model, which may be NULL. */
static struct json_object *new_rule(struct json_object *model, const char *syscall, bool notify)
{
	static const char *const kept[] = { "action", "args", "includes", "excludes" };
	struct json_object *rule = new_object();

	array_add_string(ensure_array(rule, "names"), syscall);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		if (member(model, kept[i]))
			member_set(rule, kept[i], new_copy(member(model, kept[i])));
	if (notify)
		member_set_string(rule, "action", NOTIFY);
	return rule;
}

/* Takes over @rule.  Leaving out repeats is what lets a merged profile be merged again. */
static void add_once(struct json_object *rules, struct json_object *rule)
{
	array_foreach(other, rules) {
		if (json_object_equal(other, rule)) {
			json_object_put(rule);
			return;
		}
	}
	array_add(rules, rule);
}

static struct json_object *condition_on(struct json_object *rule, unsigned int arg)
{
	array_foreach(condition, member(rule, "args"))
		if (member_number(condition, "index") == arg)
			return condition;
	return NULL;
}

static struct json_object *add_condition(struct json_object *rule, unsigned int arg, const char *op,
					 uint64_t value)
{
	struct json_object *condition = array_add(ensure_array(rule, "args"), new_object());

	member_set_number(condition, "index", arg);
	member_set_number(condition, "value", value);
	member_set_string(condition, "op", op);
	return condition;
}

/* A rule can test an argument only once, so a further test must fit into the one that is there. */
static bool fits(struct json_object *rule, const struct b4ns_filter_rule *trap)
{
	for (unsigned int i = 0; i < trap->n_forms; i++) {
		for (unsigned int arg = 0; arg < ARRAY_SIZE(trap->forms[i].mask); arg++) {
			struct json_object *existing = condition_on(rule, arg);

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
		condition_on(rule, arg) ?: add_condition(rule, arg, MASKED_EQ, 0);
	bool masked = member_is(condition, "op", MASKED_EQ);
	uint64_t mask = masked ? member_number(condition, "value") : UINT64_MAX;
	uint64_t value = member_number(condition, masked ? "valueTwo" : "value") & mask;

	if (bits & ~mask) {
		member_set_number(condition, "value", mask | bits);
		member_set_number(condition, "valueTwo", value | wanted);
	}
	return ((value ^ wanted) & mask & bits) == 0;
}

static void add_socketcall(struct json_object *rules, struct json_object *model, unsigned int call,
			   bool notify)
{
	struct json_object *rule = new_rule(model, "socketcall", notify);

	add_condition(rule, 0, "SCMP_CMP_EQ", call);
	add_once(rules, rule);
}

/* Its number under socketcall(2), or 0. */
static unsigned int socketcall_of(const char *syscall)
{
	unsigned int call = ARRAY_SIZE(socketcalls) - 1;

	while (call && strcmp(socketcalls[call], syscall) != 0)
		call--;
	return call;
}

/* Adds our rules for the calls that @model permits.  With no @model, the default permits the rest. */
static void add_trap(struct json_object *rules, struct json_object *model,
		     const struct b4ns_filter_rule *trap)
{
	if (trap->n_forms == 0)
		add_once(rules, new_rule(model, trap->syscall, true));
	/* @model also permits the whole socketcall form, where a filter cannot see the arguments. */
	else if (model && !member(model, "args") && socketcall_of(trap->syscall))
		add_socketcall(rules, model, socketcall_of(trap->syscall), false);
	for (unsigned int i = 0; i < trap->n_forms; i++) {
		const struct b4ns_filter_form *form = &trap->forms[i];
		struct json_object *rule = new_rule(model, trap->syscall, form->trapped);
		bool needed = form->trapped || model;

		for (unsigned int arg = 0; arg < ARRAY_SIZE(form->mask) && needed; arg++)
			needed = !form->mask[arg] ||
				 narrow(rule, arg, form->mask[arg], form->value[arg]);
		if (needed)
			add_once(rules, rule);
		else
			json_object_put(rule);
	}
}

/* Puts what is left of @rule without @syscall into @rules. */
static void keep_without(struct json_object *rules, struct json_object *rule, const char *syscall)
{
	array_remove(member(rule, "names"), syscall);
	if (array_length(member(rule, "names")))
		array_add(rules, json_object_get(rule));
}

/* Whether conditions on socketcall(2) compete with the rule that is derived for @syscall. */
static bool socketcall_is_contested(struct json_object *profile, const char *syscall)
{
	unsigned int call = socketcall_of(syscall);

	if (!call)
		return false;
	array_foreach(rule, member(profile, "syscalls")) {
		struct json_object *first = condition_on(rule, 0);

		if (!covers(rule, "socketcall") || !member(rule, "args"))
			continue;
		if (!first || array_length(member(rule, "args")) > 1)
			return true;
		if (denies(rule) && (!member_is(first, "op", "SCMP_CMP_EQ") ||
				     member_number(first, "value") == call))
			return true;
	}
	return false;
}

/* Whether an earlier merge has left @rule: it lies within one form that is not trapped. */
static bool is_own_form(struct json_object *rule, const struct b4ns_filter_rule *trap)
{
	for (unsigned int i = 0; i < trap->n_forms; i++) {
		const struct b4ns_filter_form *form = &trap->forms[i];
		bool within = !form->trapped;

		for (unsigned int arg = 0; arg < ARRAY_SIZE(form->mask) && within; arg++) {
			struct json_object *condition = condition_on(rule, arg);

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
	if ((permits(profile, "defaultAction") || trap->n_forms) &&
	    denial_of(profile, trap->syscall) == SOMETIMES)
		return false;
	if (socketcall_is_contested(profile, trap->syscall))
		return false;
	array_foreach(rule, member(profile, "syscalls")) {
		if (!trap->n_forms || !permits(rule, "action") || !covers(rule, trap->syscall) ||
		    !member(rule, "args") || repeats_default(profile, rule) ||
		    is_own_form(rule, trap))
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
		if (!permits(rule, "action") || !covers(rule, trap->syscall)) {
			array_add(rules, json_object_get(rule));
			continue;
		}
		keep_without(rules, rule, trap->syscall);
		if (repeats_default(profile, rule))
			continue;
		add_trap(rules, rule, trap);
	}
	if (permits(profile, "defaultAction") && denial_of(profile, trap->syscall) == NEVER)
		add_trap(rules, NULL, trap);
	member_set(profile, "syscalls", rules);
}

static bool traps_socketcall(unsigned int filter_flags, unsigned int call)
{
	const struct b4ns_filter_rule *trap;

	for (unsigned int i = 0; (trap = b4ns_filter_get_rule(filter_flags, i)); i++)
		if (trap->socketcall == call)
			return true;
	return false;
}

/* Whether a denial of @syscall turns into one of its socketcall form with no further condition. */
static bool denies_socketcall_form(struct json_object *profile, const char *syscall)
{
	array_foreach(rule, member(profile, "syscalls"))
		if (denies(rule) && covers(rule, syscall) &&
		    array_length(member(rule, "args")) == (condition_on(rule, 0) ? 1 : 0))
			return true;
	return false;
}

/* A rule that permits socketcall(2) as a whole would win over ours, so it is spelt out. */
static void trap_socketcall(struct json_object *profile, unsigned int filter_flags)
{
	struct json_object *rules = new_array();

	array_foreach(rule, member(profile, "syscalls")) {
		if (!permits(rule, "action") || !covers(rule, "socketcall") ||
		    member(rule, "args") || repeats_default(profile, rule)) {
			array_add(rules, json_object_get(rule));
			continue;
		}
		keep_without(rules, rule, "socketcall");
		for (unsigned int call = 1; call < ARRAY_SIZE(socketcalls); call++)
			if (!denies_socketcall_form(profile, socketcalls[call]))
				add_socketcall(rules, rule, call,
					       traps_socketcall(filter_flags, call));
	}
	if (permits(profile, "defaultAction") && denial_of(profile, "socketcall") == NEVER)
		for (unsigned int call = 1; call < ARRAY_SIZE(socketcalls); call++)
			if (traps_socketcall(filter_flags, call) &&
			    denial_of(profile, socketcalls[call]) == NEVER)
				add_socketcall(rules, NULL, call, true);
	member_set(profile, "syscalls", rules);
}

/*
 * Where libseccomp applies a rule with conditions to socketcall(2), it passes over one that follows
 * a broader rule, but refuses a broader rule that follows it.  So the broad ones go first.
 */
static void put_socketcalls_first(struct json_object *profile)
{
	struct json_object *rules = new_array();

	for (int first = 1; first >= 0; first--)
		array_foreach(rule, member(profile, "syscalls"))
			if (first == (!denies(rule) && covers(rule, "socketcall") &&
				      array_length(member(rule, "names")) == 1 &&
				      array_length(member(rule, "args")) == 1 &&
				      member_is(condition_on(rule, 0), "op", "SCMP_CMP_EQ")))
				array_add(rules, json_object_get(rule));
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
	trap_socketcall(profile, filter_flags);
	put_socketcalls_first(profile);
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
	bool notifies = member_is(profile, "defaultAction", NOTIFY);

	if (b4ns_filter_parse_metadata(json_member_string(profile, "listenerMetadata")) !=
	    B4NS_FILTER_FOREIGN)
		return 0;
	array_foreach(rule, member(profile, "syscalls"))
		notifies |= member_is(rule, "action", NOTIFY);
	if (notifies)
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
