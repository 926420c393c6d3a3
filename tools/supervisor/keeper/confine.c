/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "confine.h"

#include <sched.h>
#include <seccomp.h>
#include <string.h>

#include "util.h"

/* A name that this architecture lacks is passed over. */
static const char allowed[] =
	/* Memory, threads and time */
	"brk madvise mmap mmap2 mprotect mremap munmap membarrier futex futex_time64 rseq clone "
	"set_robust_list set_tid_address set_tls exit exit_group wait4 waitid sched_yield "
	"sched_getattr sched_setattr "
	"sched_getaffinity sched_setaffinity getcpu getrandom clock_gettime clock_gettime64 "
	"clock_getres gettimeofday time nanosleep clock_nanosleep clock_nanosleep_time64 "
	"restart_syscall "
	/* Signals and identity */
	"rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigreturn sigaltstack kill tgkill "
	"getpid getppid gettid getuid geteuid getgid getegid getuid32 geteuid32 getgid32 getegid32 "
	"capget prctl seccomp prlimit64 getrlimit ugetrlimit getrusage uname sysinfo "
	/* Descriptors and files */
	"read readv pread64 write writev pwrite64 lseek _llseek close close_range dup dup2 dup3 "
	"fcntl fcntl64 ioctl pipe pipe2 splice memfd_create ftruncate ftruncate64 fallocate open "
	"openat access faccessat faccessat2 fstat fstat64 stat stat64 lstat lstat64 newfstatat "
	"fstatat64 statx fstatfs fstatfs64 getdents getdents64 readlink readlinkat getcwd link "
	"linkat unlink unlinkat mkdir mkdirat chmod fchmodat utimensat utimensat_time64 "
	/* Waiting */
	"poll ppoll ppoll_time64 select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait "
	"epoll_pwait2 eventfd2 timerfd_create timerfd_settime timerfd_settime64 "
	/* Sockets */
	"socket socketpair socketcall bind listen accept accept4 connect shutdown getsockname "
	"getpeername getsockopt setsockopt send sendto sendmsg sendmmsg recv recvfrom recvmsg "
	"recvmmsg recvmmsg_time64 "
	/* Looking into containers */
	"pidfd_open pidfd_getfd pidfd_send_signal process_vm_readv process_vm_writev kcmp setns "
	"fgetxattr";

/* LeakSanitizer stops the threads by tracing them. */
extern void __lsan_do_leak_check(void) __attribute__((weak));

static int allow_names(scmp_filter_ctx filter)
{
	const char *word = allowed;
	int r = 0;

	for (size_t length; r == 0 && (length = next_word(&word, " ")); word += length) {
		char name[32] = "";
		int number;

		memcpy(name, word, length);
		number = seccomp_syscall_resolve_name(name);
		if (number != __NR_SCMP_ERROR)
			r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0);
	}
	return r;
}

int confine(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int r;

	if (!filter)
		return -ENOMEM;
	/* Before Linux 5.16 a filter otherwise turns on a mitigation that slows the whole process. */
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	r = allow_names(filter);
	if (r == 0)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(unshare), 1,
				     SCMP_A0(SCMP_CMP_EQ, CLONE_FILES));
	if (r == 0)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(unshare), 1,
				     SCMP_A0(SCMP_CMP_EQ, CLONE_NEWNET));
	if (r == 0 && __lsan_do_leak_check)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ptrace), 0);
	if (r == 0)
		r = seccomp_load(filter);
	seccomp_release(filter);
	return r;
}
