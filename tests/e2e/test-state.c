/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a program did to its socket before connect(2) holds afterwards. */
#include <linux/filter.h>
#include <sys/ioctl.h>

#include "harness.h"
#include "options.h"

static void check_each_option(const char *ip)
{
	for (const struct option *option = options; option < options + option_count; option++) {
		int fd = tcp_socket(family_of(ip)), model = tcp_socket(family_of(ip));

		if (!option_apply(option, fd))
			continue;
		assert_true(option_apply(option, model));
		ok(connect_to(fd, ip, FAR_PORT));
		if (option->common && variant != PLAIN && !is_host_socket(fd))
			fail_with("%s keeps a socket on the slow path", option->label);
		assert_same_option(option, fd, model);
		close(fd);
	}
}

SCENARIO(each_ipv4_option_holds, .on = SLIRP | UNKILLABLE | FOREIGN | PLAIN)
{
	check_each_option(FAR4);
}

SCENARIO(each_ipv6_option_holds, .on = SLIRP | UNKILLABLE | PLAIN)
{
	check_each_option(FAR6);
}

/* In TWIN, so that the library hears of no option but those that work. */
static void try_option(void *data, int *fd)
{
	struct option *option = data, before = *option, after = *option;
	int trial = tcp_socket(option->level == IPPROTO_IPV6 ? AF_INET6 : AF_INET);

	option->common =
		getsockopt(trial, option->level, option->name, &before.value, &before.size) == 0 &&
		option_apply(option, trial) &&
		getsockopt(trial, option->level, option->name, &after.value, &after.size) == 0 &&
		before.value.numbers[0] != after.value.numbers[0];
	close(trial);
}

static bool is_left_out(const struct option *option)
{
	static const int left_out[][2] = {
		/* These change as the socket connects, or keep it from connecting. */
		{ SOL_SOCKET, SO_DONTROUTE },
		{ SOL_SOCKET, SO_BINDTOIFINDEX },
		{ SOL_SOCKET, SO_INCOMING_CPU },
		{ IPPROTO_TCP, TCP_MAXSEG },
		{ IPPROTO_TCP, TCP_WINDOW_CLAMP },
		{ IPPROTO_TCP, TCP_QUICKACK },
		{ IPPROTO_TCP, TCP_REPAIR },
		/* The filter takes these for common options of another level. */
		{ IPPROTO_IPV6, IPV6_2292PKTINFO },
		{ IPPROTO_IPV6, IPV6_2292HOPOPTS },
		{ IPPROTO_IPV6, IPV6_2292HOPLIMIT },
	};

	for (size_t i = 0; i < LENGTH(left_out); i++)
		if (option->level == left_out[i][0] && option->name == left_out[i][1])
			return true;
	return false;
}

SCENARIO(every_switch_that_this_kernel_has_holds, .on = SLIRP | PLAIN)
{
	static const int levels[] = { SOL_SOCKET, IPPROTO_TCP, IPPROTO_IP, IPPROTO_IPV6 };
	int tried = 0;

	for (size_t i = 0; i < LENGTH(levels) * 128 * 2; i++) {
		char label[32];
		struct option option = { label, levels[i / 256], i / 2 % 128, { { i % 2 } }, 4 };
		const char *ip = option.level == IPPROTO_IPV6 ? FAR6 : FAR4;
		int fd, model;

		call(TWIN, try_option, &option, sizeof(option), -1);
		if (!option.common || is_left_out(&option))
			continue;
		snprintf(label, sizeof(label), "option %d of level %d", option.name, option.level);
		fd = nonblocking_socket(family_of(ip));
		model = tcp_socket(family_of(ip));
		assert_true(option_apply(&option, fd) && option_apply(&option, model));
		assert_true(connect_to(fd, ip, FAR_PORT) == 0 || errno == EINPROGRESS);
		assert_same_option(&option, fd, model);
		close(fd);
		close(model);
		tried++;
	}
	assert_in_range(tried, 70, 400);
	assert_switched(dial(FAR4, FAR_PORT));
	assert_switched(dial(FAR6, FAR_PORT));
}

SCENARIO(common_options_hold_together_and_reach_no_later_socket, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), model = tcp_socket(AF_INET), fresh = tcp_socket(AF_INET),
	    later;

	for (size_t i = 0; i < option_count; i++)
		if (options[i].common && option_apply(&options[i], fd))
			assert_true(option_apply(&options[i], model));
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_switched(fd);
	later = dial(FAR4, FAR_PORT);
	for (size_t i = 0; i < option_count; i++) {
		if (!options[i].common)
			continue;
		assert_same_option(&options[i], fd, model);
		/* The kernel sizes the buffers anew when it connects. */
		if (options[i].level != SOL_SOCKET ||
		    (options[i].name != SO_SNDBUF && options[i].name != SO_RCVBUF))
			assert_same_option(&options[i], later, fresh);
	}
}

SCENARIO(option_set_through_another_process_holds, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET);
	pid_t child = ok(fork());

	if (child == 0) {
		set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 45000);
		_exit(0);
	}
	join(child);
	assert_dials_fast(FAR4);
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_switched(fd);
	assert_int_equal(get_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT), 45000);
}

SCENARIO(segment_size_limit_holds)
{
	int fd = tcp_socket(AF_INET);

	set_option(fd, IPPROTO_TCP, TCP_MAXSEG, 700);
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_switched(fd);
	assert_in_range(get_option(fd, IPPROTO_TCP, TCP_MAXSEG), 600, 700);
	assert_in_range(get_option(dial(FAR4, FAR_PORT), IPPROTO_TCP, TCP_MAXSEG), 1400, 1460);
}

SCENARIO(buffers_tune_themselves_unless_set, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), same = tcp_socket(AF_INET);
	int usual = get_option(same, SOL_SOCKET, SO_RCVBUF);

	assert_int_equal(get_option(dial(FAR4, FAR_PORT), SOL_SOCKET, SO_BUF_LOCK), 0);
	set_option(fd, SOL_SOCKET, SO_SNDBUF, 40000);
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_int_equal(get_option(fd, SOL_SOCKET, SO_BUF_LOCK), 1);

	set_option(same, SOL_SOCKET, SO_RCVBUF, usual / 2);
	ok(connect_to(same, FAR4, FAR_PORT));
	assert_int_equal(get_option(same, SOL_SOCKET, SO_BUF_LOCK), 2);
}

/* podman run --sysctl */
SCENARIO(containers_own_defaults_hold, .on = SLIRP | PLAIN)
{
	int fd;

	assert_dials_fast(FAR4);
	shell_at(CONTAINER, "sysctl -qw net.ipv4.tcp_keepalive_time=61 net.ipv4.tcp_syn_retries=2");
	fd = dial(FAR4, FAR_PORT);
	assert_int_equal(get_option(fd, IPPROTO_TCP, TCP_KEEPIDLE), 61);
	assert_int_equal(get_option(fd, IPPROTO_TCP, TCP_SYNCNT), 2);
}

SCENARIO(hosts_defaults_do_not_break_mapped_addresses, .changes_host = true)
{
	shell_at(HOST, "sysctl -qw net.ipv6.bindv6only=1");
	assert_dials_fast(MAPPED FAR4);
}

SCENARIO(descriptor_flags_hold, .on = LOOPS | PLAIN)
{
	for (int i = 0; i < 8; i++) {
		int fd = ok(socket(AF_INET, SOCK_STREAM | (i & 1 ? SOCK_CLOEXEC : 0), 0)), status;

		if (i & 2)
			ok(ioctl(fd, FIONBIO, &(int){ 1 }));
		if (i & 4)
			ok(ioctl(fd, i & 1 ? FIONCLEX : FIOCLEX));
		status = ok(fcntl(fd, F_GETFL));
		assert_true(connect_to(fd, FAR4, FAR_PORT) == 0 || errno == EINPROGRESS);
		assert_switched(fd);
		assert_int_equal(fcntl(fd, F_GETFD), (i & 1) != !!(i & 4) ? FD_CLOEXEC : 0);
		assert_int_equal(fcntl(fd, F_GETFL), status);
		close(fd);
	}
}

static siginfo_t await_signal(int number)
{
	struct timespec limit = { patience_ms() / 1000 };
	siginfo_t info;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	assert_int_equal(sigtimedwait(&set, &info, &limit), number);
	return info;
}

static void block_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	ok(sigprocmask(SIG_BLOCK, &all, NULL));
}

SCENARIO(signal_driven_io_names_the_programs_descriptor, .on = SLIRP | PLAIN)
{
	int fd = ok(fcntl(tcp_socket(AF_INET), F_DUPFD, 300)), far;

	close(far_listener + 1);
	block_signals();
	ok(fcntl(fd, F_SETOWN, getpid()));
	ok(fcntl(fd, F_SETSIG, SIGRTMIN));
	ok(fcntl(fd, F_SETFL, O_ASYNC));
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_int_equal(fcntl(fd, F_GETOWN), getpid());
	assert_int_equal(fcntl(fd, F_GETSIG), SIGRTMIN);
	assert_true(fcntl(fd, F_GETFL) & O_ASYNC);
	far = far_end();
	send_text(far, "ring");
	assert_int_equal(await_signal(SIGRTMIN).si_fd, fd);
}

SCENARIO(sigio_socket_is_switched, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET);

	block_signals();
	ok(fcntl(fd, F_SETOWN, getpid()));
	ok(fcntl(fd, F_SETFL, O_ASYNC));
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_switched(fd);
	send_text(far_end(), "ring");
	await_signal(SIGIO);
}

/* The kernel sends the signal with the rights of whoever named the owner. */
SCENARIO(sigio_reaches_another_user_than_the_supervisors, .on = SLIRP | PLAIN)
{
	int fd;

	become_user(1000);
	block_signals();
	fd = tcp_socket(AF_INET);
	ok(fcntl(fd, F_SETOWN, getpid()));
	ok(fcntl(fd, F_SETFL, O_ASYNC));
	ok(connect_to(fd, FAR4, FAR_PORT));
	send_text(far_end(), "ring");
	await_signal(SIGIO);
}

SCENARIO(owner_holds_without_o_async, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET);

	ok(fcntl(fd, F_SETOWN, getpid()));
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_int_equal(fcntl(fd, F_GETOWN), getpid());
}

SCENARIO(socket_filter_holds, .on = SLIRP | PLAIN)
{
	struct sock_filter accept_all = BPF_STMT(BPF_RET | BPF_K, UINT32_MAX);
	struct sock_fprog program = { 1, &accept_all };
	int fd = tcp_socket(AF_INET);
	socklen_t length = 0;

	ok(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
	ok(connect_to(fd, FAR4, FAR_PORT));
	ok(getsockopt(fd, SOL_SOCKET, SO_GET_FILTER, NULL, &length));
	assert_int_equal(length, 1);
}

/* The key cannot be read back, and a connection without it would be unauthenticated. */
SCENARIO(md5_key_is_not_dropped, .on = SLIRP | PLAIN)
{
	struct tcp_md5sig key = { .tcpm_keylen = 3, .tcpm_key = "key" };
	struct address far = address(FAR4, 0);
	int fd = tcp_socket(AF_INET);

	memcpy(&key.tcpm_addr, &far.any, far.length);
	ok(setsockopt(fd, IPPROTO_TCP, TCP_MD5SIG, &key, sizeof(key)));
	set_timeout(fd, SO_SNDTIMEO, 200);
	assert_errno(connect_to(fd, FAR4, FAR_PORT), EINPROGRESS);
}

SCENARIO(dont_route_keeps_its_meaning, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET);

	set_option(fd, SOL_SOCKET, SO_DONTROUTE, 1);
	assert_errno(connect_to(fd, NEAR4, FAR_PORT), ENETUNREACH);
}

SCENARIO(socket_bound_to_a_port_or_device_stays, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET);

	ok(bind_to(fd, "0.0.0.0", 4321));
	assert_dials_slowly(fd, FAR4, B4NS_REASON_BOUND);
	assert_int_equal(port_of(local_of(fd)), 4321);

	fd = tcp_socket(AF_INET6);
	ok(bind_to(fd, "::", 4322));
	assert_dials_slowly(fd, FAR6, B4NS_REASON_BOUND);

	fd = tcp_socket(AF_INET);
	ok(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "tap0", 5));
	assert_dials_slowly(fd, FAR4, B4NS_REASON_BOUND);
}

SCENARIO(socket_bound_to_any_port_is_switched_and_keeps_its_name, .on = NETWORKS | PLAIN)
{
	for (int i = 0; i < 4; i++) {
		int family = i & 1 && variant != BRIDGE ? AF_INET6 : AF_INET,
		    fd = tcp_socket(family), port;

		ok(bind_to(fd, i & 2 ? own_ip(family) : family == AF_INET ? "0.0.0.0" : "::", 0));
		port = port_of(local_of(fd));
		ok(connect_to(fd, family == AF_INET ? FAR4 : FAR6, FAR_PORT));
		assert_switched(fd);
		assert_int_equal(port_of(local_of(fd)), port);
		assert_string_equal(ip_of(local_of(fd)), own_ip(family));
		assert_reaches_remote(fd);
	}
}

SCENARIO(picked_port_that_the_host_uses_stays_on_the_slow_path, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET);

	ok(bind_to(fd, "0.0.0.0", 0));
	listen_at(HOST, "0.0.0.0", port_of(local_of(fd)));
	assert_dials_slowly(fd, FAR4, B4NS_REASON_BOUND);
}

SCENARIO(source_address_without_a_port_holds, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), private = tcp_socket(AF_INET);

	shell_at(CONTAINER, "ip address add 10.0.2.101/24 dev tap0");
	set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
	ok(bind_to(fd, "10.0.2.101", 0));
	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_string_equal(ip_of(local_of(fd)), "10.0.2.101");

	set_option(private, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
	ok(bind_to(private, "127.0.0.1", 0));
	assert_errno(connect_to(private, FAR4, FAR_PORT), EINVAL);
}

/* ---- Duplicates ---- */

static void assert_both_work(int fd, int copy)
{
	int far = far_end();

	assert_joined(fd, far);
	assert_joined(copy, far);
	close(far);
}

SCENARIO(duplicate_in_the_same_process_is_connected_too, .on = LOOPS | FOREIGN | PLAIN)
{
	int fd = ok(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), copy = ok(dup(fd));

	ok(connect_to(fd, FAR4, FAR_PORT));
	assert_both_work(fd, copy);
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(fcntl(copy, F_GETFD), 0);
	if (!is_host_socket(fd))
		assert_counted(OUT_SLOW, DUPLICATE, 1);
}

static void connect_far(int fd)
{
	ok(connect_to(fd, FAR4, FAR_PORT));
}

SCENARIO(socket_that_a_child_connects_is_connected_in_the_parent, .on = SLIRP | UNKILLABLE | PLAIN)
{
	int fd = tcp_socket(AF_INET);

	join(spawn(connect_far, fd));
	assert_reaches_remote(fd);
	assert_counted(OUT_SLOW, DUPLICATE, 1);
}

static void use_when_connected(int fd)
{
	eventually(send(fd, "child", 5, MSG_NOSIGNAL) == 5);
}

SCENARIO(socket_that_the_parent_connects_is_connected_in_a_child, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET);
	pid_t child = spawn(use_when_connected, fd);

	connect_far(fd);
	join(child);
	assert_receives(far_end(), "child");
}

static int kept;

static void keep(void *data, int *fd)
{
	kept = ok(dup(*fd));
}

static void give_back(void *data, int *fd)
{
	*fd = kept;
}

SCENARIO(socket_passed_to_a_stranger_is_connected_there, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET);

	call(TWIN, keep, NULL, 0, fd);
	connect_far(fd);
	assert_both_work(fd, call(TWIN, give_back, NULL, 0, -1));
}

SCENARIO(socket_in_transit_is_connected_on_arrival, .on = SLIRP | PLAIN)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *header = (struct cmsghdr *)control;
	int fd = tcp_socket(AF_INET), ends[2], copy;

	*header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	ok(sendmsg(ends[0], &message, 0));
	connect_far(fd);
	assert_int_equal(recvmsg(ends[1], &message, 0), 1);
	memcpy(&copy, CMSG_DATA(header), sizeof(copy));
	assert_both_work(fd, copy);
	assert_counted(OUT_SLOW, DUPLICATE, 1);
}

SCENARIO(copy_that_was_closed_does_not_count, .on = SLIRP | PLAIN)
{
	int fd = tcp_socket(AF_INET), copy = ok(dup(fd));

	close(fd);
	connect_far(copy);
	assert_switched(copy);
}

SCENARIO(copies_made_after_connect_show_the_containers_address, .on = SLIRP | PLAIN)
{
	int fd = dial(FAR4, FAR_PORT), copy = ok(dup(fd));

	close(fd);
	assert_switched(copy);
	assert_string_equal(ip_of(local_of(copy)), own_ip(AF_INET));
	assert_reaches_remote(copy);
}
