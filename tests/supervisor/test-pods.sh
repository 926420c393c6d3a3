#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck disable=SC2119 # the helpers take options
# Ports belong to a network namespace, and its containers share them.
. supervised.sh

# start_member NAME ANNOTATIONS COMMAND...
start_member() {
	start_in_pod client run "id-$1" "$@"
}

members_are() {
	status_is '[.containers[] | [.members[].name]]' "$1"
}

is_free() {
	as-user timeout 0.1 socat "UDP4-RECV:$1" - 2>/dev/null || [ $? = 124 ]
}

given() {
	as-user client list | jq -c 'map_values(map(range(.host_port; .host_port + .count)) | unique)'
}

test_ports_come_first_and_are_relayed_until_there_is_a_listener() {
	local server

	start_supervisor
	start_pod
	as-user client give pod "$netns" 8080:80,8081:81,8053:53/udp
	start_in_pod traffic serve 0.0.0.0 81
	start_in_pod socat UDP4-RECVFROM:53,fork PIPE
	wait_for answers 8081
	wait_for on-remote sh -c 'echo hi | socat -t 0.5 - UDP4:192.0.2.1:8053 | grep -q hi'
	assert_equal "$(counted in-switched)" 0

	for _ in 1 2; do
		start_member web {} traffic serve 0.0.0.0 80
		server=$!
		wait_for listening 80 nsenter --net --target "$pod"
		answers 8080
		kill "$server"
		wait_for members_are '[[]]'
	done
	assert_equal "$(counted in-switched)" 2
	answers 8081
	stop_supervisor
}

test_request_whose_sender_has_given_up_is_dropped() {
	start_supervisor
	kill -STOP "$keeper"
	echo '{"command": "hello"}' | as-user socat -u - "UNIX:$sock"
	kill -CONT "$keeper"
	wait_for logged "no longer waits"
	stop_supervisor
}

test_every_container_of_a_namespace_serves_its_ports_across_restarts() {
	local ports='{"bypass4netns.publish": "8080:80,8081:81"}' first

	begin
	start_mock_manager
	start_pod
	start_member web "$ports" traffic serve 0.0.0.0 80
	first=$!
	wait_for answers 8080
	start_member admin "$ports" traffic serve 0.0.0.0 81
	wait_for answers 8081
	start_member metrics '{"bypass4netns.publish": "8082:82"}' traffic serve 0.0.0.0 82
	wait_for answers 8082
	members_are '[["web","admin","metrics"]]'
	as-user client give pod "$netns" 8083:82
	assert_equal "$(counted in-relayed)" 0

	kill "$first"
	wait_for members_are '[["admin","metrics"]]'
	keeper=$(status '.supervisors[].pid')
	replace_worker
	wait_for answers 8081
	kill -KILL "$keeper"
	wait_for gone "$keeper"
	wait_for answers 8083
	answers 8081
	answers 8082
	status_is '[.containers[].members[].name] | sort' '["admin","metrics"]'
	assert_equal "$(given)" '{"pod":[8080,8081,8082,8083]}'
}

test_container_with_settings_of_its_own_keeps_them() {
	start_supervisor
	start_remote_echo
	start_pod
	start_member out '{"bypass4netns": "false"}' sleep 60
	wait_for has_containers 1
	start_member plain {} sh -c "traffic dial $remote 7 1 && exec sleep 60"
	wait_for has_containers 2
	start_member shy "{\"bypass4netns.ignore\": \"$remote\"}" traffic dial "$remote" 7 5
	wait $!
	wait_for status_is '[.containers[].connections[] | [.path, .count]]' '[["out-switched",1]]'
}

test_refused_container_hears_why_and_harms_no_sibling() {
	start_supervisor
	start_bare_pod
	start_member web '{"bypass4netns.publish": "8053:53/udp"}' sleep 60
	wait_for has_containers 1
	start_member bad '{"bypass4netns.publish": "8053:54/udp"}' sleep 60 2>said
	assert_fails wait $!
	wait_for grep -q 'ECANCELED: annotation bypass4netns.publish: host port 8053/udp' said
	wait_for members_are '[["web"]]'
	assert_fails is_free 8053
}

# Threads are left out, since a sanitizer starts one of its own with the first of ours.
both_descriptors() {
	echo "$(descriptors "$keeper") $(descriptors "$(worker)")"
}

descriptors_are() {
	[ "$(both_descriptors | tee holding)" = "$1" ]
}

test_giving_can_be_repeated_and_taking_frees_at_once() {
	local before

	start_supervisor
	before=$(both_descriptors)
	start_bare_pod
	as-user client give pod "$netns" ""
	as-user client give pod "$netns" 8053:53/udp
	as-user client give pod "$netns" 8053-8054:53-54/udp
	replace_worker
	assert_equal "$(given)" '{"pod":[8053,8054]}'
	as-user client take pod 8053:53/udp,9000:1
	is_free 8053
	assert_fails is_free 8054
	as-user client take pod
	is_free 8054
	as-user client take pod
	assert_equal "$(given)" {}
	wait_for descriptors_are "$before"
	assert_contains "$(as-user client give 'a b' "$netns" "" 2>&1 || true)" "letters, digits"
	assert_contains "$(as-user client give pod /proc/self/ns/net "" 2>&1 || true)" "of its own"
	assert_contains "$(as-user client give pod /dev/null "" 2>&1 || true)" "of its own"
	stop_supervisor
}

test_port_that_cannot_be_had_is_left_to_the_forwarder() {
	start_supervisor
	start_bare_pod
	socat TCP-LISTEN:8081,fork,reuseaddr PIPE &
	wait_for listening 8081
	assert_contains "$(as-user client give pod "$netns" 8080:80,8081:81 2>&1 || true)" \
		"EADDRINUSE: host port 8081"
	assert_equal "$(given)" '{"pod":[]}'
	assert_equal "$(as-user client offer pod "$netns" '8080:80, 8081:81/tcp,8081:81/udp,80:80' |
		jq -c 'map(.spec)')" '["8081:81/tcp","80:80"]'
	assert_equal "$(given)" '{"pod":[8080,8081]}'
	replace_worker
	as-user client take pod 80:80
	status_is '[.containers[].left_ports[].spec]' '["8081:81/tcp"]'
}

test_ports_go_with_the_last_process_of_the_namespace() {
	local second

	start_supervisor
	start_bare_pod
	as-user client give pod "$netns" 8053:53/udp
	start_in_pod sleep 60
	second=$!
	wait_for grep -qx sleep "/proc/$second/comm"
	start_member job {} true
	wait $!
	assert_equal "$(given)" '{"pod":[8053]}'
	kill "$pod"
	wait "$pod" || true
	assert_equal "$(given)" '{"pod":[8053]}'
	kill "$second"
	wait "$second" || true
	as-user client start
	is_free 8053
	has_containers 0
}

test_id_that_moves_to_a_new_namespace_takes_its_ports_along() {
	start_supervisor
	for _ in 1 2 3; do
		start_bare_pod
		as-user client give web "$netns" 8053:53/udp
	done
	has_containers 1
}

run_tests "$@"
