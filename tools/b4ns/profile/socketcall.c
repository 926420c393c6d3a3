/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "socketcall.h"

#include <linux/net.h>
#include <string.h>

#include "rules.h"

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

void socketcall_add_rule(struct json_object *rules, struct json_object *model, unsigned int call,
			 bool notify)
{
	struct json_object *rule = rule_new(model, "socketcall", notify);

	rule_add_condition(rule, 0, "SCMP_CMP_EQ", call);
	rules_add_once(rules, rule);
}

unsigned int socketcall_of(const char *syscall)
{
	unsigned int call = ARRAY_SIZE(socketcalls) - 1;

	while (call && strcmp(socketcalls[call], syscall) != 0)
		call--;
	return call;
}

bool socketcall_is_contested(struct json_object *profile, const char *syscall)
{
	unsigned int call = socketcall_of(syscall);

	if (!call)
		return false;
	array_foreach(rule, member(profile, "syscalls")) {
		struct json_object *first = rule_condition_on(rule, 0);

		if (!rule_covers(rule, "socketcall") || !member(rule, "args"))
			continue;
		if (!first || array_length(member(rule, "args")) > 1)
			return true;
		if (rule_denies(rule) && (!member_is(first, "op", "SCMP_CMP_EQ") ||
					  member_number(first, "value") == call))
			return true;
	}
	return false;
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
		if (rule_denies(rule) && rule_covers(rule, syscall) &&
		    array_length(member(rule, "args")) == (rule_condition_on(rule, 0) ? 1 : 0))
			return true;
	return false;
}

/* A rule that permits socketcall(2) as a whole would win over ours, so it is spelt out. */
void socketcall_trap(struct json_object *profile, unsigned int filter_flags)
{
	struct json_object *rules = new_array();

	array_foreach(rule, member(profile, "syscalls")) {
		if (!rule_permits(rule, "action") || !rule_covers(rule, "socketcall") ||
		    member(rule, "args") || rule_repeats_default(profile, rule)) {
			array_add(rules, json_object_get(rule));
			continue;
		}
		rules_keep_without(rules, rule, "socketcall");
		for (unsigned int call = 1; call < ARRAY_SIZE(socketcalls); call++)
			if (!denies_socketcall_form(profile, socketcalls[call]))
				socketcall_add_rule(rules, rule, call,
						    traps_socketcall(filter_flags, call));
	}
	if (rule_permits(profile, "defaultAction") &&
	    profile_denial_of(profile, "socketcall") == NEVER)
		for (unsigned int call = 1; call < ARRAY_SIZE(socketcalls); call++)
			if (traps_socketcall(filter_flags, call) &&
			    profile_denial_of(profile, socketcalls[call]) == NEVER)
				socketcall_add_rule(rules, NULL, call, true);
	member_set(profile, "syscalls", rules);
}

/*
 * Where libseccomp applies a rule with conditions to socketcall(2), it passes over one that follows
 * a broader rule, but refuses a broader rule that follows it.  So the broad ones go first.
 */
void socketcall_put_first(struct json_object *profile)
{
	struct json_object *rules = new_array();

	for (int first = 1; first >= 0; first--)
		array_foreach(rule, member(profile, "syscalls"))
			if (first == (!rule_denies(rule) && rule_covers(rule, "socketcall") &&
				      array_length(member(rule, "names")) == 1 &&
				      array_length(member(rule, "args")) == 1 &&
				      member_is(rule_condition_on(rule, 0), "op", "SCMP_CMP_EQ")))
				array_add(rules, json_object_get(rule));
	member_set(profile, "syscalls", rules);
}
