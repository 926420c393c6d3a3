#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# The tools under SELinux and Yama. tests/qemu/security runs it in the lab.
# shellcheck disable=SC2119 # the arguments are optional
# shellcheck source=../supervisor/supervised.sh
. supervised.sh

# become TYPE: for the rest of the test
become() {
	printf %s "user:role:$1:s0-s0:c0.c3" >/proc/self/attr/current
}

# The supervisor's own filter must let it choose a socket's context.
test_supervisor_switches_a_confined_program() {
	become user_t
	start_supervisor
	on-remote socat TCP-LISTEN:7,reuseaddr SYSTEM:'echo hello' &
	wait_for listening 7 on-remote
	start_tenant confined '{}' bash -ec "
		touch started
		until [ -s ready.\$\$ ]; do sleep 0.1; done
		printf user:role:container_t:s0:c1,c2 >/proc/self/attr/current
		cat </dev/tcp/$remote/7 >heard
		exec sleep infinity"
	wait_for test -e started
	attach_slirp4netns $!
	wait_for test -s heard
	assert_equal "$(counted out-switched)" 1
}

test_check_is_content_with_an_unconfined_user() {
	become user_t
	as-user b4ns check >findings || true
	grep -E '^ok +SELinux: +enforcing' findings
	grep -E '^ok +Yama: +ptrace_scope is [01],' findings
}

test_check_finds_that_contexts_cannot_be_chosen() {
	become humble_t
	as-user b4ns check >findings || true
	grep -E '^note +SELinux: +enforcing' findings
}

test_check_finds_that_tracing_is_denied() {
	become blind_t
	assert_fails as-user b4ns check >findings
	assert_contains "$(<findings)" deny_ptrace
}

run_tests "$@"
