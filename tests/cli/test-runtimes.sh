#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Plain crun and runc: the crun plugin, the supervisor, and the embedding examples.
# shellcheck disable=SC2016 # jq's variables
. bundle.sh
. cli.sh

plugin=$B4NS_PREFIX/lib/bypass4netns/crun-plugin.so
both_ways=(sh -c "probe dial ${remote[*]} >$LAB/dialled; exec probe serve 80")

# A plugin that was built with sanitizers needs their runtime in crun.
crun=(as-user LD_PRELOAD="$(ldd "$plugin" | awk '/lib[at]san/ { print $3 }')"
	ASAN_OPTIONS=detect_leaks=0 crun)

# new_bundle 'PROFILE_FLAGS' COMMAND...: makes one, named $id
new_bundle() {
	id=bundle-$BASHPID
	rm -rf "$id" dialled
	make_bundle "$id" "${@:2}"
	# shellcheck disable=SC2086
	edit_bundle "$id" --argjson profile "$(as-user b4ns profile --oci $1)" '.linux.seccomp = $profile'
}

annotate() {
	edit_bundle "$id" --arg key "$1" --arg value "$2" '.annotations[$key] = $value'
}

new_plugin_bundle() {
	new_bundle --plugin "$@"
	wire_bundle "$id"
	annotate run.oci.seccomp.plugins "$plugin"
}

# stop_container JOB RUNTIME...: the job ends with the container's status
stop_container() {
	local status=0

	"${@:2}" kill "$id" KILL
	wait "$1" || status=$?
	assert_equal "$status" 137
}

kill_on_exit() {
	# shellcheck disable=SC2064
	trap "as-user $1 kill $id KILL 2>/dev/null || true; end_jobs" EXIT
}

test_plugin_accelerates_both_ways_and_exec() {
	new_plugin_bundle "${both_ways[@]}"
	annotate bypass4netns.publish 8080:80
	kill_on_exit crun
	"${crun[@]}" run --bundle "$id" "$id" &
	assert_visit 8080 "$handed_over"
	assert_equal "$(<dialled)" "$switched"
	assert_equal "$("${crun[@]}" exec "$id" probe dial "${remote[@]}" 2>&1)" "$switched"
	none_running b4ns
	stop_container $! "${crun[@]}"
}

test_plugin_keeps_the_exit_status() {
	new_plugin_bundle sh -c "probe dial ${remote[*]}; exit 7"
	assert_refuses 7 "$switched" "${crun[@]}" run --bundle "$id" "$id"
}

# With no next plugin, crun answers ENOTSUP.
test_plugin_leaves_other_calls_to_the_next() {
	new_plugin_bundle sh -c "mkdir /dev/shm/new 2>&1; probe dial ${remote[*]}"
	edit_bundle "$id" '.linux.seccomp.syscalls |= map(.names -= ["mkdir", "mkdirat"])
		+ [{names: ["mkdir", "mkdirat"], action: "SCMP_ACT_NOTIFY"}]'
	assert_contains "$("${crun[@]}" run --bundle "$id" "$id")" "not supported"$'\n'"$switched"
}

test_plugin_serves_a_profile_that_traps_only_connect() {
	new_plugin_bundle probe dial "${remote[@]}"
	edit_bundle "$id" '.linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW",
		syscalls: [{names: ["connect"], action: "SCMP_ACT_NOTIFY"}]}'
	assert_equal "$("${crun[@]}" run --bundle "$id" "$id")" "$switched"
}

test_plugin_that_cannot_serve_lets_every_call_proceed() {
	# ip calls getsockname(2).
	new_plugin_bundle sh -c "ip link && probe dial ${remote[*]}"
	# The plugin reads no more than 4 MiB.
	head --bytes 5000000 /dev/zero | tr '\0' ' ' >>"$id/config.json"
	output=$("${crun[@]}" run --bundle "$id" "$id" 2>&1)
	assert_contains "$output" "not accelerated"
	assert_contains "$output" "$slow"
}

test_plugin_stops_a_container_with_a_bad_annotation() {
	new_plugin_bundle sleep 100
	annotate bypass4netns.pubish 8080:80
	assert_refuses 137 bypass4netns.pubish "${crun[@]}" run --bundle "$id" "$id"
}

test_runc_recipe_accelerates_outbound_and_publishes() {
	new_bundle "--runtime runc" "${both_ways[@]}"
	wire_runc_bundle "$id"
	kill_on_exit runc
	as-user b4ns-supervisor -p 8081:80 &
	wait_for test -S "$(jq -r .linux.seccomp.listenerPath "$id/config.json")"
	as-user runc run --bundle "$id" "$id" &
	assert_contains "$(wait_for visit 8081)" slow
	assert_equal "$(<dialled)" "$switched"
	stop_container $! as-user runc
}

test_minimal_embedder_accelerates_both_ways() {
	start_network
	as-user minimal 8082:80 nsenter --target "$holder" --user --net --preserve-credentials \
		"${both_ways[@]}" &
	assert_visit 8082 "$handed_over"
	assert_equal "$(<dialled)" "$switched"
	kill "$(pgrep --parent $!)"
	wait $!
}

test_glib_monitor_accelerates_both_ways() {
	new_bundle "--listener-socket monitor.sock" "${both_ways[@]}"
	wire_bundle "$id"
	kill_on_exit crun
	as-user glib-monitor monitor.sock 8083:80 crun run --bundle "$id" "$id" &
	assert_visit 8083 "$handed_over"
	assert_equal "$(<dialled)" "$switched"
	stop_container $! as-user crun
}

test_slirp_wrapper_publishes_what_add_hostfwd_asks_for() {
	local wrapper add='{"execute": "add_hostfwd",
		"arguments": {"proto": "tcp", "host_addr": "0.0.0.0", "host_port": 8084, "guest_port": 80}}'

	ask() { socat -t 30 - UNIX-CONNECT:api.sock <<<"$1"; }
	new_bundle "--listener-socket slirp.sock" "${both_ways[@]}"
	kill_on_exit crun
	as-user slirp-wrapper slirp.sock api.sock &
	wrapper=$!
	wait_for grep -q '00010000 .* api.sock' /proc/net/unix
	assert_equal "$(ask "$add")" '{"return":{"id":1}}'
	as-user crun run --bundle "$id" "$id" &
	assert_visit 8084 "$handed_over"
	assert_equal "$(<dialled)" "$switched"
	assert_contains "$(ask "$add" | jq .error.desc)" 8084
	assert_contains "$(ask '{"execute": "remove_hostfwd", "arguments": {"id": 1}}')" return
	assert_fails visit 8084
	stop_container $! as-user crun
	wait "$wrapper"
}

start_remote
run_tests "$@"
