#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Starting, stopping, options and confinement.
. supervised.sh

# refused STATUS PART OPTION...: and leaves no socket behind
refused() {
	assert_refuses "$1" "$2" as-user timeout 20 b4ns-supervisor "${@:3}"
	assert_equal "$(find "$run_dir" -name '*.control' -o -name bypass4netns.sock)" ""
}

test_wrong_option_gives_one_line() {
	refused 2 --frobnicate --frobnicate
	refused 2 stray stray
	refused 2 70000 -p 70000:80
	refused 2 "'99'" --ready-fd 99
	refused 2 10.1.1.1:80 --redirect 10.1.1.1:80
	refused 1 10.0.0.0/33 --ignore 10.0.0.0/33
	refused 1 203.0.113.9 --outbound-address 203.0.113.9
	refused 1 /no/such --listener-socket /no/such/socket
	refused 1 /no/such --pid-file /no/such/file
}

test_port_that_cannot_be_had_stops_the_start() {
	socat TCP-LISTEN:8080 - &
	wait_for listening 8080
	refused 1 8080 -p 8080:80
	refused 1 ip_unprivileged_port_start -p 80:80
}

test_live_socket_and_other_files_are_not_replaced() {
	start_supervisor
	assert_contains "$(as-user b4ns-supervisor 2>&1 || true)" "another process"
	as-user sh -c 'echo precious >file'
	assert_fails as-user b4ns-supervisor --listener-socket file
	assert_equal "$(cat file)" precious
	tenant a {} traffic ask 0.0.0.0 0 1
}

test_ready_fd_and_pid_file_tell_of_the_start_and_exit_fd_ends_it() {
	local byte

	begin
	mkfifo ready leash
	as-user b4ns-supervisor --ready-fd 3 --exit-fd 4 --pid-file pid 3>ready 4<leash &
	keeper=$!
	exec 5<ready 6>leash
	byte=$(cat <&5)
	assert_equal "$byte $(cat pid)" "1 $keeper"
	test -S "$sock"
	exec 6>&-
	wait "$keeper"
	test ! -e pid
	test ! -e "$sock"
}

test_killed_supervisor_takes_its_worker_along_and_can_be_restarted() {
	local old

	start_supervisor -p 8080:80 -p 8080:80/udp
	old=$(worker)
	kill -KILL "$keeper"
	wait_for gone "$old"
	as-user b4ns-supervisor -p 8080:80 -p 8080:80/udp &
	wait_for status_is '.supervisors[].pid' $!
	wait_for tenant a {} true
}

test_stop_with_a_container_running_is_explained() {
	start_supervisor
	start_tenant web {} sleep 60
	wait_for has_containers 1
	stop_supervisor
	logged "container web still runs"
	logged ENOSYS
}

test_stop_without_containers_is_silent() {
	start_supervisor
	tenant web {} traffic ask 0.0.0.0 0 1
	stop_supervisor
	assert_equal "$(grep -c 'still runs' log || true)" 0
}

test_exec_session_joins_its_container() {
	start_supervisor
	start_tenant web {} sleep 60
	wait_for has_containers 1
	as-user nsenter --target $! --user --net --preserve-credentials \
		courier run "$sock" web running {} \
		sh -c 'traffic ask 0.0.0.0 0 1 && b4ns status --json >seen'
	assert_equal "$(jq -c '[.containers[].id]' seen)" '["web"]'
}

test_one_container_ends_with_it_and_ignores_the_exit_fd_by_then() {
	mkfifo tether
	sleep 60 >tether &
	local starter=$!

	start_supervisor --one-container --exit-fd 4 -p 8080:80 4<tether
	start_tenant web '{"bypass4netns.publish": "8080:80"}' sleep 60
	local web=$!

	wait_for has_containers 1
	kill "$starter"
	assert_fails tenant intruder {} traffic ask 0.0.0.0 0 1
	has_containers 1
	kill "$web"
	wait "$keeper"
	test ! -e "$sock"
}

test_one_container_ends_if_its_starter_goes_first() {
	begin
	true | as-user timeout 20 b4ns-supervisor --one-container --exit-fd 0 2>log
	logged "no container came"
}

test_both_processes_are_confined() {
	local pid filters

	start_supervisor
	filters=$(awk '/^Seccomp_filters/ { print $2 + 1 }' /proc/self/status)
	for pid in "$keeper" "$(worker)"; do
		assert_equal "$(awk '/^(NoNewPrivs|Seccomp_filters)/ { printf "%s ", $2 }' \
			"/proc/$pid/status")" "1 $filters "
	done
}

test_bad_annotation_ends_that_container_alone() {
	local annotations code

	start_supervisor
	start_tenant good '{"bypass4netns.publish": "8080:80", "other": "x"}' sleep 60
	wait_for has_containers 1
	for annotations in '{"bypass4netns.pubish": "1:1"}' '{"bypass4netns": "maybe"}' \
		'{"bypass4netns.publish": "8080:80"}' '{"bypass4netns.ignore": "nonsense"}' \
		'{"bypass4netns.direct": null}'; do
		code=0
		tenant bad "$annotations" sleep 20 || code=$?
		assert_equal "$code" 137
		assert_contains "$(tail -n 1 log)" "$(jq -r 'keys[0]' <<<"$annotations")"
	done
	status_is '[.containers[].id]' '["good"]'
}

test_container_that_opted_out_takes_no_shared_port() {
	start_supervisor -p 8080:80 -p 8053:53/udp
	start_tenant out '{"bypass4netns": "false"}' traffic serve 0.0.0.0 80
	wait_for listening 80 nsenter --net --target $!
	start_tenant in {} traffic serve 0.0.0.0 80
	wait_for listening 8080
	status_is '[.containers[] | [.id, (.ports | length)]]' '[["out",0],["in",4]]'
}

test_restarted_container_gets_its_port_back_at_once() {
	start_supervisor
	for _ in {1..20}; do
		tenant web '{"bypass4netns.publish": "8080:80,8080:80/udp"}' traffic ask 0.0.0.0 0 1
	done
	stop_supervisor
}

run_tests "$@"
