/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Making and loading the filter. */

#include <linux/filter.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/kernel.h"
#include "seccomp/calls.h"

/* SCMP_FLTATR_CTL_WAITKILL of libseccomp 2.6, which may be newer than our headers. */
#define ATTRIBUTE_KILLABLE 10

/* The other conventions by which a program can call the same kernel. */
static const struct {
	uint32_t native, other;
} companions[] = {
	{ SCMP_ARCH_X86_64, SCMP_ARCH_X86 },  { SCMP_ARCH_X86_64, SCMP_ARCH_X32 },
	{ SCMP_ARCH_X86, SCMP_ARCH_X86_64 },  { SCMP_ARCH_AARCH64, SCMP_ARCH_ARM },
	{ SCMP_ARCH_ARM, SCMP_ARCH_AARCH64 }, { SCMP_ARCH_S390X, SCMP_ARCH_S390 },
};

static unsigned int usable_flags(unsigned int flags)
{
	return b4ns_kernel_features() & B4NS_FEATURE_KILLABLE ? flags
							      : flags & ~B4NS_FILTER_KILLABLE;
}

/* libseccomp adds the socketcall(2) form itself, which is right only for a rule with no forms. */
static int add_rule(scmp_filter_ctx filter, const struct b4ns_filter_rule *rule, bool allow_rest)
{
	int number = seccomp_syscall_resolve_name(rule->syscall), r = 0;

	if (rule->n_forms == 0)
		return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, number, 0);
	if (rule->socketcall)
		r = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(socketcall), 1,
				     SCMP_A0(SCMP_CMP_EQ, rule->socketcall));
	for (size_t i = 0; i < rule->n_forms && r == 0; i++) {
		const struct b4ns_filter_form *form = &rule->forms[i];
		struct scmp_arg_cmp tests[ARRAY_SIZE(form->mask)];
		unsigned int count = 0;

		for (unsigned int arg = 0; arg < ARRAY_SIZE(tests); arg++)
			if (form->mask[arg])
				tests[count++] = SCMP_CMP(arg, SCMP_CMP_MASKED_EQ, form->mask[arg],
							  form->value[arg]);
		if (form->trapped || allow_rest)
			r = seccomp_rule_add_array(filter,
						   form->trapped ? SCMP_ACT_NOTIFY : SCMP_ACT_ALLOW,
						   number, count, tests);
	}
	return r;
}

static int add_rules(scmp_filter_ctx scmp_ctx, unsigned int flags)
{
	const struct b4ns_filter_rule *rule;
	uint32_t otherwise;
	int r;

	r = seccomp_attr_get(scmp_ctx, SCMP_FLTATR_ACT_DEFAULT, &otherwise);
	for (unsigned int i = 0; r == 0 && (rule = b4ns_filter_get_rule(flags, i)); i++)
		r = add_rule(scmp_ctx, rule, otherwise != SCMP_ACT_ALLOW);
	return r;
}

EXPORT int b4ns_filter_add_rules(void *scmp_ctx, unsigned int flags)
{
	if (!scmp_ctx || flags & ~FILTER_FLAGS)
		return -EINVAL;
	flags = usable_flags(flags);
	/* We write to a caller only in the calls that the flag adds, so without them we never do. */
	if (flags & B4NS_FILTER_KILLABLE &&
	    seccomp_attr_set(scmp_ctx, (enum scmp_filter_attr)ATTRIBUTE_KILLABLE, 1) < 0)
		flags &= ~B4NS_FILTER_KILLABLE;
	return add_rules(scmp_ctx, flags);
}

/* seccomp_load() cannot ask for the killable flag before libseccomp 2.6, so we load it ourselves. */
static int compile(unsigned int flags, int fd)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int r;

	if (!filter)
		return -ENOMEM;
	r = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(companions); i++)
		if (companions[i].native == seccomp_arch_native())
			r = seccomp_arch_add(filter, companions[i].other);
	r = r ?: add_rules(filter, flags);
	r = r ?: seccomp_export_bpf(filter, fd);
	seccomp_release(filter);
	return r;
}

EXPORT int b4ns_filter_install(unsigned int flags)
{
	scoped_fd fd = checked(memfd_create("b4ns-filter", MFD_CLOEXEC));
	scoped_free struct sock_filter *code = calloc(BPF_MAXINSNS, sizeof(*code));
	unsigned long how = SECCOMP_FILTER_FLAG_NEW_LISTENER;
	struct sock_fprog program = { .filter = code };
	int r;

	if (flags & ~FILTER_FLAGS)
		return -EINVAL;
	flags = usable_flags(flags);
	if (fd < 0 || !code)
		return fd < 0 ? fd : -ENOMEM;
	r = compile(flags, fd) ?: checked(pread(fd, code, BPF_MAXINSNS * sizeof(*code), 0));
	if (r < 0)
		return r;
	program.len = r / sizeof(*code);
	if (flags & B4NS_FILTER_KILLABLE)
		how |= SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
	/* A signal that comes before we have received a call then restarts it, and never fails it. */
	if (kernel_knows_filter_flag(SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV))
		how |= SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV;
	r = sys_seccomp(SECCOMP_SET_MODE_FILTER, how, &program);
	if (r != -EACCES)
		return r;
	return checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		       ?: sys_seccomp(SECCOMP_SET_MODE_FILTER, how, &program);
}
