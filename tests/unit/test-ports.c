/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The ports of sealed sockets, on either kind of kernel. */
#include <fcntl.h>

#include "base/socket.h"
#include "host.h"
#include "socket/seal.h"
#include "unit.h"

#define ETH0 2

static void narrow_ports(const char *range)
{
	int fd = open("/proc/sys/net/ipv4/ip_local_port_range", O_WRONLY);

	assert_true(write(fd, range, strlen(range)) > 0);
	close(fd);
}

static int sealed_port(bool overlooked)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	struct endpoint local;
	int r = seal_fresh(fd, AF_INET, ETH0, NULL, &(struct ephemeral){ overlooked });

	return r < 0 ? r : socket_local(fd, &local) < 0 ? -EIO : local.port;
}

static void socket_gets_a_port_of_its_own_only_where_it_would_be_overlooked(void **state)
{
	narrow_ports("40000 40003");
	assert_int_equal(sealed_port(false), 0);
	assert_int_equal(sealed_port(true) + sealed_port(true), 40001 + 40003);
	assert_int_equal(sealed_port(true), -EADDRINUSE);
}

static void probe_tells_what_connect_does(void **state)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	int sealed = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	int plain = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct endpoint to = { ip_loopback(AF_INET), 7000 };
	bool overlooked;

	narrow_ports("41000 41999");
	overlooked = seal_is_overlooked();
	narrow_ports("42000 42000");
	assert_int_equal(socket_bind(listener, AF_INET, &to), 0);
	assert_int_equal(listen(listener, 2), 0);
	assert_int_equal(seal_apply(sealed, LOOPBACK_DEVICE), 0);
	assert_int_equal(socket_connect(sealed, AF_INET, &to, 0), 0);
	assert_int_equal(socket_connect(plain, AF_INET, &to, 0), overlooked ? 0 : -EADDRNOTAVAIL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(socket_gets_a_port_of_its_own_only_where_it_would_be_overlooked),
		cmocka_unit_test(probe_tells_what_connect_does),
	};

	test_host_enter();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
