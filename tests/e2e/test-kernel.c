/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the library relies on and the kernel does not document.  None of these runs the library. */
#include <linux/filter.h>
#include <linux/kcmp.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "harness.h"

#define FACT(claim) SCENARIO(claim, .on = PLAIN)
#define KERNEL_ERESTARTSYS 512

/* ---- Seccomp notification ---- */

static int *shared;

static void call_trapped(int unused)
{
	long result = syscall(SYS_getppid);

	shared[0] = result < 0 ? -errno : (int)result;
}

/* Traps getppid(2) in this process and its later children. */
static int trap(unsigned int flags)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	shared = shared_memory(sizeof(*shared));
	return ok(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			  SECCOMP_FILTER_FLAG_NEW_LISTENER | flags,
			  &(struct sock_fprog){ LENGTH(code), code }));
}

static struct seccomp_notif receive(int listener)
{
	struct seccomp_notif notification = { 0 };

	wait_for(listener, POLLIN);
	ok(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notification));
	return notification;
}

static int reply(int listener, uint64_t id, int error)
{
	return ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
		     &(struct seccomp_notif_resp){ .id = id, .error = error });
}

static const char *read_proc(pid_t pid, const char *name)
{
	static char text[4096];
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/%s", pid, name);
	fd = ok(open(text, O_RDONLY));
	text[ok(read(fd, text, sizeof(text) - 1))] = '\0';
	close(fd);
	return text;
}

static char state_of(pid_t pid)
{
	return strrchr(read_proc(pid, "stat"), ')')[2];
}

FACT(signal_takes_back_a_received_call_unless_it_is_killable)
{
	int listener = trap(0);
	struct seccomp_notif call;

	catch_signal(SIGUSR1, 0);
	spawn(call_trapped, -1);
	call = receive(listener);
	ok(kill(call.pid, SIGUSR1));
	join(call.pid);
	assert_int_equal(shared[0], -EINTR);
	assert_errno(reply(listener, call.id, 0), ENOENT);
}

static uint64_t interrupt_killable_call(int listener, int action_flags, pid_t *caller)
{
	struct seccomp_notif call;

	catch_signal(SIGUSR1, action_flags);
	*caller = spawn(call_trapped, -1);
	call = receive(listener);
	eventually(state_of(*caller) != 'R');
	ok(kill(*caller, SIGUSR1));
	eventually(state_of(*caller) == 'D');
	return call.id;
}

FACT(killable_call_shows_a_signal_as_state_d_and_erestartsys_delivers_it)
{
	int listener = trap(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
	pid_t caller;

	ok(reply(listener, interrupt_killable_call(listener, 0, &caller), -KERNEL_ERESTARTSYS));
	join(caller);
	assert_int_equal(shared[0], -EINTR);

	ok(reply(listener, interrupt_killable_call(listener, SA_RESTART, &caller),
		 -KERNEL_ERESTARTSYS));
	ok(reply(listener, receive(listener).id, -EDOM));
	join(caller);
	assert_int_equal(shared[0], -EDOM);
}

FACT(received_call_is_not_delivered_again_but_any_copy_can_answer_it)
{
	int listener = trap(0), copy = ok(dup(listener));
	struct seccomp_notif call;

	spawn(call_trapped, -1);
	call = receive(listener);
	close(listener);
	assert_true(stays_quiet(copy));
	ok(reply(copy, call.id, -EDOM));
	join(call.pid);
	assert_int_equal(shared[0], -EDOM);
}

FACT(calls_fail_once_the_listener_is_closed)
{
	close(trap(0));
	assert_errno(syscall(SYS_getppid), ENOSYS);
}

FACT(addfd_replaces_a_descriptor_and_sets_its_flag)
{
	int listener = trap(0), old = tcp_socket(AF_INET), new = tcp_socket(AF_INET);
	struct seccomp_notif_addfd swap = { .flags = SECCOMP_ADDFD_FLAG_SETFD,
					    .srcfd = new,
					    .newfd = old,
					    .newfd_flags = O_CLOEXEC };
	pid_t caller = spawn(call_trapped, -1);
	char name[32];

	swap.id = receive(listener).id;
	assert_int_equal(ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &swap), old);
	assert_int_equal(syscall(SYS_kcmp, getpid(), caller, KCMP_FILE, new, old), 0);
	snprintf(name, sizeof(name), "fdinfo/%d", old);
	assert_non_null(strstr(read_proc(caller, name), "flags:\t02000002"));
	ok(reply(listener, swap.id, 0));
	join(caller);
}

/* ---- The owner of the user namespace ---- */

struct target {
	pid_t pid;
	int fd;
	int *word;
};

static void look_into(void *data, int *fd)
{
	const struct target *target = data;
	int pidfd = ok(syscall(SYS_pidfd_open, target->pid, 0)), word = 0;
	char name[32];

	close(ok(syscall(SYS_pidfd_getfd, pidfd, target->fd, 0)));
	close(pidfd);
	ok(process_vm_readv(target->pid, &(struct iovec){ &word, sizeof(word) }, 1,
			    &(struct iovec){ target->word, sizeof(word) }, 1, 0));
	assert_int_equal(word, 42);
	snprintf(name, sizeof(name), "fdinfo/%d", target->fd);
	assert_non_null(strstr(read_proc(target->pid, name), "flags:"));
}

FACT(owner_can_look_into_a_process_of_another_user)
{
	struct target target = { getpid(), tcp_socket(AF_INET), &(int){ 42 } };

	become_user(1000);
	call(EMBEDDER, look_into, &target, sizeof(target), -1);
}

/* ---- The seal ---- */

static void bind_to_eth0(void *data, int *fd)
{
	ok(setsockopt(*fd, SOL_SOCKET, SO_BINDTODEVICE, "eth0", 5));
}

static int sealed_socket(int family, int type)
{
	int fd = socket_at(HOST, family, type);

	call(EMBEDDER, bind_to_eth0, NULL, 0, fd);
	return fd;
}

FACT(binding_to_a_device_takes_no_privilege_and_undoing_it_does)
{
	int fd = sealed_socket(AF_INET, SOCK_STREAM);

	for (int ifindex = 0; ifindex < 2; ifindex++)
		assert_errno(
			setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &ifindex, sizeof(ifindex)),
			EPERM);
	ok(connect_to(fd, FAR4, FAR_PORT));
	ok(dissolve(fd));
	assert_true(get_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX) > 1);
}

FACT(sealed_connect_to_the_loopback_hangs)
{
	int canary = listen_at(HOST, "::", CANARY_PORT), fd = sealed_socket(AF_INET, SOCK_STREAM);

	set_timeout(fd, SO_SNDTIMEO, 100);
	assert_errno(connect_to(fd, "127.0.0.1", CANARY_PORT), EINPROGRESS);
	assert_true(stays_quiet(canary));
}

static int device_after_link_local_bind(int fd)
{
	struct address scoped = address("fe80::1", 0);

	scoped.in6.sin6_scope_id = 1;
	dissolve(fd);
	set_option(fd, IPPROTO_IP, IP_FREEBIND, 1);
	(void)bind(fd, &scoped.any, scoped.length);
	return get_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX);
}

FACT(only_an_explicit_port_keeps_an_ipv6_socket_on_its_device)
{
	int automatic = sealed_socket(AF_INET6, SOCK_STREAM);
	int explicit = sealed_socket(AF_INET6, SOCK_STREAM);

	ok(bind_to(automatic, "::", 0));
	ok(connect_to(automatic, FAR6, FAR_PORT));
	assert_int_equal(device_after_link_local_bind(automatic), 1);

	ok(bind_to(explicit, "::", 4321));
	ok(connect_to(explicit, FAR6, FAR_PORT));
	assert_true(device_after_link_local_bind(explicit) > 1);
}

FACT(udp_cannot_be_sealed)
{
	int fd = sealed_socket(AF_INET, SOCK_DGRAM), canary = socket_at(HOST, AF_INET, SOCK_DGRAM);
	struct address to = address("127.0.0.1", CANARY_PORT);
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in_pktinfo))] = { 0 };
	struct cmsghdr *header = (struct cmsghdr *)control;

	ok(bind(canary, &to.any, to.length));
	*header = (struct cmsghdr){ CMSG_LEN(sizeof(struct in_pktinfo)), IPPROTO_IP, IP_PKTINFO };
	((struct in_pktinfo *)CMSG_DATA(header))->ipi_ifindex = 1;
	ok(sendmsg(fd,
		   &(struct msghdr){ &to.any, to.length, &(struct iovec){ "hit", 3 }, 1, control,
				     sizeof(control) },
		   0));
	assert_receives(canary, "hit");
}

/* ---- epoll ---- */

static bool has_entry(int epoll, int fd, int number)
{
	struct kcmp_epoll_slot slot = { epoll, number, 0 };

	return syscall(SYS_kcmp, getpid(), getpid(), KCMP_EPOLL_TFD, fd, &slot) == 0;
}

static struct {
	int epoll, fd, number;
} move;

static void *register_under_number(void *unused)
{
	ok(unshare(CLONE_FILES));
	ok(dup2(move.fd, move.number));
	ok(epoll_ctl(move.epoll, EPOLL_CTL_ADD, move.number, &(struct epoll_event){ EPOLLOUT }));
	return NULL;
}

FACT(epoll_entry_can_be_made_from_another_descriptor_table)
{
	move = (typeof(move)){ ok(epoll_create1(0)), tcp_socket(AF_INET), tcp_socket(AF_INET) };
	pthread_join(start_thread(register_under_number, NULL), NULL);
	assert_true(has_entry(move.epoll, move.fd, move.number));
	assert_false(has_entry(move.epoll, move.number, move.number));
	assert_errno(epoll_ctl(move.epoll, EPOLL_CTL_DEL, move.fd, NULL), ENOENT);
	ok(dup2(move.fd, move.number));
	ok(epoll_ctl(move.epoll, EPOLL_CTL_DEL, move.number, NULL));
}

FACT(epoll_reports_a_socket_until_its_last_copy_is_closed)
{
	int epoll = ok(epoll_create1(0)), fd = tcp_socket(AF_INET), copy = ok(dup(fd));
	struct epoll_event event = { EPOLLOUT };

	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	close(fd);
	assert_int_equal(epoll_wait(epoll, &event, 1, 0), 1);
	close(copy);
	assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
}

FACT(epoll_does_not_keep_a_listener_open)
{
	int epoll = ok(epoll_create1(0)), listener = listen_on("127.0.0.1", WEB_INSIDE);

	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){ EPOLLIN }));
	close(listener);
	assert_errno(connect_to(tcp_socket(AF_INET), "127.0.0.1", WEB_INSIDE), ECONNREFUSED);
}

FACT(fired_oneshot_entry_shows_no_events_in_fdinfo)
{
	int epoll = ok(epoll_create1(0));
	struct epoll_event event = { EPOLLOUT | EPOLLONESHOT };
	char name[32];

	ok(epoll_ctl(epoll, EPOLL_CTL_ADD, tcp_socket(AF_INET), &event));
	snprintf(name, sizeof(name), "fdinfo/%d", epoll);
	assert_non_null(strstr(read_proc(getpid(), name), "events: 4000001c"));
	assert_int_equal(epoll_wait(epoll, &event, 1, 0), 1);
	assert_non_null(strstr(read_proc(getpid(), name), "events: 40000000"));
}

/* ---- Sockets ---- */

FACT(setting_a_buffer_size_stops_its_tuning)
{
	int fd = tcp_socket(AF_INET);

	assert_int_equal(get_option(fd, SOL_SOCKET, SO_BUF_LOCK), 0);
	set_option(fd, SOL_SOCKET, SO_RCVBUF, 50000);
	assert_int_equal(get_option(fd, SOL_SOCKET, SO_RCVBUF), 100000);
	assert_int_equal(get_option(fd, SOL_SOCKET, SO_BUF_LOCK), 2);
}

FACT(deferred_accept_waits_for_a_byte)
{
	int listener = listen_on("127.0.0.1", WEB_INSIDE), client;

	set_option(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, 600);
	client = dial("127.0.0.1", WEB_INSIDE);
	assert_true(stays_quiet(listener));
	send_text(client, "!");
	wait_for(listener, POLLIN);
}

FACT(listener_that_is_shut_down_refuses_and_keeps_its_port)
{
	int listener = tcp_socket(AF_INET);

	ok(bind_to(listener, "127.0.0.1", WEB_INSIDE));
	ok(listen(listener, 1));
	ok(shutdown(listener, SHUT_RD));
	assert_errno(connect_to(tcp_socket(AF_INET), "127.0.0.1", WEB_INSIDE), ECONNREFUSED);
	assert_errno(bind_to(tcp_socket(AF_INET), "127.0.0.1", WEB_INSIDE), EADDRINUSE);
	ok(listen(listener, 1));
	dial("127.0.0.1", WEB_INSIDE);
}

FACT(legacy_iptables_shows_in_proc_once_it_is_used)
{
	/* The file appears when the kernel loads the module. */
	if (access("/proc/net/ip_tables_names", F_OK) == 0)
		assert_string_equal(read_proc(getpid(), "net/ip_tables_names"), "");
	shell_at(CONTAINER, "iptables-legacy -P OUTPUT DROP");
	assert_string_equal(read_proc(getpid(), "net/ip_tables_names"), "filter\n");
}
