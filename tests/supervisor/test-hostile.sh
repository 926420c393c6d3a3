#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck disable=SC2119 # the helpers take options
# Bad input on the hand-over and control sockets, and bad neighbours.
. supervised.sh

good='{"fds": ["seccompFd"], "state": {"id": "x", "status": "creating"}}'

post() {
	as-user courier post "$@"
}

# padded SIZE [MEMBER]
padded() {
	printf '{%s"state": {"id": "big", "annotations": {"a": "' "${2:+$2, }"
	head -c "$1" /dev/zero | tr '\0' x
	printf '"}}}'
}

# rejects SOCKET TEXT [DESCRIPTOR]... <MESSAGE: one line says so
rejects() {
	: >log
	post "$1" "${@:3}"
	assert_contains "$(cat log)" "$2"
	assert_equal "$(wc -l <log)" 1
}

shrugs_off_garbage() {
	post "$1" </dev/null
	echo 'GET / HTTP/1.1' | rejects "$1" "not a JSON object" pipe
	echo '[1]' | rejects "$1" "not a JSON object"
	echo '{"state": {"id"' | rejects "$1" truncated listener
	echo '{state}' | rejects "$1" "not JSON" pipe pipe pipe
	padded $((5 << 20)) | rejects "$1" "larger than 4 MiB" listener
	{ printf '{"a":' && head -c 99999 /dev/zero | tr '\0' '['; } | rejects "$1" "JSON values"
}

test_hand_over_socket_shrugs_off_bad_messages() {
	local before

	start_supervisor
	before=$(holdings)
	shrugs_off_garbage "$sock"
	rejects "$sock" "no descriptor" <<<"$good"
	rejects "$sock" "no seccomp listener" pipe pipe <<<"$good"
	rejects "$sock" "unknown command" <<<'{"command": "dance"}'
	rejects "$sock" "no network namespace" pipe <<<'{"command": "netns", "state": {"id": "x"}}'
	rejects "$sock" state.id listener <<<'{"state": {"id": 7}}'
	rejects "$sock" '"pid"' listener <<<'{"pid": -1, "state": {"id": "x"}}'
	rejects "$sock" 'a?b' <<<'{"state": {"id": "a\nb"}}'
	: >log
	post "$sock" listener pipe pipe <<<"$good"
	padded $((2 << 20)) | post "$sock" listener
	assert_equal "$(grep -c hand-over log || true)" 0
	tenant a {} traffic ask 0.0.0.0 0 1
	wait_for holds "$before"
	stop_supervisor
}

test_control_socket_shrugs_off_bad_messages() {
	local before control

	start_supervisor
	before=$(holdings)
	control=$(status '.supervisors[].control')
	shrugs_off_garbage "$control"
	assert_contains "$(post "$control" pipe <<<'{}')" '"error"'
	assert_contains "$(post "$control" <<<'{"command": "add", "spec": 1}')" '"error"'
	assert_contains "$(post "$control" <<<'{"command": "add", "spec": "9000:1", "container": 1}')" \
		'"error"'
	assert_contains "$(padded $((2 << 20)) '"command": "status"' | post "$control")" \
		'"containers"'
	wait_for holds "$before"
	stop_supervisor
}

test_idle_connections_are_capped_and_hold_up_nobody() {
	local before jobs=() path

	start_supervisor
	before=$(holdings)
	for path in "$sock" "$(status '.supervisors[].control')"; do
		as-user courier idle "$path" 1500 >said &
		jobs+=($!)
		wait_for test -s said
		rm said
	done
	tenant a {} traffic ask 0.0.0.0 0 1
	wait_for has_containers 0
	[ "$(find "/proc/$keeper/fd" | wc -l)" -lt 1100 ]
	[ "$(wc -l <log)" -lt 500 ]
	kill "${jobs[@]}"
	wait_for holds "$before"
}

test_other_users_are_refused_whatever_the_mode() {
	local control

	start_supervisor
	control=$(status '.supervisors[].control')
	assert_equal "$(stat -c %a "$sock" "$control" | xargs)" "600 600"
	assert_fails courier run "$sock" root creating {} traffic ask 0.0.0.0 0 1
	assert_equal "$(courier post "$control" <<<'{"command": "status"}')" ""
	assert_equal "$(grep -c 'another user' log)" 2
}

# threads_parked PID COUNT
threads_parked() {
	[ "$(grep -l seccomp "/proc/$1"/task/*/wchan | wc -l)" -ge "$2" ]
}

test_flood_and_parked_accepts_hold_up_nobody() {
	start_supervisor
	start_tenant flood {} traffic ask 0.0.0.0 0
	start_tenant parked '{"bypass4netns.publish": "8080:80"}' traffic serve 0.0.0.0 80 2000 >said
	wait_for test -s said
	wait_for threads_parked $! 2000
	rm said
	tenant victim {} timeout 20 traffic ask 0.0.0.0 0 1000
}

test_stalled_read_of_memory_holds_up_nobody_nor_the_stop() {
	local numbers

	numbers=$(cat /sys/class/misc/userfaultfd/dev) || skip "this kernel has no /dev/userfaultfd"
	mknod -m 666 /dev/net/userfaultfd c "${numbers%:*}" "${numbers#*:}"
	start_supervisor
	start_tenant staller {} traffic stall 0.0.0.0 0 >said
	wait_for test -s said
	rm said
	tenant victim {} timeout 20 traffic ask 0.0.0.0 0 1000
	wait_for status_is '[.containers[].id]' '["staller"]'
	stop_supervisor
}

test_without_descriptors_calls_take_the_slow_path_until_there_are_some() {
	local spare before

	start_supervisor
	before=$(holdings)
	for spare in 0 1 2 3 4 6 8; do
		as-user prlimit --pid "$(worker)" \
			--nofile=$(($(descriptors "$(worker)") + spare)):
		tenant "poor$spare" {} timeout 20 traffic ask 0.0.0.0 0 10
	done
	as-user prlimit --pid "$(worker)" --nofile=3:
	start_tenant poor {} sh -c 'traffic ask 0.0.0.0 0 1 && touch asked && exec sleep 60'
	wait_for test -e asked
	as-user prlimit --pid "$(worker)" --nofile=1024:
	wait_for status_is '[.containers[].id]' '["poor"]'
	kill $!
	wait_for holds "$before"
}

test_keeper_without_descriptors_loses_no_listener() {
	local spare

	start_supervisor
	for spare in 0 1 2; do
		as-user prlimit --pid "$keeper" \
			--nofile=$(($(descriptors "$keeper") + spare)):
		start_tenant patient {} traffic ask 0.0.0.0 0 1
		sleep 0.2
		as-user prlimit --pid "$keeper" --nofile=1024:
		wait $!
		wait_for has_containers 0
	done
}

run_tests "$@"
