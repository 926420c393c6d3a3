/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading the command lines of slirp4netns, pasta and RootlessKit. */
#include "net/stack.h"
#include "unit.h"

static struct stack stack;
static struct stack_target target;

static bool read_line(enum stack_kind kind, const char *line)
{
	static char arguments[512];
	size_t size = snprintf(arguments, sizeof(arguments) - 1, "program %s", line) + 1;

	arguments[size] = '\0';
	for (char *space = arguments; (space = strchr(space, ' '));)
		*space++ = '\0';
	return stack_read_arguments(&stack, &target, kind, arguments, size);
}

/* @expected has the families that are left. */
static void assert_carries(enum stack_kind kind, const char *line, const char *expected)
{
	char left[3];

	assert_true(read_line(kind, line));
	snprintf(left, sizeof(left), "%s%s", stack.declines[0] ? "" : "4",
		 stack.declines[1] ? "" : "6");
	if (strcmp(left, expected) != 0)
		fail_msg("'%s' leaves '%s', not '%s'", line, left, expected);
}

#define assert_ip(ip, expected) assert_string_equal(ip_format(&(ip)).text, expected)

static void engines_own_command_lines_decline_nothing(void **state)
{
	assert_carries(
		STACK_PASTA,
		"--config-net --pid /run/p.pid --dns-forward 169.254.1.1 -t none -u none "
		"-T none -U none --no-map-gw --quiet --netns /run/n --map-guest-addr 169.254.1.2",
		"46");
	assert_carries(STACK_PASTA,
		       "--stderr --ns-ifname=tap0 --mtu=65520 --config-net --address=10.0.2.100 "
		       "--netmask=24 --gateway=10.0.2.2 --dns-forward=10.0.2.3 --ipv4-only "
		       "--tcp-ports=none --udp-ports=none --host-lo-to-ns-lo 42",
		       "4");
	assert_carries(STACK_SLIRP,
		       "--disable-host-loopback --mtu=65520 --enable-sandbox --enable-seccomp "
		       "--enable-ipv6 -c -e 3 -r 4 --netns-type=path /run/n tap0",
		       "46");
}

static void abbreviated_options_count(void **state)
{
	assert_carries(STACK_PASTA, "--no-tc 42", "");
	assert_carries(STACK_PASTA, "--ipv4 42", "4");
	assert_carries(STACK_PASTA, "--ipv6-o 42", "6");
	assert_carries(STACK_PASTA, "--config --fore --run 0:0 --no-map 42", "46");
	assert_false(stack.maps_gateway);
	read_line(STACK_PASTA, "--dns-f 198.51.100.53 --map-h=198.51.100.54 --map-g none");
	assert_int_equal(stack.n_special, 2);
	assert_ip(stack.special[0], "198.51.100.53");
	assert_ip(stack.special[1], "198.51.100.54");
	assert_carries(STACK_SLIRP, "--enable-i --ci 10.9.0.0/24 42 tap0", "46");
	assert_ip(stack.gateway, "10.9.0.2");
}

static void whole_name_is_no_abbreviation_of_a_longer_one(void **state)
{
	assert_carries(STACK_PASTA, "--dns 198.51.100.53 --outbound 192.0.2.9", "46");
	assert_int_equal(stack.n_special, 0);
	assert_ip(stack.source[0], "192.0.2.9");
}

static void bundled_options_count(void **state)
{
	assert_carries(STACK_PASTA, "-qf4 42", "4");
	assert_carries(STACK_PASTA, "-6q 42", "6");
	assert_carries(STACK_PASTA, "-qo192.0.2.9 42", "46");
	assert_ip(stack.source[0], "192.0.2.9");
	assert_carries(STACK_PASTA, "-fo 2001:db8::9 42", "46");
	assert_ip(stack.source[1], "2001:db8::9");
	assert_carries(STACK_SLIRP, "-c6 42 tap0", "46");
}

static void value_is_not_taken_for_an_option(void **state)
{
	assert_carries(STACK_SLIRP, "-m6 -a -6 42 tap0", "4");
	assert_carries(STACK_PASTA, "-m64 -l --no-map-gw 42 -- --no-tcp", "46");
	assert_true(stack.maps_gateway);
}

static void what_is_not_understood_declines_all(void **state)
{
	assert_carries(STACK_PASTA, "--block-private 42", "");
	assert_carries(STACK_PASTA, "-qZ 42", "");
	assert_carries(STACK_PASTA, "--ipv 42", "");
	assert_carries(STACK_PASTA, "42 --no-tcp", "");
	assert_carries(STACK_PASTA, "--map-host-loopback 10.0.0.0/8 42", "");
	assert_carries(STACK_SLIRP, "-6 --restrict 42 tap0", "");
	assert_carries(STACK_SLIRP, "-6 --outbound-a eth1 42 tap0", "");
}

static void namespace_is_named_by_pid_or_path(void **state)
{
	read_line(STACK_SLIRP, "--mtu 1500 42 tap0 -r 3");
	assert_int_equal(target.pid, 42);
	read_line(STACK_SLIRP, "--userns-path=/proc/7/ns/user --netns-type=path /run/n tap0");
	assert_string_equal(target.path, "/run/n");
	read_line(STACK_PASTA, "--userns=/proc/7/ns/user --netns=/run/n --mtu 1500");
	assert_string_equal(target.path, "/run/n");
	assert_int_equal(target.pid, 0);
}

static void rootlesskit_is_a_stack_only_with_its_own_driver(void **state)
{
	assert_false(read_line(STACK_GVISOR, "--net=slirp4netns dockerd"));
	assert_false(read_line(STACK_GVISOR, "--net=gvisor-tap-vsock --net pasta dockerd"));
	assert_carries(STACK_GVISOR, "--mtu=65520 --net=gvisor-tap-vsock --ipv6 dockerd", "4");
	assert_ip(stack.gateway, "10.0.2.1");
	assert_carries(STACK_GVISOR, "-net gvisor-tap-vsock -cidr 10.9.0.0/24 dockerd", "4");
	assert_ip(stack.gateway, "10.9.0.1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(engines_own_command_lines_decline_nothing),
		cmocka_unit_test(abbreviated_options_count),
		cmocka_unit_test(whole_name_is_no_abbreviation_of_a_longer_one),
		cmocka_unit_test(bundled_options_count),
		cmocka_unit_test(value_is_not_taken_for_an_option),
		cmocka_unit_test(what_is_not_understood_declines_all),
		cmocka_unit_test(namespace_is_named_by_pid_or_path),
		cmocka_unit_test(rootlesskit_is_a_stack_only_with_its_own_driver),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
