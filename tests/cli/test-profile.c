/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Profiles are judged by the program that libseccomp makes of them, as it does for a runtime. */

#include <linux/filter.h>
#include <linux/net.h>
#include <seccomp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>
#undef fail

#include "files.h"
#include "profile/profile.h"

#define N_RANDOM_PROFILES 1500
#define ALLOWED SECCOMP_RET_ALLOW
#define TRAPPED SECCOMP_RET_USER_NOTIF
#define DENIED SECCOMP_RET_ERRNO

/* libseccomp itself leaks when some of the random rules meet. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libseccomp.so";
}

struct program {
	struct sock_filter code[BPF_MAXINSNS];
};

/* Returns false if a runtime would refuse the profile. */
static bool compile(struct json_object *profile, uint32_t arch, struct program *program)
{
	scoped_fd fd = memfd_create("bpf", MFD_CLOEXEC);

	return profile_compile(profile, arch, fd) == 0 &&
	       pread(fd, program->code, sizeof(program->code), 0) > 0;
}

static uint32_t evaluate(const struct program *program, const struct seccomp_data *data)
{
	uint32_t a = 0;

	for (const struct sock_filter *op = program->code;; op++) {
		switch (op->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			memcpy(&a, (const char *)data + op->k, sizeof(a));
			break;
		case BPF_ALU | BPF_AND | BPF_K:
			a &= op->k;
			break;
		case BPF_JMP | BPF_JA:
			op += op->k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
			op += a == op->k ? op->jt : op->jf;
			break;
		case BPF_JMP | BPF_JGE | BPF_K:
			op += a >= op->k ? op->jt : op->jf;
			break;
		default:
			assert_int_equal(op->code, BPF_RET | BPF_K);
			return op->k & SECCOMP_RET_ACTION_FULL;
		}
	}
}

static struct json_object *parse(const char *text)
{
	scoped_json parsed = json_tokener_parse(text);
	struct json_object *profile;
	struct b4ns_error err;

	assert_int_equal(profile_normalize(parsed, &profile, &err), 0);
	return profile;
}

static struct json_object *merged(struct json_object *base, int expected)
{
	struct json_object *profile = new_copy(base);
	struct b4ns_error err;

	assert_int_equal(profile_merge(profile, "/socket", B4NS_FILTER_KILLABLE, &err), expected);
	return profile;
}

static uint32_t verdict(struct json_object *profile, uint32_t arch, const char *name,
			unsigned int arg, uint64_t value)
{
	struct seccomp_data data = { seccomp_syscall_resolve_name_arch(arch, name), arch };
	static struct program program;

	data.args[arg] = value;
	assert_true(compile(profile, arch, &program));
	return evaluate(&program, &data);
}

/* Each use of the call matches one form, and the compiled filter does what that form says. */
static void assert_forms_hold(struct json_object *profile, const struct b4ns_filter_rule *rule)
{
	struct seccomp_data data = {
		seccomp_syscall_resolve_name_arch(SCMP_ARCH_X86_64, rule->syscall), SCMP_ARCH_X86_64
	};
	static struct program program;

	assert_true(compile(profile, SCMP_ARCH_X86_64, &program));
	for (unsigned int use = 0; use < 300 * 256; use++) {
		unsigned int matches = 0;

		data.args[1] = use / 256;
		data.args[3] = use & 128 ? MSG_FASTOPEN : 0;
		data.args[2] = use % 128 | data.args[3];
		for (const struct b4ns_filter_form *form = rule->forms;
		     form < rule->forms + rule->n_forms; form++) {
			bool match = true;

			for (size_t i = 0; i < ARRAY_SIZE(form->mask); i++)
				match &= (data.args[i] & form->mask[i]) == form->value[i];
			if (match)
				assert_int_equal(evaluate(&program, &data),
						 form->trapped ? TRAPPED : ALLOWED);
			matches += match;
		}
		assert_int_equal(matches, 1);
	}
}

static void assert_traps_all(struct json_object *profile)
{
	const struct b4ns_filter_rule *rule;

	for (unsigned int i = 0; (rule = b4ns_filter_get_rule(B4NS_FILTER_KILLABLE, i)); i++) {
		const char *name = rule->syscall;

		if (rule->socketcall)
			assert_int_equal(
				verdict(profile, SCMP_ARCH_X86, "socketcall", 0, rule->socketcall),
				TRAPPED);
		if (seccomp_syscall_resolve_name_arch(SCMP_ARCH_X86_64, name) < 0)
			continue;
		if (rule->n_forms)
			assert_forms_hold(profile, rule);
		else
			assert_int_equal(verdict(profile, SCMP_ARCH_X86_64, name, 0, 0), TRAPPED);
	}
	assert_int_equal(verdict(profile, SCMP_ARCH_X86_64, "close", 0, 0), ALLOWED);
	assert_int_equal(verdict(profile, SCMP_ARCH_X86, "socketcall", 0, 1), ALLOWED);
}

static void podmans_default_gets_every_trap(void **state)
{
	scoped_json parsed = json_object_from_file("/usr/share/containers/seccomp.json");
	scoped_json base = parse(json_object_to_json_string(parsed));
	scoped_json profile = merged(base, 0);
	struct b4ns_error err;

	assert_int_equal(profile_to_oci(profile, "", &err), 0);
	assert_traps_all(profile);
	assert_int_equal(verdict(profile, SCMP_ARCH_X86_64, "kexec_load", 0, 0), DENIED);
}

static void unconfined_container_gets_every_trap(void **state)
{
	scoped_json base = profile_new_unconfined();
	scoped_json profile = merged(base, 0);

	assert_traps_all(profile);
}

static void denial_in_another_spelling_is_kept(void **state)
{
	scoped_json base =
		parse("{'DefaultAction': 'SCMP_ACT_ALLOW', 'SYSCALLS': "
		      "[{'Name': 'connect', 'Action': 'SCMP_ACT_ERRNO', 'args': null}]}");
	scoped_json profile = merged(base, 0);

	assert_int_equal(verdict(profile, SCMP_ARCH_X86_64, "connect", 0, 0), DENIED);
	assert_int_equal(verdict(profile, SCMP_ARCH_X86_64, "listen", 0, 0), TRAPPED);
}

static void profile_with_an_untrappable_call_is_not_marked_as_ours(void **state)
{
	scoped_json base =
		parse("{'defaultAction': 'SCMP_ACT_ALLOW', 'syscalls': [{'name': 'listen', "
		      "'action': 'SCMP_ACT_ERRNO', 'args': [{'value': 3, 'op': 'SCMP_CMP_EQ'}]}]}");
	scoped_json profile = merged(base, 1);

	assert_null(member(profile, "listenerMetadata"));
	assert_int_equal(verdict(profile, SCMP_ARCH_X86_64, "listen", 0, 3), DENIED);
}

static void another_agents_profile_is_refused(void **state)
{
	scoped_json base = parse("{'defaultAction': 'SCMP_ACT_ALLOW', 'syscalls': "
				 "[{'name': 'mount', 'action': 'SCMP_ACT_NOTIFY'}]}");

	json_object_put(merged(base, -EBUSY));
}

static void oci_form_keeps_the_rules_that_apply(void **state)
{
	scoped_json profile = parse(
		"{'defaultAction': 'SCMP_ACT_ERRNO', 'defaultErrno': 'ENOSYS', 'syscalls': ["
		"{'name': 'chroot', 'action': 'SCMP_ACT_ALLOW', 'includes': {'caps': ['CAP_SYS_CHROOT']}},"
		"{'name': 'bpf', 'action': 'SCMP_ACT_ALLOW', 'includes': {'caps': ['CAP_SYS_ADMIN']}},"
		"{'name': 'kill', 'action': 'SCMP_ACT_ALLOW', 'excludes': {'caps': ['CAP_KILL']}},"
		"{'name': 'ptrace', 'action': 'SCMP_ACT_ALLOW', 'includes': {'minKernel': '4.8'}},"
		"{'name': 'acct', 'action': 'SCMP_ACT_ALLOW', 'includes': {'minKernel': '100.0'}},"
		"{'name': 'iopl', 'action': 'SCMP_ACT_ALLOW', 'includes': {'arches': ['vax']}}]}");
	scoped_json expected =
		parse("{'defaultAction': 'SCMP_ACT_ERRNO', 'defaultErrnoRet': 38, 'syscalls': ["
		      "{'name': 'chroot', 'action': 'SCMP_ACT_ALLOW'},"
		      "{'name': 'ptrace', 'action': 'SCMP_ACT_ALLOW'}]}");
	struct b4ns_error err;

	assert_int_equal(profile_to_oci(profile, "sys_chroot, CAP_KILL", &err), 0);
	assert_true(json_object_equal(profile, expected));
}

static const char *const names[] = {
	"connect", "listen", "sendto", "sendmsg", "socketcall", "bind"
};
static const uint64_t values[] = { 0, 3, 11, MSG_FASTOPEN, MSG_FASTOPEN | 3 };

#define pick(seed, array) ((array)[(size_t)rand_r(seed) % ARRAY_SIZE(array)])

static struct json_object *random_profile(unsigned int *seed)
{
	static const char *const actions[] = { "SCMP_ACT_ALLOW", "SCMP_ACT_ERRNO" };
	static const char *const ops[] = { "SCMP_CMP_EQ", "SCMP_CMP_NE", "SCMP_CMP_MASKED_EQ" };
	struct json_object *profile = new_object();

	member_set_string(profile, "defaultAction", pick(seed, actions));
	member_set_number(profile, "defaultErrnoRet", ENOSYS);
	array_add_string(ensure_array(profile, "architectures"), "SCMP_ARCH_X86_64");
	array_add_string(ensure_array(profile, "architectures"), "SCMP_ARCH_X86");
	for (int n = rand_r(seed) % 6; n > 0; n--) {
		struct json_object *rule =
			array_add(ensure_array(profile, "syscalls"), new_object());

		member_set_string(rule, "action", pick(seed, actions));
		for (int i = rand_r(seed) % 3; i >= 0; i--)
			array_add_string(ensure_array(rule, "names"), pick(seed, names));
		for (unsigned int arg = 0; arg < 4; arg++) {
			struct json_object *condition;

			if (rand_r(seed) % 7)
				continue;
			condition = array_add(ensure_array(rule, "args"), new_object());
			member_set_number(condition, "index", arg);
			member_set_number(condition, "value", pick(seed, values));
			member_set_number(condition, "valueTwo", pick(seed, values));
			member_set_string(condition, "op", pick(seed, ops));
		}
	}
	return profile;
}

/* Returns false if the base itself does not load. */
static bool compare(struct json_object *base, struct json_object *profile, uint32_t arch,
		    unsigned int *seed)
{
	static struct program before, after;

	if (!compile(base, arch, &before))
		return false;
	assert_true(compile(profile, arch, &after));
	for (int i = 0; i < 400; i++) {
		struct seccomp_data data = {
			seccomp_syscall_resolve_name_arch(arch, pick(seed, names)), arch
		};

		for (int arg = 0; arg < 4; arg++)
			data.args[arg] = pick(seed, values);
		if (data.nr < 0 || evaluate(&before, &data) != DENIED ||
		    evaluate(&after, &data) == DENIED)
			continue;
		print_error("call %d(%llx, %llx, %llx, %llx) on %x is no longer denied: %s\n",
			    data.nr, data.args[0], data.args[1], data.args[2], data.args[3], arch,
			    json_object_to_json_string(base));
		assert_true(false);
	}
	return true;
}

static void merged_profile_loads_and_never_permits_what_was_denied(void **state)
{
	unsigned int compared = 0;

	for (unsigned int i = 0; i < N_RANDOM_PROFILES; i++) {
		unsigned int seed = i;
		scoped_json base = random_profile(&seed);
		scoped_json profile = new_copy(base);
		struct b4ns_error err;

		if (profile_merge(profile, "/socket", B4NS_FILTER_DIRECT, &err) < 0) {
			assert_non_null(strstr(err.message, "overlap"));
			continue;
		}
		compared += compare(base, profile, SCMP_ARCH_X86_64, &seed);
		compared += compare(base, profile, SCMP_ARCH_X86, &seed);
	}
	assert_true(compared > 2 * N_RANDOM_PROFILES * 3 / 4);
}

static void rules_for_socket_calls_may_come_in_any_order(void **state)
{
	static const char *const firsts[] = {
		"{'action': 'SCMP_ACT_ALLOW', 'name': 'setsockopt'}",
		"{'action': 'SCMP_ACT_ALLOW', 'name': 'sendmsg', 'args': [{'index': 1, 'op': 'SCMP_CMP_NE'}]}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(firsts); i++) {
		scoped_string text = text_printf(
			"{'defaultAction': 'SCMP_ACT_ERRNO', 'architectures': ['SCMP_ARCH_X86'], 'syscalls': "
			"[%s, {'action': 'SCMP_ACT_ALLOW', 'names': ['socketcall', 'connect']}]}",
			firsts[i]);
		scoped_json base = parse(text);
		scoped_json profile = merged(base, 0);

		assert_int_equal(verdict(profile, SCMP_ARCH_X86, "socketcall", 0, SYS_CONNECT),
				 TRAPPED);
		assert_int_equal(verdict(profile, SCMP_ARCH_X86, "socketcall", 0, SYS_SENDMSG),
				 ALLOWED);
	}
}

static void merging_twice_changes_nothing(void **state)
{
	scoped_json base =
		parse("{'defaultAction': 'SCMP_ACT_ERRNO', 'syscalls': [{'action': "
		      "'SCMP_ACT_ALLOW', 'names': ['read', 'connect', 'sendto', 'socketcall']}]}");
	scoped_json once = merged(base, 0);
	scoped_json twice = merged(once, 0);

	assert_true(json_object_equal(once, twice));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(podmans_default_gets_every_trap),
		cmocka_unit_test(unconfined_container_gets_every_trap),
		cmocka_unit_test(denial_in_another_spelling_is_kept),
		cmocka_unit_test(profile_with_an_untrappable_call_is_not_marked_as_ours),
		cmocka_unit_test(another_agents_profile_is_refused),
		cmocka_unit_test(oci_form_keeps_the_rules_that_apply),
		cmocka_unit_test(merged_profile_loads_and_never_permits_what_was_denied),
		cmocka_unit_test(rules_for_socket_calls_may_come_in_any_order),
		cmocka_unit_test(merging_twice_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
