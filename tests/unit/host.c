/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "host.h"

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/ipv6.h>
#include <linux/kcmp.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void require(long result, const char *what)
{
	if (result >= 0)
		return;
	printf("1..1\nok 1 - %s # SKIP no %s here: %m\n", program_invocation_short_name, what);
	exit(0);
}

static void configure(int family, unsigned long request, void *argument)
{
	int fd = socket(family, SOCK_DGRAM, 0);

	require(fd, family == AF_INET ? "IPv4" : "IPv6");
	require(ioctl(fd, request, argument), "control of a network namespace");
	close(fd);
}

static void set_ipv4(unsigned long request, const char *ip)
{
	struct ifreq alias = { .ifr_name = "lo:1" };

	*(struct sockaddr_in *)&alias.ifr_addr =
		(struct sockaddr_in){ AF_INET, .sin_addr.s_addr = inet_addr(ip) };
	configure(AF_INET, request, &alias);
}

/* The kernel's work queue makes a new IPv6 address usable, even on the loopback. */
static void add_ipv6(const char *ip)
{
	struct in6_ifreq address = { .ifr6_prefixlen = 128, .ifr6_ifindex = if_nametoindex("lo") };
	struct sockaddr_in6 name = { AF_INET6 };
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);

	inet_pton(AF_INET6, ip, &address.ifr6_addr);
	configure(AF_INET6, SIOCSIFADDR, &address);
	name.sin6_addr = address.ifr6_addr;
	while (bind(fd, (struct sockaddr *)&name, sizeof(name)) < 0 && errno == EADDRNOTAVAIL)
		usleep(1000);
	close(fd);
}

void test_host_enter(void)
{
	int fd;

	require(syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILES, 0, 0), "kcmp(2)");
	require(unshare(CLONE_NEWUSER | CLONE_NEWNET), "user namespace");
	fd = open("/proc/sys/net/ipv4/ip_local_port_range", O_WRONLY);
	require(fd, "writable /proc/sys/net");
	close(fd);

	configure(AF_INET, SIOCSIFFLAGS, &(struct ifreq){ .ifr_name = "lo", .ifr_flags = IFF_UP });
	set_ipv4(SIOCSIFADDR, "192.0.2.1");
	/* On the loopback, every address of the subnet would be ours. */
	set_ipv4(SIOCSIFNETMASK, "255.255.255.255");
	add_ipv6("2001:db8::1");
}

void test_host_drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capset, &header, none) < 0)
		err(1, "capset");
}
