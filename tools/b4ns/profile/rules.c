/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rules.h"

bool rule_permits(struct json_object *object, const char *key)
{
	return member_is(object, key, "SCMP_ACT_ALLOW") || member_is(object, key, "SCMP_ACT_LOG");
}

bool rule_denies(struct json_object *rule)
{
	return !rule_permits(rule, "action") && !member_is(rule, "action", NOTIFY);
}

bool rule_covers(struct json_object *rule, const char *syscall)
{
	return json_has_string(member(rule, "names"), syscall);
}

bool rule_repeats_default(struct json_object *profile, struct json_object *rule)
{
	return rule_permits(rule, "action") &&
	       json_object_equal(member(rule, "action"), member(profile, "defaultAction"));
}

enum denial profile_denial_of(struct json_object *profile, const char *syscall)
{
	enum denial denial = NEVER;

	array_foreach(rule, member(profile, "syscalls")) {
		if (!rule_denies(rule) || !rule_covers(rule, syscall))
			continue;
		if (!member(rule, "args") && !member(rule, "includes") && !member(rule, "excludes"))
			return ALWAYS;
		denial = SOMETIMES;
	}
	return denial;
}

struct json_object *rule_new(struct json_object *model, const char *syscall, bool notify)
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

void rules_add_once(struct json_object *rules, struct json_object *rule)
{
	array_foreach(other, rules) {
		if (json_object_equal(other, rule)) {
			json_object_put(rule);
			return;
		}
	}
	array_add(rules, rule);
}

struct json_object *rule_condition_on(struct json_object *rule, unsigned int arg)
{
	array_foreach(condition, member(rule, "args"))
		if (member_number(condition, "index") == arg)
			return condition;
	return NULL;
}

struct json_object *rule_add_condition(struct json_object *rule, unsigned int arg, const char *op,
				       uint64_t value)
{
	struct json_object *condition = array_add(ensure_array(rule, "args"), new_object());

	member_set_number(condition, "index", arg);
	member_set_number(condition, "value", value);
	member_set_string(condition, "op", op);
	return condition;
}

void rules_keep_without(struct json_object *rules, struct json_object *rule, const char *syscall)
{
	array_remove(member(rule, "names"), syscall);
	if (array_length(member(rule, "names")))
		array_add(rules, json_object_get(rule));
}

bool rule_tests_each_argument_once(struct json_object *rule)
{
	unsigned int seen = 0;

	array_foreach(condition, member(rule, "args")) {
		unsigned int bit = 1U << member_number(condition, "index");

		if (seen & bit)
			return false;
		seen |= bit;
	}
	return true;
}

bool profile_notifies(struct json_object *profile)
{
	array_foreach(rule, member(profile, "syscalls"))
		if (member_is(rule, "action", NOTIFY))
			return true;
	return member_is(profile, "defaultAction", NOTIFY);
}
