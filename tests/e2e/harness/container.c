/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The container: a process that holds its namespaces, the program, and the program's twin. */
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/prctl.h>

#include "internal.h"

int far_listener;

/* ROOT stands in for newuidmap and the container engine. */
static void map_users(void *holder, int *fd)
{
	char path[32];

	for (const char *kind = "ug"; *kind; kind++) {
		snprintf(path, sizeof(path), "/proc/%d/%cid_map", *(pid_t *)holder, *kind);
		write_file(path, "0 61000 1\n1 1000000 65536\n");
	}
}

static void furnish(void *pids, int *fd)
{
	network_start(pids);
}

void become_user(uid_t uid)
{
	ok(setgid(uid));
	ok(setuid(uid));
	/* A change of user makes a process undumpable until it executes a program, and ours never do. */
	ok(prctl(PR_SET_DUMPABLE, 1));
}

static int load_with_libseccomp(void)
{
	static const int foreign[] = { SCMP_SYS(connect), SCMP_SYS(bind), SCMP_SYS(setsockopt),
				       SCMP_SYS(fcntl), SCMP_SYS(getpeername) };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int listener;

	if (variant == MERGED)
		ok(b4ns_filter_add_rules(filter, scenario->filter_flags));
	for (size_t i = 0; variant == FOREIGN && i < LENGTH(foreign); i++)
		ok(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, foreign[i], 0));
	ok(seccomp_load(filter));
	listener = ok(seccomp_notify_fd(filter));
	seccomp_release(filter);
	return listener;
}

static void install_filter(void)
{
	unsigned int flags = variant & (UNKILLABLE | FOREIGN | MERGED) ? 0 : B4NS_FILTER_KILLABLE;
	int listener;

	flags |= scenario->filter_flags;
	if (scenario->container_flags & B4NS_CONTAINER_DIRECT)
		flags |= B4NS_FILTER_DIRECT;
	listener = variant & (FOREIGN | MERGED) ? load_with_libseccomp()
						: ok(b4ns_filter_install(flags));
	if (variant == FOREIGN)
		flags |= B4NS_FILTER_FOREIGN;
	if (variant == PASSIVE)
		flags |= B4NS_FILTER_PASSIVE;
	embedder_adopt(listener, flags);
	close(listener);
}

static void twin_main(int program)
{
	agent_serve(TWIN, program);
}

static void program_main(int holder)
{
	struct container_pids pids = { holder, getpid() };
	int self = pidfd_of(getpid());

	if (variant == BRIDGE)
		ok(unshare(CLONE_NEWNET));
	call(ROOT, furnish, &pids, sizeof(pids), -1);
	spawn(twin_main, self);
	close(self);

	/* The usual lock of legacy iptables is in /run, which only the host's root may write. */
	setenv("XTABLES_LOCKFILE", "/dev/null", 1);
	far_listener = listen_at(REMOTE, "::", FAR_PORT);
	if (variant != PLAIN)
		install_filter();
	scenario->body();
}

static int holder_main(void)
{
	pid_t self = getpid();

	if (!scenario->maps_users_late)
		call(ROOT, map_users, &self, sizeof(self), -1);
	ok(unshare(CLONE_NEWNET));
	if (scenario->maps_users_late)
		call(ROOT, map_users, &self, sizeof(self), -1);
	return exit_code_of(spawn(program_main, self));
}

pid_t container_start(void)
{
	/* ThreadSanitizer starts a thread after fork(), and with it unshare() would fail. */
	pid_t holder = ok(syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0));

	if (holder == 0)
		syscall(SYS_exit_group, holder_main());
	return holder;
}
