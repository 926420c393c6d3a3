/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Outbound connections are host sockets, and connect(2) behaves as it does in a plain container. */
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/un.h>

#include "harness.h"

#define SILENT_PORT 7003

SCENARIO(every_family_is_switched, .on = NETWORKS | LOOPS | UNKILLABLE | FOREIGN | MERGED | PLAIN)
{
	assert_dials_fast(FAR4);
	assert_dials_fast(FAR6);
	assert_dials_fast(MAPPED FAR4);
	assert_counted(OUT_SWITCHED, NONE, 3);
}

SCENARIO(remote_sees_the_hosts_address, .on = SLIRP | PLAIN)
{
	struct address client;

	dial(FAR4, FAR_PORT);
	accept_unseen(far_listener, &client);
	assert_string_equal(ip_of(client), MAPPED HOST4);
	dial(FAR6, FAR_PORT);
	accept_unseen(far_listener, &client);
	assert_string_equal(ip_of(client), HOST6);
}

SCENARIO(names_are_the_containers, .on = NETWORKS | LOOPS | PLAIN)
{
	int v4 = dial(FAR4, FAR_PORT), v6 = dial(FAR6, FAR_PORT);
	int mapped = dial(MAPPED FAR4, FAR_PORT);

	assert_string_equal(ip_of(local_of(v4)), own_ip(AF_INET));
	assert_string_equal(ip_of(local_of(v6)), own_ip(AF_INET6));
	assert_string_equal(ip_of(local_of(mapped)) + strlen(MAPPED), own_ip(AF_INET));
	assert_int_not_equal(port_of(local_of(v4)), 0);
	assert_string_equal(ip_of(peer_of(v4)), FAR4);
	assert_string_equal(ip_of(peer_of(v6)), FAR6);
	assert_string_equal(ip_of(peer_of(mapped)), MAPPED FAR4);
	assert_int_equal(port_of(peer_of(v4)), FAR_PORT);
	assert_int_equal(get_option(mapped, SOL_SOCKET, SO_DOMAIN), AF_INET6);
}

/* As an FTP client does for its data connection. */
SCENARIO(own_name_can_be_bound, .on = SLIRP | PLAIN)
{
	listen_on(ip_of(local_of(dial(FAR4, FAR_PORT))), 0);
}

SCENARIO(getsockname_truncates_and_reports_the_full_length, .on = SLIRP | PLAIN)
{
	int fd = dial(FAR4, FAR_PORT);
	struct address whole = local_of(fd);

	for (socklen_t room = 0; room <= 20; room += 2) {
		unsigned char buffer[24];
		socklen_t length = room;

		memset(buffer, 0xaa, sizeof(buffer));
		ok(getsockname(fd, (struct sockaddr *)buffer, &length));
		assert_int_equal(length, whole.length);
		assert_memory_equal(buffer, &whole.any, MIN(room, length));
		assert_int_equal(buffer[MIN(room, length)], 0xaa);
	}
}

SCENARIO(bad_arguments_get_the_kernels_errors, .on = SLIRP | UNKILLABLE | PLAIN)
{
	void *unmapped = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *constant = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = tcp_socket(AF_INET), v6 = tcp_socket(AF_INET6), open = dial(FAR4, FAR_PORT);
	struct address far = address(FAR4, FAR_PORT), far6 = address(FAR6, FAR_PORT);

	assert_errno(connect(-1, &far.any, far.length), EBADF);
	assert_errno(connect(INT32_MAX, &far.any, far.length), EBADF);
	assert_errno(connect(STDERR_FILENO, &far.any, far.length), ENOTSOCK);
	assert_errno(syscall(SYS_connect, fd, NULL, far.length), EFAULT);
	assert_errno(syscall(SYS_connect, fd, unmapped, far.length), EFAULT);
	assert_errno(syscall(SYS_connect, fd, &far, 0), EINVAL);
	assert_errno(syscall(SYS_connect, fd, &far, far.length - 1), EINVAL);
	assert_errno(syscall(SYS_connect, fd, &far, 129), EINVAL);
	assert_errno(syscall(SYS_connect, fd, &far, -1), EINVAL);
	assert_errno(connect(fd, &far6.any, far6.length), EAFNOSUPPORT);
	assert_errno(connect(v6, &far.any, far.length), EINVAL);
	assert_errno(connect(open, &far.any, far.length), EISCONN);
	assert_errno(getpeername(fd, &far.any, &far.length), ENOTCONN);
	assert_errno(syscall(SYS_getsockname, open, unmapped, &(int){ 16 }), EFAULT);
	assert_errno(syscall(SYS_getsockname, open, constant, &(int){ 16 }), EFAULT);
	assert_errno(syscall(SYS_getsockname, open, &far, unmapped), EFAULT);
	assert_errno(syscall(SYS_getsockname, open, &far, constant), EFAULT);
	assert_errno(syscall(SYS_getsockname, open, &far, &(int){ -1 }), EINVAL);
	assert_errno(syscall(SYS_accept4, open, NULL, NULL, 0), EINVAL);
	assert_errno(listen(open, 1), EINVAL);
	assert_errno(epoll_create1(-1), EINVAL);
	assert_not_switched(fd);
	assert_not_switched(v6);
	assert_reaches_remote(open);
}

SCENARIO(any_valid_address_length_is_switched, .on = SLIRP | PLAIN)
{
	char *pages = shared_memory(2 * getpagesize()), *edge = pages + getpagesize();
	struct address far = address(FAR4, FAR_PORT), far6 = address(FAR6, FAR_PORT);
	struct {
		const struct address *to;
		socklen_t length;
	} cases[] = { { &far, 16 }, { &far, 128 }, { &far6, 24 }, { &far6, 28 }, { &far6, 128 } };

	ok(mprotect(edge, getpagesize(), PROT_NONE));
	for (size_t i = 0; i < LENGTH(cases); i++) {
		int fd = tcp_socket(cases[i].to->any.sa_family);
		char *start = edge - cases[i].length;

		memcpy(start, cases[i].to, MIN(cases[i].length, cases[i].to->length));
		ok(connect(fd, (struct sockaddr *)start, cases[i].length));
		assert_switched(fd);
		assert_reaches_remote(fd);
	}
}

SCENARIO(upper_halves_of_int_arguments_are_ignored, .on = SLIRP | PLAIN)
{
	const uint64_t stray = UINT64_C(0x5a5a5a5a) << 32;
	struct address far = address(FAR4, FAR_PORT);
	int fd = tcp_socket(AF_INET);

	ok(syscall(SYS_connect, stray | fd, &far, stray | far.length));
	assert_switched(fd);
}

SCENARIO(v6only_socket_cannot_dial_a_mapped_address, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET6);

	set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
	assert_errno(connect_to(fd, MAPPED FAR4, FAR_PORT), ENETUNREACH);
	ok(connect_to(fd, FAR6, FAR_PORT));
	assert_reaches_remote(fd);
}

SCENARIO(nonblocking_connect_completes_later, .on = SLIRP | UNKILLABLE | PLAIN)
{
	int fd = nonblocking_socket(AF_INET);

	assert_errno(connect_to(fd, FAR4, FAR_PORT), EINPROGRESS);
	assert_int_equal(wait_for(fd, POLLOUT), POLLOUT);
	assert_int_equal(get_option(fd, SOL_SOCKET, SO_ERROR), 0);
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_errno(connect_to(fd, FAR4, FAR_PORT), EISCONN);
	assert_errno(read(fd, &(char){ 0 }, 1), EAGAIN);
	assert_switched(fd);
	assert_reaches_remote(fd);
	assert_counted(OUT_SWITCHED, NONE, 1);
}

SCENARIO(refusal_is_reported_once_either_way, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET);

	assert_errno(connect_to(fd, FAR4, CLOSED_PORT), ECONNREFUSED);
	assert_int_equal(get_option(fd, SOL_SOCKET, SO_ERROR), 0);

	set_nonblocking(fd);
	assert_errno(connect_to(fd, FAR4, CLOSED_PORT), EINPROGRESS);
	assert_true(wait_for(fd, POLLOUT) & POLLERR);
	assert_errno(connect_to(fd, FAR4, CLOSED_PORT), ECONNREFUSED);
	assert_errno(connect_to(fd, FAR4, FAR_PORT), EINPROGRESS);
	wait_for(fd, POLLOUT);
	assert_reaches_remote(fd);
}

/* Programs that go down a list of addresses often keep one socket. */
SCENARIO(socket_that_failed_is_decided_afresh, .on = SLIRP | UNKILLABLE | PLAIN)
{
	static const char *const pairs[][2] = { { FAR4, "127.0.0.1" },
						{ FAR6, "::1" },
						{ FAR6, MAPPED "127.0.0.1" } };
	int local = listen_on("::", LOCAL_PORT);

	for (size_t i = 0; i < LENGTH(pairs); i++) {
		int fd = tcp_socket(family_of(pairs[i][0]));

		set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 4);
		assert_errno(connect_to(fd, pairs[i][0], CLOSED_PORT), ECONNREFUSED);
		ok(connect_to(fd, pairs[i][1], LOCAL_PORT));
		assert_not_switched(fd);
		assert_int_equal(get_option(fd, IPPROTO_TCP, TCP_KEEPCNT), 4);
		assert_joined(fd, ok(accept(local, NULL, NULL)));

		fd = tcp_socket(family_of(pairs[i][0]));
		assert_errno(connect_to(fd, pairs[i][0], CLOSED_PORT), ECONNREFUSED);
		ok(connect_to(fd, pairs[i][0], FAR_PORT));
		assert_switched(fd);
		assert_reaches_remote(fd);
	}
}

SCENARIO(socket_that_failed_can_listen_in_the_container, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), client;

	assert_errno(connect_to(fd, FAR4, CLOSED_PORT), ECONNREFUSED);
	if (variant == PLAIN && listen(fd, 1) < 0 && errno == EINVAL)
		skip_because("this kernel lets no former client listen");
	ok(listen(fd, 1));
	assert_not_switched(fd);
	client = dial("127.0.0.1", port_of(local_of(fd)));
	assert_joined(client, ok(accept(fd, NULL, NULL)));
}

static void silence_remote_port(void)
{
	shell_at(REMOTE, NFT_CHAIN("input", "tcp dport %d drop"), SILENT_PORT);
}

SCENARIO(waiting_connect_honours_timeouts_and_signals, .on = SLIRP | PLAIN, .changes_host = true)
{
	int fd = tcp_socket(AF_INET);

	silence_remote_port();
	set_timeout(fd, SO_SNDTIMEO, 50);
	assert_errno(connect_to(fd, FAR4, SILENT_PORT), EINPROGRESS);
	assert_errno(connect_to(fd, FAR4, SILENT_PORT), EALREADY);
	assert_switched(fd);

	catch_signal(SIGALRM, 0);
	ok(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50000 }, { 0, 50000 } }, NULL));
	assert_errno(connect_to(tcp_socket(AF_INET), FAR4, SILENT_PORT), EINTR);
}

static void dial_silent_port(int unused)
{
	connect_to(tcp_socket(AF_INET), FAR4, SILENT_PORT);
}

SCENARIO(waiting_connect_holds_up_no_other, .on = LOOPS, .changes_host = true)
{
	pid_t child;

	silence_remote_port();
	child = spawn(dial_silent_port, -1);
	assert_counted(OUT_SWITCHED, NONE, 1);
	assert_dials_fast(FAR4);
	ok(kill(child, SIGKILL));
	ok(waitpid(child, NULL, 0));
}

/* Go's scheduler does this with SIGURG. */
SCENARIO(restarted_calls_connect_once, .on = SLIRP | PASSIVE | UNKILLABLE)
{
	catch_signal(SIGALRM, SA_RESTART);
	for (int i = 0; i < 300; i++) {
		int fd = tcp_socket(AF_INET);

		ok(setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 1 + i } }, NULL));
		ok(connect_to(fd, FAR4, FAR_PORT));
		ok(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
		assert_switched(fd);
		assert_reaches_remote(fd);
		close(fd);
	}
	assert_true(stays_quiet(far_listener));
}

static void *dial_many(void *unused)
{
	for (int i = 0; i < 20; i++) {
		int fd = dial(FAR4, FAR_PORT);

		assert_switched(fd);
		assert_string_equal(ip_of(local_of(fd)), own_ip(AF_INET));
		close(fd);
	}
	return NULL;
}

SCENARIO(threads_connect_at_once, .on = LOOPS)
{
	pthread_t threads[32];

	for (size_t i = 0; i < LENGTH(threads); i++)
		threads[i] = start_thread(dial_many, NULL);
	for (size_t i = 0; i < LENGTH(threads); i++)
		pthread_join(threads[i], NULL);
	assert_counted(OUT_SWITCHED, NONE, 20 * LENGTH(threads));
}

static void *dial_with_own_table(void *shadowed)
{
	int fd = *(int *)shadowed;

	ok(unshare(CLONE_FILES));
	ok(dup2(tcp_socket(AF_INET), fd));
	set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 3);
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_int_equal(get_option(fd, IPPROTO_TCP, TCP_KEEPCNT), 3);
	assert_reaches_remote(fd);
	return NULL;
}

SCENARIO(thread_with_its_own_descriptors_is_not_taken_for_its_leader)
{
	int fd = tcp_socket(AF_INET);

	pthread_join(start_thread(dial_with_own_table, &fd), NULL);
	assert_not_switched(fd);
}

static void *dial_after_leader(void *unused)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/fd/2", getpid());
	eventually(access(path, F_OK) < 0);
	fd = dial(FAR4, FAR_PORT);
	assert_int_equal(is_host_socket(fd),
			 !!(b4ns_kernel_features() & B4NS_FEATURE_THREAD_PIDFD));
	assert_reaches_remote(fd);
	syscall(SYS_exit_group, 0);
	return NULL;
}

SCENARIO(thread_connects_after_its_leader_has_exited)
{
	assert_dials_fast(FAR4);
	start_thread(dial_after_leader, NULL);
	syscall(SYS_exit, 1);
}

SCENARIO(other_users_are_switched, .on = SLIRP | BRIDGE)
{
	become_user(1000);
	assert_dials_fast(FAR4);
	assert_string_equal(ip_of(local_of(dial(FAR4, FAR_PORT))), own_ip(AF_INET));
}

SCENARIO(connect_needs_no_spare_descriptor, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), beyond = ok(fcntl(tcp_socket(AF_INET), F_DUPFD, 500));

	close(fd + 1);
	ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ fd + 1, fd + 1 }));
	assert_errno(dup(fd), EMFILE);
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_switched(fd);
	ok(connect_to(beyond, FAR4, FAR_PORT));
}

SCENARIO(close_reaches_the_remote_at_once, .on = SLIRP | PLAIN)
{
	int fd = dial(FAR4, FAR_PORT), far = far_end();

	local_of(fd);
	close(fd);
	assert_read_ends(far, 0);
}

SCENARIO(unix_sockets_show_the_callers_credentials, .on = SLIRP | PLAIN)
{
	struct sockaddr_un name = { AF_UNIX, "\0credentials" };
	int listener = ok(socket(AF_UNIX, SOCK_STREAM, 0)),
	    fd = ok(socket(AF_UNIX, SOCK_STREAM, 0));
	int ends[2];

	ok(bind(listener, (struct sockaddr *)&name, sizeof(name)));
	ok(listen(listener, 1));
	ok(connect(fd, (struct sockaddr *)&name, sizeof(name)));
	ends[0] = fd;
	ends[1] = ok(accept(listener, NULL, NULL));
	for (int i = 0; i < 2; i++) {
		struct ucred peer;

		ok(getsockopt(ends[i], SOL_SOCKET, SO_PEERCRED, &peer,
			      &(socklen_t){ sizeof(peer) }));
		assert_int_equal(peer.pid, getpid());
		assert_int_equal(peer.uid, 0);
	}
}

SCENARIO(udp_stays_in_the_container, .on = SLIRP | PLAIN)
{
	int fd = ok(socket(AF_INET, SOCK_DGRAM, 0)), far = socket_at(REMOTE, AF_INET, SOCK_DGRAM);

	ok(bind_to(far, FAR4, FAR_PORT));
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_not_switched(fd);
	assert_string_equal(ip_of(local_of(fd)), own_ip(AF_INET));
	send_text(fd, "datagram");
	assert_receives(far, "datagram");
}

SCENARIO(mptcp_socket_stays_mptcp, .on = SLIRP | PLAIN)
{
	int fd = socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP);

	if (fd < 0)
		skip_because("the kernel has no MPTCP");
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_int_equal(get_option(fd, SOL_SOCKET, SO_PROTOCOL), IPPROTO_MPTCP);
	assert_reaches_remote(fd);
}

SCENARIO(fast_open_send_delivers_its_data, .on = SLIRP | MERGED | PLAIN)
{
	struct address far = address(FAR4, FAR_PORT);
	int fd = tcp_socket(AF_INET);

	assert_int_equal(sendto(fd, "early", 5, MSG_FASTOPEN, &far.any, far.length), 5);
	assert_receives(far_end(), "early");
	if (!is_host_socket(fd))
		assert_counted(OUT_SLOW, FAST_OPEN, 1);
}

static enum b4ns_verdict expect_blocked_signals(void *userdata, pid_t tid,
						const struct sockaddr *to, socklen_t length)
{
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	assert_true(sigismember(&blocked, SIGUSR1));
	return B4NS_VERDICT_SWITCH;
}

static void watch_signals(struct embedder *self)
{
	b4ns_container_set_policy(self->container, expect_blocked_signals, NULL);
}

SCENARIO(no_signal_to_the_embedder_can_withdraw_a_swap, .on = LOOPS, .set_up = watch_signals)
{
	assert_dials_fast(FAR4);
}

/* On Linux 6.1, connect(2) overlooks the connections of sockets that are bound to a device. */
SCENARIO(hosts_own_connections_never_take_the_port_of_a_switched_one, .on = SLIRP | PLAIN,
	 .changes_host = true)
{
	int fd, far;

	shell_at(HOST, "sysctl -qw net.ipv4.ip_local_port_range='40000 40019'");
	fd = dial(FAR4, FAR_PORT);
	far = far_end();
	assert_switched(fd);
	for (int i = 0; i < 200; i++) {
		int other = dial_from(HOST, FAR4, FAR_PORT);

		close(far_end());
		close_with_reset(other);
	}
	assert_joined(fd, far);
}

/* The host's own connect(2) cannot share a port that we have bound. */
SCENARIO(ipv6_sockets_leave_the_host_half_of_its_ephemeral_ports, .changes_host = true)
{
	int switched = 0;

	shell_at(HOST, "sysctl -qw net.ipv4.ip_local_port_range='40001 40020'");
	for (int i = 0; i < 15; i++) {
		int fd = nonblocking_socket(AF_INET6);

		assert_errno(connect_to(fd, FAR6, FAR_PORT), EINPROGRESS);
		switched += is_host_socket(fd);
	}
	assert_int_equal(switched, 10);
}

SCENARIO(landlock_rules_of_the_caller_apply, .on = SLIRP | PLAIN)
{
	/* struct landlock_ruleset_attr, with LANDLOCK_ACCESS_NET_CONNECT_TCP (Linux 6.7) */
	const uint64_t handled[] = { 0, 1 << 1 };
	int ruleset = syscall(SYS_landlock_create_ruleset, handled, sizeof(handled), 0);

	if (ruleset < 0)
		skip_because("the kernel's Landlock has no network rules");
	ok(syscall(SYS_landlock_restrict_self, ruleset, 0));
	assert_errno(connect_to(tcp_socket(AF_INET), FAR4, FAR_PORT), EACCES);
	assert_true(stays_quiet(far_listener));
}
