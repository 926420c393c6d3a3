#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# The installed units, under the real service manager.
. supervised.sh

units=("$B4NS_PREFIX"/lib/systemd/user/b4ns-supervisor.*)

has_ports() {
	status_is '[.containers[].ports[].count] | add' "$1"
}

test_service_outlives_the_scope_that_asked_for_it() {
	local files

	begin
	for files in "${units[*]}" ""; do
		# shellcheck disable=SC2086 # none, or two
		start_user_manager $files
		as-user systemd-run --user --wait --quiet --unit=caller "$LAB/test/bin/client" start
		tenant a {} traffic ask 0.0.0.0 0 1
		assert_contains "$(cat "/proc/$(status '.supervisors[].pid')/cgroup")" \
			"/b4ns-supervisor$([ -n "$files" ] || echo -transient).service"
		end_jobs
	done
}

test_restarts_keep_more_than_1024_descriptors_and_ports_beyond_the_store() {
	local n range=127.0.0.1:10000-11999:10000-11999

	begin
	start_user_manager "${units[@]}"
	as-user client start
	start_pod
	as-user client give pod "$netns" "$range,8080:80"
	start_in_pod client run web web {} traffic serve 0.0.0.0 80
	for n in {1..70}; do
		start_tenant "c$n" {} sleep 300
	done
	wait_for has_containers 71
	wait_for answers 8080
	as-user client take pod 127.0.0.1:11990-11999:11990-11999
	[ "$(user_systemctl show --value -p NFileDescriptorStore b4ns-supervisor)" -gt 1024 ]

	# More than systemd allows by default in so short a time.
	for n in {1..6}; do
		keeper=$(status '.supervisors[].pid')
		if ((n % 2)); then
			user_systemctl restart b4ns-supervisor
		else
			kill -KILL "$keeper"
		fi
		wait_for gone "$keeper"
		wait_for has_containers 71
		wait_for has_ports 1992
		wait_for answers 8080
	done
	status_is '[.lost, ([.containers[].members[]] | length)]' '[[],71]'
	as-user client take pod
	user_systemctl restart b4ns-supervisor
	has_ports null
}

run_tests "$@"
