#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck disable=SC2119 # the helpers take options
# What the supervisor holds, and that it gives it back. $SOAK_PERCENT scales the load; see ./soak.
. supervised.sh

scaled() {
	echo $(($1 * ${SOAK_PERCENT:-1} / 100))
}

# churn EXECS CONTAINERS CONNECTIONS THREADS
churn() {
	local n init

	init=$(init_of "$container")
	inside true
	for ((n = 0; n < $1; n++)); do
		as-user nsenter --target "$init" --user --net --preserve-credentials \
			courier run "$sock" "$container" running {} traffic dial "$remote" 7 1
	done
	for ((n = 0; n < $2; n++)); do
		tenant "c$n" '{"bypass4netns.publish": "9000:80"}' traffic ask 0.0.0.0 0 1
	done
	inside traffic dial "$remote" 7 $(($3 / 2))
	on-remote traffic dial 192.0.2.1 8080 $(($3 / 2))
	inside traffic threads "$remote" 7 "$4"
	wait_for has_containers 1
}

holds_no_more_than() {
	paste <(holdings | tr '/ ' '\n') <(tr '/ ' '\n' <<<"$1") | awk '$1 > $2 { exit 1 }'
}

test_everything_returns_to_its_baseline() {
	local empty before heap

	start_supervisor -p 8080:80
	empty=$(holdings)
	start_remote_echo
	start_container
	wait_for answers 8080
	churn 10 10 200 100
	before=$(holdings) heap=$(memory Anonymous)
	churn "$(scaled 2000)" "$(scaled 1000)" "$(scaled 1000000)" "$(scaled 10000)"
	wait_for holds_no_more_than "$before"
	figure "descriptors/threads/children: $before-> $(holdings)"
	figure "anonymous memory: $heap -> $(memory Anonymous) KiB"
	figure "switched: $(counted out-switched) out, $(counted in-switched) in"
	[ "$(memory Anonymous)" -le $((heap + 128)) ]
	as-user podman rm --force --time 0 "$container"
	wait_for holds "$empty"
}

no_calls_are_answered() {
	! grep -qs b4ns-calls "/proc/$(worker)"/task/*/comm
}

test_memory_is_2_mib_and_under_200_kb_for_each_further_container() {
	local one n

	start_supervisor -p 8080:80
	start_remote_echo
	start_container
	wait_for answers 8080
	inside traffic dial "$remote" 7 100
	wait_for no_calls_are_answered
	one=$(memory Pss)
	figure "one container: $one KiB proportional, $(memory Rss) KiB resident"
	# The kernel maps a library 64 KiB at a time, in blocks that move with its random address.
	[ "$one" -lt $((2048 + 128)) ]
	one=$(memory Anonymous)
	for n in {1..3}; do
		start_container
		inside traffic dial "$remote" 7 100
	done
	wait_for no_calls_are_answered
	figure "each further container: $((($(memory Anonymous) - one) / n)) KiB"
	[ $((($(memory Anonymous) - one) / n)) -lt $((200000 / 1024)) ]
}

wakeups() {
	cat "/proc/$keeper/status" "/proc/$(worker)"/task/*/status |
		awk '/ctxt_switches/ { sum += $2 } END { print sum }'
}

sleeps_for_a_second() {
	local before

	before=$(wakeups)
	sleep 1
	[ "$(wakeups)" = "$before" ]
}

test_idle_supervisor_never_wakes() {
	start_supervisor -p 8080:80
	start_tenant idle {} sh -c 'traffic ask 0.0.0.0 0 1 && exec sleep 60'
	wait_for has_containers 1
	wait_for sleeps_for_a_second
}

cpu_microseconds() {
	cat "/proc/$keeper/schedstat" "/proc/$(worker)"/task/*/schedstat |
		awk '{ sum += $1 } END { printf "%d", sum / 1000 }'
}

test_looking_for_signals_ends_with_the_blocking_accept() {
	local before

	start_supervisor -p 8080:80
	start_tenant server {} sh -c 'traffic serve 0.0.0.0 80 1 >serving && exec sleep 60'
	wait_for test -s serving
	sleep 1.5
	before=$(cpu_microseconds)
	assert_fails sleeps_for_a_second
	figure "a second with a blocking accept: $(($(cpu_microseconds) - before)) us of CPU"
	touch stop
	wait_for sleeps_for_a_second
	has_containers 1
}

exec 3>&1
run_tests "$@"
