#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck disable=SC2119 # the helpers take options
# The worker dies, again and again.
. supervised.sh

test_hundred_kills_under_load_lose_nothing() {
	local jobs=() job old start slowest=0 switched

	start_supervisor -p 8080:80
	start_remote_echo
	start_container --rm=false
	wait_for answers 8080
	as-user mkdir loads
	on-remote env -C loads traffic hold 192.0.2.1 8080 >inbound &
	jobs+=($!)
	inside env -C loads traffic hold "$remote" 7 >outbound &
	jobs+=($!)
	wait_for test -s inbound -a -s outbound
	inside env -C loads sh -c "traffic threads $remote 7 & traffic dial $remote 7 && wait \$!" &
	jobs+=($!)
	inside env -C loads traffic epoll "$remote" 7 &
	jobs+=($!)
	on-remote env -C loads traffic pester 192.0.2.1 8080 &
	jobs+=($!)

	RANDOM=1
	for _ in {1..100}; do
		old=$(worker)
		kill -KILL "$old"
		start=${EPOCHREALTIME/./}
		wait_for has_new_worker "$old"
		# Every other worker dies as it starts.
		((RANDOM % 2)) || continue
		wait_for answers 8080
		slowest=$((${EPOCHREALTIME/./} - start > slowest ? ${EPOCHREALTIME/./} - start : slowest))
		sleep "0.0$((RANDOM % 6))"
	done
	figure "slowest recovery: $((slowest / 1000)) ms"

	wait_for answers 8080
	switched=$(counted out-switched)
	inside traffic dial "$remote" 7 1
	[ "$(counted out-switched)" -gt "$switched" ]
	assert_equal "$(grep -c 'the worker died (Killed)' log)" 100
	# A job that met an error has ended by now; one that hangs does not end when asked.
	touch loads/stop
	for job in "${jobs[@]}"; do
		wait_for gone "$job"
		wait "$job"
	done
}

test_direct_mode_goes_on_under_the_next_worker() {
	start_supervisor --direct -p 8080:80 -p 8053:53/udp
	as-user b4ns profile --direct >direct.json
	profile=(--security-opt "seccomp=$LAB/direct.json")
	start_container
	wait_for answers 8080
	inside socat UDP4-RECVFROM:53,fork PIPE &
	wait_for inside grep -q ':0035 ' /proc/net/udp
	kill -KILL "$(worker)"
	wait_for logged "starting another"
	answers 8080
	inside traffic dial 127.0.0.1 80 1
	assert_equal "$(inside sh -c 'echo in | socat -t 30 - UDP4:127.0.0.1:53,readbytes=3')" in
	assert_equal "$(echo out | on-remote socat -t 30 - UDP4:192.0.2.1:8053,readbytes=4)" out
	assert_equal "$(counted bind-switched) $(counted in-relayed)" "1 0"
	assert_fails logged "cannot"
}

# Prints what the supervisor has added to the container's network for relayed clients.
additions() {
	in_network_of "$container" sh -c '
		ip rule; ip -6 rule; ip route show table all; ip address; ip neighbour; tc qdisc' |
		grep -E 'proto 180|inet6 100:|PERMANENT|clsact'
}

has_no_additions() {
	! additions
}

test_next_worker_removes_the_routes_of_relayed_clients() {
	start_supervisor -p 8080:80 -p 8053:53/udp
	start_container
	wait_for answers 8080
	inside socat UDP6-RECVFROM:53,fork PIPE &
	wait_for inside grep -q ':0035 ' /proc/net/udp6
	for _ in 1 2; do
		assert_equal "$(echo four | on-remote socat -t 30 - UDP4:192.0.2.1:8053,readbytes=5)" four
		assert_equal "$(echo six | on-remote socat -t 30 - 'UDP6:[2001:db8::1]:8053,readbytes=4')" six
		[[ $(additions) == *clsact* ]]
		replace_worker
		wait_for has_no_additions
	done
}

test_shared_port_stays_with_its_container() {
	local owners='[.containers[] | select(.ports != []).id]' name

	start_supervisor -p 8080:80
	for name in first second third; do
		start_tenant "$name" {} traffic serve 0.0.0.0 80
		wait_for listening 80 nsenter --net --target $!
		wait_for status_is "$owners" '["first"]'
	done
	for _ in {1..10}; do
		replace_worker
		wait_for listening 8080
		wait_for status_is "$owners | length" 1
		status_is "$owners" '["first"]'
	done
}

test_range_of_thousands_of_ports_outlasts_the_worker() {
	local ranges='[.supervisors[].ports[].count]'

	start_supervisor -p 127.0.0.1:10000-12999:10000-12999
	kill -KILL "$(worker)"
	wait_for logged "starting another"
	status_is "$ranges" '[3000]'
	as-user b4ns publish remove 127.0.0.1:10000-11999:10000-11999
	status_is "$ranges" '[1000]'
	[ "$(find "/proc/$keeper/fd" | wc -l)" -lt 1100 ]
	stop_supervisor
}

test_kills_during_hand_overs_lose_no_container() {
	local n

	start_supervisor
	while sleep 0.03; do
		pgrep -P "$keeper" | xargs -r kill -KILL || true
	done &
	for n in {1..60}; do
		tenant "c$n" "{\"bypass4netns.publish\": \"$((8000 + n % 2)):80/udp\"}" \
			timeout 20 traffic ask 0.0.0.0 0 200
	done
}

crash_until_the_keeper_pauses() {
	until logged "slow path until the next try"; do
		pgrep -P "$keeper" | xargs -r kill -USR1 || true
		sleep 0.02
	done
}

test_worker_that_keeps_crashing_leaves_the_slow_path() {
	start_supervisor
	crash_until_the_keeper_pauses
	tenant late {} timeout 20 traffic ask 0.0.0.0 0 10
	assert_fails worker
}

test_accepts_that_wait_for_a_crashing_worker_take_the_slow_path() {
	start_supervisor -p 8080:80
	start_container
	wait_for answers 8080
	crash_until_the_keeper_pauses
	inside traffic dial 127.0.0.1 80 1
	assert_fails worker
}

exec 3>&1
run_tests "$@"
