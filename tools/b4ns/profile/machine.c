/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The parts of a profile that depend on the machine and the container that it is used for. */

#include <seccomp.h>
#include <string.h>
#include <sys/utsname.h>

#include "files.h"
#include "profile.h"

#define MAX_ERRNO 4095

static const struct machine {
	uint32_t token;
	const char *engine_name;
	const char *architectures[4]; /* its own, then those whose programs it also runs */
} machines[] = {
	{ SCMP_ARCH_X86_64, "amd64", { "SCMP_ARCH_X86_64", "SCMP_ARCH_X86", "SCMP_ARCH_X32" } },
	{ SCMP_ARCH_AARCH64, "arm64", { "SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM" } },
	{ SCMP_ARCH_X86, "x86", { "SCMP_ARCH_X86" } },
	{ SCMP_ARCH_ARM, "arm", { "SCMP_ARCH_ARM" } },
	{ SCMP_ARCH_PPC64LE, "ppc64le", { "SCMP_ARCH_PPC64LE" } },
	{ SCMP_ARCH_RISCV64, "riscv64", { "SCMP_ARCH_RISCV64" } },
	{ SCMP_ARCH_S390X, "s390x", { "SCMP_ARCH_S390X", "SCMP_ARCH_S390" } },
	{ 0, "" }, /* any other: runtimes add the native architecture themselves */
};

static const struct machine *this_machine(void)
{
	const struct machine *machine = machines;

	while (machine->token && machine->token != seccomp_arch_native())
		machine++;
	return machine;
}

struct json_object *profile_new_unconfined(void)
{
	struct json_object *profile = new_object();

	member_set_string(profile, "defaultAction", "SCMP_ACT_ALLOW");
	/* A filter kills callers of an architecture that it does not list. */
	for (const char *const *name = this_machine()->architectures; *name; name++)
		array_add_string(ensure_array(profile, "architectures"), *name);
	return profile;
}

/* From capabilities(7). */
#define CAPABILITIES \
	"ALL AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN " \
	"DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE " \
	"MAC_ADMIN MAC_OVERRIDE MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON " \
	"SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE " \
	"SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG WAKE_ALARM"

static const char *without_cap_prefix(const char *name)
{
	return strncasecmp(name, "CAP_", 4) ? name : name + 4;
}

static bool names_capability(const char *list, const char *name)
{
	name = without_cap_prefix(name);
	for (size_t length; (length = next_word(&list, LIST_SEPARATORS)); list += length) {
		const char *bare = without_cap_prefix(list);

		if (bare + strlen(name) == list + length && !strncasecmp(bare, name, strlen(name)))
			return true;
	}
	return false;
}

static bool has_capability(const char *list, const char *name)
{
	return names_capability(list, name) || names_capability(list, "ALL");
}

int capabilities_check(const char *list, struct b4ns_error *err)
{
	for (size_t length; (length = next_word(&list, LIST_SEPARATORS)); list += length) {
		scoped_string name = text_printf("%.*s", (int)length, list);

		if (!names_capability(CAPABILITIES, name))
			return fail(err, -EINVAL, "unknown capability '%.60s'", name);
	}
	return 0;
}

static bool kernel_is_at_least(const char *version)
{
	struct utsname system;

	return uname(&system) == 0 && strverscmp(system.release, version) >= 0;
}

static bool applies(struct json_object *rule, const char *capabilities)
{
	struct json_object *includes = member(rule, "includes");
	struct json_object *excludes = member(rule, "excludes");
	const char *arch = this_machine()->engine_name;
	const char *from = json_member_string(includes, "minKernel");
	const char *until = json_member_string(excludes, "minKernel");

	array_foreach(name, member(includes, "caps"))
		if (!has_capability(capabilities, json_text(name)))
			return false;
	array_foreach(name, member(excludes, "caps"))
		if (has_capability(capabilities, json_text(name)))
			return false;
	return (!member(includes, "arches") || json_has_string(member(includes, "arches"), arch)) &&
	       !json_has_string(member(excludes, "arches"), arch) &&
	       (!from || kernel_is_at_least(from)) && (!until || !kernel_is_at_least(until));
}

/* Podman lets an errno be given by name, which then wins over the number. */
static int resolve_errno(struct json_object *object, const char *name_key, const char *number_key,
			 struct b4ns_error *err)
{
	const char *name = json_member_string(object, name_key);
	unsigned long value = 0;

	if (!name)
		return 0;
	if (!text_to_number(name, MAX_ERRNO, &value)) {
		while (++value <= MAX_ERRNO && strcmp(strerrorname_np((int)value) ?: "", name) != 0)
			;
		if (value > MAX_ERRNO)
			return fail(err, -EINVAL, "%s: unknown value '%.60s'", name_key, name);
	}
	member_set_number(object, number_key, value);
	json_object_object_del(object, name_key);
	return 0;
}

static void resolve_architectures(struct json_object *profile)
{
	const char *own = this_machine()->architectures[0];

	array_foreach(entry, member(profile, "archMap")) {
		if (!own || !member_is(entry, "architecture", own))
			continue;
		array_add_string(ensure_array(profile, "architectures"), own);
		array_foreach(name, member(entry, "subArchitectures"))
			array_add_string(member(profile, "architectures"), json_text(name));
	}
	json_object_object_del(profile, "archMap");
}

int profile_to_oci(struct json_object *profile, const char *capabilities, struct b4ns_error *err)
{
	scoped_json rules = new_array();
	int r = resolve_errno(profile, "defaultErrno", "defaultErrnoRet", err);

	if (r < 0)
		return r;
	array_foreach(rule, member(profile, "syscalls")) {
		if (!member(rule, "names") || !applies(rule, capabilities))
			continue;
		r = resolve_errno(rule, "errno", "errnoRet", err);
		if (r < 0)
			return fail(err, r, "syscalls[%zu]: %s", rule_index, err->message);
		json_object_object_del(rule, "includes");
		json_object_object_del(rule, "excludes");
		json_object_object_del(rule, "comment");
		array_add(rules, json_object_get(rule));
	}
	member_set(profile, "syscalls", json_object_get(rules));
	resolve_architectures(profile);
	return 0;
}
