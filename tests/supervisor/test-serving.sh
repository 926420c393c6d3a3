#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Real containers: shared ports, annotations, "b4ns status" and "b4ns publish".
. supervised.sh

ports() {
	as-user b4ns publish list "$@" | awk '$2 !~ /^\[/ { print $2 }' | xargs
}

has_more_descriptors() {
	[ "$(descriptors "$1")" -gt "$2" ]
}

test_status_shows_ports_paths_and_reasons() {
	local text

	start_supervisor -p 8080-8082:80-82 --ignore auto,203.0.113.1
	start_remote_echo
	on-remote ip address add 203.0.113.1 dev lo
	on-remote traffic serve 203.0.113.1 7 >/dev/null &
	wait_for traffic dial 203.0.113.1 7 1
	assert_contains "$(as-user b4ns status)" "waiting for a container"
	start_container
	wait_for answers 8080
	inside traffic dial "$remote" 7 3
	inside traffic dial 203.0.113.1 7 2
	assert_equal "$(status '[.containers[].id]')" "[\"$container\"]"
	assert_equal "$(counted out-switched) $(counted in-switched)" "3 1"
	status_is '.containers[].connections[] | select(.reason == "ignored").count' 2

	text=$(as-user b4ns status "${container:0:5}")
	assert_contains "$text" "container ${container:0:12}: accelerated
  its servers see their clients' real addresses"
	assert_contains "$text" "0.0.0.0:8080:80/tcp"
	assert_contains "$text" "2  ignored: "
	assert_equal "$(as-user b4ns status --watch --json | head -n 2 | jq -s length)" 2
	stop_supervisor
}

test_ports_change_live_and_the_change_outlasts_the_worker() {
	start_supervisor -p 8080:80
	start_container
	wait_for answers 8080
	assert_contains "$(as-user b4ns publish add 9000-9002:79-81)" 0.0.0.0:9000-9002:79-81/tcp
	wait_for answers 9001
	as-user b4ns publish remove "$container" 8080:80
	assert_fails answers 8080
	assert_contains "$(as-user b4ns publish add 9001:80 2>&1 || true)" 9001
	assert_contains "$(as-user b4ns publish add 9100-9109:80)" 0.0.0.0:9100-9109:80/tcp
	as-user b4ns publish remove 9100-9109:80
	assert_fails as-user b4ns publish remove 7000:80
	assert_fails as-user b4ns publish add nosuch 7000:80

	kill -KILL "$(worker)"
	wait_for answers 9001
	assert_equal "$(ports)" 0.0.0.0:9000-9002:79-81/tcp
	as-user b4ns publish remove 9001:80
	socat TCP-LISTEN:9001,reuseaddr - &
	wait_for listening 9001
}

test_annotations_apply_to_their_own_container() {
	local first

	start_supervisor
	start_remote_echo
	start_container --annotation bypass4netns.publish=8081:80 \
		--annotation "bypass4netns.ignore=$remote"
	first=$container
	inside traffic dial "$remote" 7 1
	assert_equal "$(counted out-switched)" 0
	as-user b4ns profile --runtime runc >runc.json
	profile=(--security-opt "seccomp=$LAB/runc.json")
	start_container --runtime runc --annotation bypass4netns.publish=8082:80
	inside traffic dial "$remote" 7 1
	assert_equal "$(counted out-switched)" 1
	wait_for answers 8081
	wait_for answers 8082
	assert_equal "$(ports "$first")" 0.0.0.0:8081:80/tcp
	assert_contains "$(as-user b4ns publish add 9000:80 2>&1 || true)" "several containers"
}

test_status_finds_every_supervisor_and_forgets_dead_ones() {
	local second

	begin
	assert_contains "$(as-user b4ns status)" "no supervisor"
	start_supervisor
	as-user b4ns-supervisor --listener-socket other.sock -p 127.0.0.1::80 2>>log &
	second=$!
	wait_for test -S other.sock
	logged "published $(ports)"
	start_tenant 'one\u001b' {} sleep 60
	sock=other.sock start_tenant two {} sleep 60
	wait_for has_containers 2
	assert_contains "$(as-user b4ns status)" "container one?"
	kill -KILL "$second"
	wait_for has_containers 1
	assert_equal "$(find "$run_dir" -name '*.control' | wc -l)" 1
}

test_service_manager_gives_port_80_and_carries_containers_across_restarts() {
	local signal job

	begin
	start_mock_manager -p 80:80
	start_remote_echo
	start_container --annotation bypass4netns.publish=8080:80
	wait_for answers 80
	as-user b4ns publish add 9000:80
	as-user mkdir loads
	inside env -C loads traffic dial "$remote" 7 &
	job=$!
	wait_for status_is 'any(.containers[].connections[]; .path == "out-switched")' true
	for signal in TERM KILL TERM; do
		keeper=$(status '.supervisors[].pid')
		kill "-$signal" "$keeper"
		wait_for gone "$keeper"
		wait_for has_containers 1
		wait_for answers 80
		wait_for answers 8080
		wait_for answers 9000
	done
	touch loads/stop
	wait "$job"
	touch stop
	logged "taking over 1"
	wait_for has_containers 0
	for _ in 1 2 3; do
		tenant web '{"bypass4netns.publish": "8080:80/udp"}' traffic ask 0.0.0.0 0 1
	done
	# The two activated sockets, the shared port and the mark of the -p options are left.
	wait_for sh -c 'tail -n 1 notified | grep -qx "stored 4"'
}

# With no-new-privileges, crun connects at "init" and sends its listener only at "start".
test_half_started_container_outlasts_restarts() {
	begin
	start_mock_manager
	start_remote_echo
	start_container --rm=false --security-opt no-new-privileges
	as-user podman stop --time 0 "$container"
	as-user podman init "$container"
	for _ in 1 2; do
		keeper=$(status '.supervisors[].pid')
		kill "$keeper"
		wait_for gone "$keeper"
		wait_for status_is '.supervisors | length' 1
	done
	as-user podman start "$container"
	inside traffic dial "$remote" 7 1
	assert_equal "$(counted out-switched)" 1
	as-user podman rm --all --force --time 0
	# Only the two activated sockets and the mark of the -p options are left.
	wait_for sh -c 'tail -n 1 notified | grep -qx "stored 3"'
}

test_message_that_is_half_read_outlasts_a_restart() {
	local before

	begin
	start_mock_manager
	keeper=$(status '.supervisors[].pid')
	before=$(descriptors "$keeper")
	printf '{"command": "hello", "padding": "%30000s"}' '' >message
	as-user mkfifo go
	as-user socat "UNIX:$sock" 'SYSTEM:cat go message; touch sent; head -n 1 >answer,nofork' &
	wait_for has_more_descriptors "$keeper" "$before"
	kill -STOP "$keeper"
	: >go
	wait_for test -e sent
	kill -TERM "$keeper"
	kill -CONT "$keeper"
	wait_for test -s answer
	assert_equal "$(cat answer)" ""
}

test_activated_port_goes_only_to_the_container_that_asks_for_it() {
	begin
	start_mock_manager
	start_tenant backend {} traffic serve 0.0.0.0 80
	wait_for listening 80 nsenter --net --target $!
	for _ in 1 2; do
		start_container --annotation bypass4netns.publish=80:80
		wait_for answers 80
		status_is '[.containers[] | select(.ports != []).id]' "[\"$container\"]"
		as-user podman rm --force --time 0 "$container"
		wait_for status_is '[.containers[].ports[], .supervisors[].ports[]]' '[]'
	done
}

test_container_whose_runtime_has_exited_gets_its_udp_port() {
	start_supervisor -p 127.0.0.1:8053:53/udp
	as-user b4ns profile >profile.json
	kill -STOP "$keeper"
	# It makes no trapped call, so only the hand-over says where its network is.
	container=$(in-container --detach "${profile[@]}" -- sleep 300) || true
	kill -CONT "$keeper"
	wait_for status_is '[.containers[].ports[]] | length' 1
}

run_tests "$@"
