/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Reading and making the rules of a normalized profile. */

#include "profile.h"

#define NOTIFY "SCMP_ACT_NOTIFY"

enum denial {
	NEVER,
	SOMETIMES,
	ALWAYS
};

bool rule_permits(struct json_object *object, const char *key);
bool rule_denies(struct json_object *rule);
bool rule_covers(struct json_object *rule, const char *syscall);
bool rule_repeats_default(struct json_object *profile, struct json_object *rule);

enum denial profile_denial_of(struct json_object *profile, const char *syscall);

/* A rule for @syscall alone, under the conditions of @model, which may be NULL. */
struct json_object *rule_new(struct json_object *model, const char *syscall, bool notify);

/* Takes over @rule.  Leaving out repeats is what lets a merged profile be merged again. */
void rules_add_once(struct json_object *rules, struct json_object *rule);

struct json_object *rule_condition_on(struct json_object *rule, unsigned int arg);
struct json_object *rule_add_condition(struct json_object *rule, unsigned int arg, const char *op,
				       uint64_t value);

/* Puts what is left of @rule without @syscall into @rules. */
void rules_keep_without(struct json_object *rules, struct json_object *rule, const char *syscall);

/* Runtimes read the conditions of a rule that tests an argument twice as alternatives. */
bool rule_tests_each_argument_once(struct json_object *rule);
