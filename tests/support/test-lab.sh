#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# The lab is what the other tests take it for.
. lab.sh

test_user_has_no_capabilities() {
	assert_contains "$(as-user grep CapEff /proc/self/status)" 0000000000000000
}

test_user_gets_the_sanitizers_options_and_no_other_variable() {
	assert_equal "$(LSAN_OPTIONS="a=1 b=2" OTHER=1 as-user env | grep -E '^(LSAN|OTHER)')" \
		"LSAN_OPTIONS=a=1 b=2"
}

test_plain_container_reaches_the_remote_as_the_test_host() {
	on-remote socat TCP-LISTEN:80 "$tell_address" &
	wait_for listening 80 on-remote
	assert_equal "$(in-container -- socat -u TCP:198.51.100.1:80 -)" 192.0.2.1
}

test_failing_command_fails_its_test() {
	local output

	output=$(bash -c '. tap.sh; test_x() { false; true; }; run_tests' || echo failed)
	assert_contains "$output" "not ok 1 - x"
	assert_contains "$output" failed
}

test_skip_gives_its_reason_in_a_test_and_before_all() {
	assert_equal "$(bash -c '. tap.sh; test_x() { skip why; }; run_tests')" $'1..1\nok 1 - x # SKIP why'
	assert_equal "$(bash -c '. tap.sh; skip why; false' x)" $'1..1\nok 1 - x # SKIP why'
}

run_tests "$@"
