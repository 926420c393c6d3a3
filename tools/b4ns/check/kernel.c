/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the kernel and its security modules allow. */

#include <linux/seccomp.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/kernel.h"
#include "base/socket.h"
#include "check.h"
#include "files.h"
#include "userns.h"

enum verdict check_kernel(struct b4ns_error *text)
{
	struct utsname system = { 0 };

	uname(&system);
	if (b4ns_kernel_features() & B4NS_FEATURE_BASE)
		return found(text, FINE, "Linux %s has all that is required", system.release);
	return found(
		text, BROKEN,
		"Linux %s lacks or forbids seccomp notification, pidfd_getfd or kcmp; use Linux 5.15 or later with CONFIG_KCMP, outside any sandbox",
		system.release);
}

enum verdict check_killable(struct b4ns_error *text)
{
	if (b4ns_kernel_features() & B4NS_FEATURE_KILLABLE)
		return found(text, FINE, "inbound connections can be handed over");
	return found(text, LIMITED,
		     "missing, so inbound connections are relayed; use Linux 5.19 or later");
}

enum verdict check_wake_up(struct b4ns_error *text)
{
	int listener = b4ns_filter_install(0);

	if (listener < 0)
		return found(text, LIMITED, "not tried; see 'seccomp listener'");
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) == 0)
		return found(text, FINE, "available");
	return found(text, LIMITED,
		     "missing, so making a connection is slower; use Linux 6.6 or later");
}

enum verdict check_thread_pidfd(struct b4ns_error *text)
{
	if (b4ns_kernel_features() & B4NS_FEATURE_THREAD_PIDFD)
		return found(text, FINE, "available");
	return found(
		text, LIMITED,
		"missing, so a process whose main thread has exited takes the slow path; use Linux 6.9 or later");
}

enum verdict check_listener(struct b4ns_error *text)
{
	int listener = b4ns_filter_install(0);

	if (listener >= 0)
		return found(text, FINE, "one can be installed");
	if (listener == -EBUSY)
		return found(
			text, BROKEN,
			"one is installed already, and a process can have only one; under WSL2, set networkingMode=nat in .wslconfig, or start containers from a systemd service. In an accelerated container, use --nested outside");
	return found(text, BROKEN,
		     "cannot install one: %s; use a kernel with CONFIG_SECCOMP_FILTER",
		     strerror(-listener));
}

/* Made here, the socket belongs to the host; in a user namespace we are what a container is. */
enum verdict check_seal(struct b4ns_error *text)
{
	int sock = socket(AF_INET, SOCK_STREAM, 0);

	if (!(b4ns_kernel_features() & B4NS_FEATURE_SEAL) ||
	    socket_set(sock, SOL_SOCKET, SO_BINDTOIFINDEX, LOOPBACK_DEVICE) < 0)
		return found(
			text, BROKEN,
			"a socket cannot be bound to a device; allow SO_BINDTOIFINDEX in the security policy");
	if (userns_enter(0, 0, 0, NULL) < 0 && geteuid() == 0)
		return found(text, LIMITED, "not tried as a container; see 'user namespaces'");
	if (socket_set(sock, SOL_SOCKET, SO_BINDTOIFINDEX, 0) == 0)
		return found(
			text, BROKEN,
			"a container could unbind a socket from its device; use an unmodified Linux kernel");
	return found(text, FINE,
		     "a socket can be bound to a device, and a container cannot undo that");
}

enum verdict check_user_namespaces(struct b4ns_error *text)
{
	if (userns_enter(CLONE_NEWNET | CLONE_NEWNS, 0, 0, text) < 0)
		return BROKEN;
	return found(text, FINE, "they can be made");
}

/* Does what the supervisor does: takes a descriptor from a process in a user namespace of ours. */
static int try_access(void)
{
	int pair[2], process, r;
	char byte;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0 || (pid = fork()) < 0)
		return -errno;
	if (pid == 0) {
		close(pair[0]);
		userns_enter(0, 0, 0, NULL);
		_exit(write(pair[1], "", 1) < 0 || read(pair[1], &byte, 1) < 0);
	}
	close(pair[1]);
	process = sys_pidfd_open(pid, 0);
	r = read(pair[0], &byte, 1) < 0 ? -errno : sys_pidfd_getfd(process, pair[1]);
	close(pair[0]);
	waitpid(pid, NULL, 0);
	return MIN(r, 0);
}

enum verdict check_yama(struct b4ns_error *text)
{
	long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", -1);
	scoped_string state = scope < 0 ? text_printf("not in this kernel")
					: text_printf("ptrace_scope is %ld", scope);
	int r;

	if (scope >= 3)
		return found(
			text, BROKEN,
			"%s, so nothing is accelerated and published ports are relayed; set kernel.yama.ptrace_scope=2 or lower in /etc/sysctl.d, and reboot",
			state);
	r = try_access();
	if (r < 0)
		return found(
			text, BROKEN,
			"%s, but a container's sockets are out of reach (%s), so nothing is accelerated; allow ptrace access in the security policy. Under SELinux, turn deny_ptrace off, and use an unconfined user",
			state, strerror(-r));
	return found(text, FINE, "%s, and a container's sockets are within reach", state);
}

enum verdict check_selinux(struct b4ns_error *text)
{
	long enforcing = file_read_number("/sys/fs/selinux/enforce", -1);

	if (enforcing <= 0)
		return found(text, FINE, "%s", enforcing < 0 ? "not in use" : "permissive");
	/* This asks for the default context, which takes the same permission as any other. */
	if (file_write("/proc/thread-self/attr/sockcreate", "\n") < 0)
		return found(
			text, LIMITED,
			"enforcing, and this user may not give a socket its container's context, so outbound connections are not accelerated; use an unconfined user, or allow setsockcreate in the policy");
	return found(text, FINE, "enforcing, and a socket can be given its container's context");
}
