#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Containers that are services of the user's systemd.
. engines.sh
under_manager "$@"

# start_quadlet NAME PORT [LINE]
start_quadlet() {
	as-user mkdir -p home/.config/containers/systemd
	cat >"home/.config/containers/systemd/$1.container" <<-END
		[Container]
		ContainerName=$1
		Image=localhost/probe
		Exec=probe serve 80
		PublishPort=$2:80
		StopSignal=SIGKILL
		${3:-}
		[Service]
		Restart=always
		# The lab has no network-online.target.
		[Quadlet]
		DefaultDependencies=false
	END
	user_systemctl daemon-reload
	user_systemctl start "$1"
}

test_one_services_end_leaves_the_other_accelerated() {
	start_quadlet first 8000
	start_quadlet second 8001 Network=bridge
	assert_ours 8000 8001
	user_systemctl stop first
	assert_fails visit 8000
	assert_ours 8001
	assert_equal "$(dial_in second)" "$switched"
	user_systemctl stop second
}

test_port_is_ours_after_a_restart_or_a_crash() {
	start_quadlet web 8010
	assert_ours 8010
	user_systemctl restart web
	assert_ours 8010
	crash web
	assert_ours 8010
	user_systemctl stop web
}

test_container_is_carried_across_a_restart_of_the_supervisor() {
	start_quadlet web 8020
	assert_ours 8020
	user_systemctl restart b4ns-supervisor.service
	assert_ours 8020
	assert_equal "$(dial_in web)" "$switched"
	user_systemctl stop web
}

start_remote
make_probe_image
as-user b4ns setup podman --all >/dev/null
run_tests "$@"
