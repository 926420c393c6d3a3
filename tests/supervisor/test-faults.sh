#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# A preloaded library makes the supervisor's allocations fail, or its parser crash.
. supervised.sh

# json-c crashes when it cannot copy a key. A kill keeps the keeper from counting crashes in a row.
recover() {
	logged "the worker died (Segmentation fault)" || return 0
	wait_for worker >/dev/null
	replace_worker
	wait_for has_containers 0
	: >log
}

test_any_one_allocation_may_fail() {
	local n=0 before

	as-user sh -c 'printf 00000000 >countdown'
	start_keeper FAIL_ALLOC=countdown LD_PRELOAD="$LAB/test/bin/fail-alloc.so" b4ns-supervisor
	before=$(holdings)
	while [ "$(cat countdown)" = 00000000 ]; do
		printf %08d $((++n)) 1<>countdown
		tenant "c$n" '{"bypass4netns.publish": "9000:80"}' timeout 20 traffic ask 0.0.0.0 0 1
		recover
	done
	figure "allocations for one container: $n"
	printf 00000000 1<>countdown
	[ "$n" -gt 50 ]
	wait_for holds "$before"

	n=0
	while [ "$(cat countdown)" = 00000000 ]; do
		printf %08d $((++n)) 1<>countdown
		as-user b4ns publish add 9000:80 || true
		as-user b4ns publish remove 9000:80 || true
		recover
	done
	figure "allocations for two control requests: $n"
	wait_for has_containers 0
}

test_message_that_crashes_the_parser_is_logged_and_dropped() {
	start_keeper LD_PRELOAD="$LAB/test/bin/crash-parser.so" b4ns-supervisor
	as-user timeout 20 courier post "$sock" listener <<<'{"state": {"id": "poison"}}'
	logged "the parser died"
	tenant next {} traffic ask 0.0.0.0 0 1
}

exec 3>&1
run_tests "$@"
