/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a runtime does with a profile: it feeds the rules to libseccomp, in order. */

#include <ctype.h>
#include <seccomp.h>

#include "files.h"
#include "rules.h"

static uint32_t action_of(struct json_object *object, const char *key, const char *errno_key)
{
	uint16_t error = member(object, errno_key) ? member_number(object, errno_key) : EPERM;
	const struct {
		const char *name;
		uint32_t value;
	} actions[] = {
		{ "SCMP_ACT_ALLOW", SCMP_ACT_ALLOW },
		{ "SCMP_ACT_LOG", SCMP_ACT_LOG },
		{ "SCMP_ACT_NOTIFY", SCMP_ACT_NOTIFY },
		{ "SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(error) },
		{ "SCMP_ACT_TRACE", SCMP_ACT_TRACE(error) },
		{ "SCMP_ACT_TRAP", SCMP_ACT_TRAP },
		{ "SCMP_ACT_KILL_PROCESS", SCMP_ACT_KILL_PROCESS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (member_is(object, key, actions[i].name))
			return actions[i].value;
	return SCMP_ACT_KILL_THREAD;
}

static struct scmp_arg_cmp comparison_of(struct json_object *condition)
{
	static const char *const names[] = {
		[SCMP_CMP_NE] = "SCMP_CMP_NE", [SCMP_CMP_LT] = "SCMP_CMP_LT",
		[SCMP_CMP_LE] = "SCMP_CMP_LE", [SCMP_CMP_EQ] = "SCMP_CMP_EQ",
		[SCMP_CMP_GE] = "SCMP_CMP_GE", [SCMP_CMP_GT] = "SCMP_CMP_GT",
	};
	enum scmp_compare op = SCMP_CMP_NE;

	while (op < SCMP_CMP_MASKED_EQ && !member_is(condition, "op", names[op]))
		op++;
	return (struct scmp_arg_cmp){ member_number(condition, "index"), op,
				      member_number(condition, "value"),
				      member_number(condition, "valueTwo") };
}

static int add_rule(scmp_filter_ctx filter, struct json_object *rule, uint32_t action, int call)
{
	struct scmp_arg_cmp tests[6];
	unsigned int count = 0;
	int r = 0;

	array_foreach(condition, member(rule, "args")) {
		struct scmp_arg_cmp test = comparison_of(condition);

		if (rule_tests_each_argument_once(rule))
			tests[count++] = test;
		else
			r = r ?: seccomp_rule_add_array(filter, action, call, 1, &test);
	}
	if (!rule_tests_each_argument_once(rule))
		return r;
	return seccomp_rule_add_array(filter, action, call, count, tests);
}

uint32_t architecture_token(const char *name)
{
	scoped_string bare = text_printf("%s", name + MIN(strlen(name), strlen("SCMP_ARCH_")));

	for (char *at = bare; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return seccomp_arch_resolve_name(bare) ?: seccomp_arch_native();
}

int profile_compile(struct json_object *profile, uint32_t arch, int fd)
{
	uint32_t otherwise = action_of(profile, "defaultAction", "defaultErrnoRet");
	scmp_filter_ctx filter = seccomp_init(otherwise);
	int r;

	if (!filter)
		return -ENOMEM;
	r = seccomp_arch_remove(filter, SCMP_ARCH_NATIVE) ?: seccomp_arch_add(filter, arch);
	array_foreach(rule, member(profile, "syscalls")) {
		uint32_t action = action_of(rule, "action", "errnoRet");

		array_foreach(name, member(rule, "names")) {
			int call = seccomp_syscall_resolve_name(json_text(name));

			if (r == 0 && action != otherwise && call != __NR_SCMP_ERROR)
				r = add_rule(filter, rule, action, call);
		}
	}
	if (r == 0 && fd >= 0)
		r = seccomp_export_bpf(filter, fd);
	seccomp_release(filter);
	return r;
}
