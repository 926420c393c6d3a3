#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# b4ns check.
# shellcheck disable=SC2016 # inner shells expand these
. cli.sh

# finding NAME [WRAPPER...]: what b4ns check says on that subject, with its remedy
finding() {
	{ "${@:2}" b4ns check || true; } | awk -v name="$1" '
		/^[^ ]/ { wanted = index(substr($0, 7), name ":") == 1 }
		wanted { sub(/^ +/, ""); printf "%s ", $0 }'
}

test_check_passes_in_the_lab() {
	as-user b4ns check
	assert_contains "$(finding seal as-user)" "ok  "
}

test_check_finds_a_listener_that_is_installed_already() {
	assert_fails as-user b4ns run -- b4ns check
	assert_contains "$(finding "seccomp listener" as-user b4ns run --)" "FAIL"
	assert_contains "$(finding "seccomp listener" as-user b4ns run --)" "remedy: under WSL2"
}

test_check_finds_a_limit_on_user_namespaces() {
	assert_contains "$(finding "user namespaces" as-user unshare --map-root-user \
		sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"' -)" \
		"remedy: raise the sysctls user.max_user_namespaces"
}

test_check_finds_yama_and_selinux() {
	assert_contains "$(finding Yama unshare --mount sh -ec 'mount -t tmpfs none /proc/sys/kernel
		mkdir /proc/sys/kernel/yama; echo 3 >/proc/sys/kernel/yama/ptrace_scope; exec "$@"' -)" \
		"remedy: set kernel.yama.ptrace_scope"
	assert_contains "$(finding Yama with_file /proc/sys/kernel/other 0)" "Yama: not in this kernel"
	assert_contains "$(finding SELinux with_file /sys/fs/other 0)" "SELinux: not in use"
}

test_check_finds_ambiguous_routes() {
	assert_contains "$(finding routes)" "ok  "
	ip link add twin up type veth
	ip link set veth0 up
	ip address add 192.0.2.7/24 dev twin
	assert_contains "$(finding routes)" "192.0.2.0/24 is ambiguous (eth0 and twin)"
	ip address flush dev twin
	ip route add 203.0.113.0/24 nexthop dev eth0 nexthop dev twin
	assert_contains "$(finding routes)" "203.0.113.0/24 is ambiguous"
	ip link del twin
}

test_check_finds_an_engine_that_is_not_set_up() {
	assert_contains "$(finding podman as-user)" "remedy: run 'b4ns setup podman --all'"
	assert_contains "$(finding nerdctl as-user)" "not in use"
}

run_tests "$@"
