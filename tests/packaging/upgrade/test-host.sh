#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# What a user of the last release has built, saved or left running still works after an upgrade.
. lab.sh
# shellcheck source=../../supervisor/supervised.sh
. supervised.sh
. versions.sh

# sees_the_client PORT: does the server behind it see the remote's own address?
sees_the_client() {
	[ "$(on-remote timeout 10 socat -u "TCP:192.0.2.1:$1" -)" = 192.0.2.2 ]
}

# assert_accelerated PORT: the container is, both ways
assert_accelerated() {
	local in out

	wait_for answers "$1"
	in=$(counted in-switched) out=$(counted out-switched)
	answers "$1"
	inside traffic dial "$remote" 7 1
	assert_equal "$(counted in-switched) $(counted out-switched)" "$((in + 1)) $((out + 1))"
}

# start_plain_container [PODMAN_FLAG]...: with no profile of ours
start_plain_container() {
	container=$(in-container --detach "$@" -- traffic serve 0.0.0.0 80)
}

test_program_linked_against_the_old_library_runs_on_the_new_one() {
	install_old
	upgrade lib
	assert_contains "$(ldd "$LAB/test/bin/minimal")" "$LAB/test/bin/../../lib/libbypass4netns.so.0"
	start_network
	as-user minimal 8070:80 nsenter --target "$holder" --user --net --preserve-credentials \
		socat TCP-LISTEN:80 "$tell_address" &
	wait_for listening 8070
	sees_the_client 8070
}

# They call nearly all of the old API.
test_old_tools_run_on_the_new_library() {
	install_old
	upgrade lib
	rm -f profile.json
	start_supervisor -p 8071:80
	start_remote_echo
	start_container
	assert_accelerated 8071
	as-user b4ns publish add "$container" 9071:80
	assert_accelerated 9071

	as-user b4ns run -p 8072:80 -- socat TCP-LISTEN:80 "$tell_address" &
	wait_for listening 8072
	sees_the_client 8072
}

test_saved_profile_serves_a_new_supervisor() {
	install_old
	as-user b4ns profile >profile.json
	upgrade
	start_supervisor
	start_remote_echo
	start_container --annotation bypass4netns.publish=8073:80
	assert_accelerated 8073
}

test_podman_stays_set_up() {
	install_old
	begin
	start_remote_echo
	find home/.config -type f | sort >before
	as-user b4ns setup podman
	start_plain_container --rm=false --annotation bypass4netns.publish=8074:80
	wait_for answers 8074

	upgrade
	assert_accelerated 8074
	as-user podman restart --time 0 "$container"
	assert_accelerated 8074
	start_plain_container --annotation bypass4netns.publish=8075:80
	assert_accelerated 8075

	as-user b4ns setup podman --all
	answers 8074
	start_plain_container -p 8076:80
	assert_accelerated 8076
	as-user podman rm --all --force --time 0
	as-user b4ns setup podman --undo
	assert_equal "$(find home/.config -type f | sort)" "$(<before)"
	stop_supervisors
}

test_running_container_is_carried_across_the_restart_of_the_service() {
	local dialler

	install_old
	rm -f profile.json
	begin
	start_mock_manager -p 80:80
	start_remote_echo
	start_container --annotation bypass4netns.publish=8077:80
	wait_for answers 8077
	as-user b4ns publish add 9077:80 >/dev/null
	exec 3<>/dev/tcp/192.0.2.1/8077
	as-user mkdir loads
	inside env -C loads traffic dial "$remote" 7 &
	dialler=$!
	wait_for status_is 'any(.containers[].connections[]; .path == "out-switched")' true
	keeper=$(status '.supervisors[].pid')

	upgrade
	kill "$keeper"
	wait_for gone "$keeper"
	wait_for has_containers 1
	cmp "/proc/$(status '.supervisors[].pid')/exe" "$B4NS_STAGE$B4NS_PREFIX/bin/b4ns-supervisor"

	# No call has failed meanwhile, and an open connection goes on.
	touch loads/stop
	wait "$dialler"
	printf x >&3
	assert_equal "$(timeout 10 head -c 1 <&3)" x
	wait_for answers 80
	assert_accelerated 8077
	assert_accelerated 9077
}

run_tests "$@"
