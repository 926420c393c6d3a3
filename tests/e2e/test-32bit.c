/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Calls by the i386 ABI, directly and through socketcall(2).  "int $0x80" enters it from a 64-bit
 * process too, which can also leave stray bits in the upper halves of the registers.
 */
#include <linux/net.h>

#include "harness.h"

#define STRAY (UINT64_C(0x77777777) << 32)

enum {
	I386_SOCKETCALL = 102,
	I386_EPOLL_CREATE1 = 329,
	I386_CONNECT = 362,
	I386_LISTEN = 363,
	I386_ACCEPT4 = 364,
	I386_GETSOCKNAME = 367,
	I386_GETPEERNAME = 368,
};

static struct {
	uint32_t arguments[4];
	struct address address;
	uint32_t guard;
} * low;

static bool multiplexed;

static int enter(long number, const uint32_t arguments[4])
{
	long result;

	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "a"(number), "b"(STRAY | arguments[0]), "c"(STRAY | arguments[1]),
			   "d"(STRAY | arguments[2]), "S"(STRAY | arguments[3])
			 : "memory", "r8", "r9", "r10", "r11");
	if ((int)result >= 0)
		return (int)result;
	errno = -(int)result;
	return -1;
}

static int socket_call(long direct, int subcall, const uint32_t arguments[4])
{
	if (!multiplexed)
		return enter(direct, arguments);
	memcpy(low->arguments, arguments, sizeof(low->arguments));
	return enter(I386_SOCKETCALL, (uint32_t[4]){ subcall, (uintptr_t)low->arguments });
}

#define call32(name, ...) socket_call(I386_##name, SYS_##name, (uint32_t[4]){ __VA_ARGS__ })
#define ADDRESS ((uintptr_t)&low->address)
#define ADDRESS_LENGTH ((uintptr_t)&low->address.length)

static void in_both_forms(void (*check)(void))
{
	low = mmap(NULL, sizeof(*low), PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	assert_ptr_not_equal(low, MAP_FAILED);
	check();
	multiplexed = true;
	check();
	assert_int_equal(low->guard, 0);
}

static void check_client(void)
{
	for (int v6 = 0; v6 < 2; v6++) {
		int fd = tcp_socket(v6 ? AF_INET6 : AF_INET);
		int epoll = ok(enter(I386_EPOLL_CREATE1, (uint32_t[4]){ 0 }));

		ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLOUT }));
		low->address = address(v6 ? FAR6 : FAR4, FAR_PORT);
		ok(call32(CONNECT, fd, ADDRESS, low->address.length));
		assert_switched(fd);
		assert_reaches_remote(fd);
		wait_for(epoll, POLLIN);
		ok(call32(GETSOCKNAME, fd, ADDRESS, ADDRESS_LENGTH));
		assert_string_equal(ip_of(low->address), own_ip(v6 ? AF_INET6 : AF_INET));
	}
}

SCENARIO(client_is_switched, .on = SLIRP | PASSIVE | PLAIN)
{
	in_both_forms(check_client);
}

static void check_server(void)
{
	int listener = tcp_socket(AF_INET6), client, fd;

	set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
	ok(bind_to(listener, "::", WEB_INSIDE));
	ok(call32(LISTEN, listener, 8));
	client = dial_from(REMOTE, HOST4, WEB_OUTSIDE);
	low->address.length = sizeof(low->address.in6);
	fd = ok(call32(ACCEPT4, listener, ADDRESS, ADDRESS_LENGTH, SOCK_CLOEXEC));
	assert_switched(fd);
	assert_joined(fd, client);
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	assert_string_equal(ip_of(low->address), MAPPED NEAR4);
	low->address = address("::", 0);
	ok(call32(GETPEERNAME, fd, ADDRESS, ADDRESS_LENGTH));
	assert_string_equal(ip_of(low->address), MAPPED NEAR4);
	close(listener);
}

SCENARIO(server_is_switched, .publish = WEB)
{
	in_both_forms(check_server);
}

static void check_errors(void)
{
	assert_errno(enter(I386_SOCKETCALL, (uint32_t[4]){ SYS_CONNECT, 0 }), EFAULT);
	assert_errno(enter(I386_SOCKETCALL, (uint32_t[4]){ SYS_ACCEPT, UINT32_MAX }), EFAULT);
	assert_errno(enter(I386_SOCKETCALL, (uint32_t[4]){ 99, ADDRESS }), EINVAL);
	assert_errno(call32(CONNECT, tcp_socket(AF_INET), 0, 16), EFAULT);
}

SCENARIO(bad_calls_get_the_kernels_errors, .on = SLIRP | PLAIN)
{
	in_both_forms(check_errors);
}

SCENARIO(client_is_switched_under_a_filter_for_ip_alone, .filter_flags = B4NS_FILTER_IP_ONLY)
{
	in_both_forms(check_client);
}
