#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# The wrapper and the stand-in, with rootless Docker.
. engines.sh

test_containers_are_accelerated_unless_they_say_so() {
	assert_equal "$(dial)" "$switched"
	assert_equal "$(dial --security-opt no-new-privileges --init)" "$switched"
	assert_equal "$(dial "${off[@]}")" "$slow"
	serve plain "${off[@]}" -p 8000:80
	assert_forwarded 8000
}

test_own_ports_are_ours_through_a_restart() {
	serve web -p 8010:80
	assert_ours 8010
	assert_contains "$(ctl port web)" 0.0.0.0:8010
	assert_contains "$(on-remote probe dial 2001:db8::1 8010)" slow
	assert_equal "$(dial_in web)" "$switched"
	assert_contains "$(as-user b4ns status)" web
	ctl restart --time 0 web
	assert_ours 8010
	ctl kill web
	serve plain "${off[@]}" -p 8010:80
	assert_forwarded 8010
}

test_random_ports_ranges_addresses_and_udp_are_ours() {
	serve random --privileged --expose 80 --publish-all
	assert_ours "$(host_port random 80)"
	PORT=81 serve web -p 8020-8022:80-82 -p 127.0.0.1:8023:81
	assert_ours 8021
	assert_fails visit 8023
	assert_contains "$(probe dial 127.0.0.1 8023) $(port_holder 8023)" b4ns
	serve_udp dns -p 8053:53/udp
	assert_equal "$(wait_for visit_udp 8053)" 192.0.2.2
}

test_sibling_reaches_a_port_at_the_hosts_address() {
	serve web -p 8030:80
	assert_ours 8030
	ctl run --rm localhost/probe probe dial 192.0.2.1 8030
	ctl run --rm "${off[@]}" localhost/probe probe dial 192.0.2.1 8030
}

test_sidecar_serves_a_port_of_its_namespace() {
	serve web -p 8040:80 -p 8041:81
	PORT=81 serve sidecar --network container:web
	assert_ours 8040 8041
}

test_ports_stay_ours_when_the_networks_change() {
	ctl network create first
	ctl network create second
	serve web --network second -p 8050:80
	ctl network connect first web
	assert_ours 8050
	ctl network disconnect second web
	assert_ours 8050
	ctl network disconnect first web
	assert_fails visit 8050
	ctl network connect second web
	assert_ours 8050
}

# Docker's documented way to ports below 1024 gives RootlessKit a capability that the supervisor lacks.
test_port_that_only_rootlesskit_may_bind_stays_with_it() {
	serve web -p 80:80 -p 8100:80
	assert_forwarded 80
	assert_ours 8100
	assert_contains "$(as-user b4ns status)" forwarder
	ctl kill web
	assert_fails listening 80
}

# Debian has no nerdctl. This does with Docker's RootlessKit what nerdctl and its hook do with theirs.
test_nerdctls_ports_are_taken_from_rootlesskit() {
	mkdir state
	echo '{"portMappings": [{"HostPort": 8110, "ContainerPort": 80, "Protocol": "tcp", "HostIP": "0.0.0.0"}]}' \
		>state/network-config.json
	as-user rootlessctl --socket "$run_dir/dockerd-rootless/api.sock" add-ports 0.0.0.0:8110:8110/tcp
	serve web --annotation "nerdctl/state-dir=$LAB/state"
	assert_ours 8110
}

test_dockers_own_profile_stays_in_force() {
	assert_fails ctl run --rm localhost/probe unshare -U true
	ctl run --rm --security-opt seccomp=unconfined localhost/probe unshare -U true
}

test_bad_annotation_or_taken_port_is_named() {
	assert_no_start bypass4netns.pubish --annotation bypass4netns.pubish=8060:80
	probe serve 8060 &
	wait_for listening 8060
	assert_no_start 8060 -p 8060:80
	assert_no_start 8060 --annotation bypass4netns.publish=8060:80
}

test_both_builders_are_accelerated() {
	local buildkit

	make_context probe
	for buildkit in 0 1; do
		assert_contains "$(as-user DOCKER_HOST="unix://$run_dir/docker.sock" \
			DOCKER_BUILDKIT=$buildkit docker build --no-cache context 2>&1)" "$switched"
	done
}

test_check_makes_a_real_connection() {
	assert_contains "$(as-user DOCKER_HOST="unix://$LAB/elsewhere.sock" b4ns check)" \
		"ok    docker: a container's connection to 192.0.2.1:"
}

# The tests run in alphabetical order, and each of the rest takes something away for good.

test_without_a_supervisor_containers_and_ports_work() {
	kill "$supervisor"
	wait_for none_running b4ns-superv
	serve web -p 8070:80
	assert_forwarded 8070
	assert_contains "$(dial "${on[@]}" 2>&1)" "not accelerated: "
}

test_without_b4ns_docker_starts_and_ports_work() {
	as-user install -D -t lone/bin "$B4NS_PREFIX/bin/b4ns"
	as-user lone/bin/b4ns setup docker --all
	rm -r lone
	stop_docker
	start_docker
	disown
	serve web -p 8080:80
	assert_forwarded 8080
}

test_without_the_set_up_its_containers_still_start() {
	ctl run --detach --name old -p 8090:80 localhost/probe probe serve 80
	as-user b4ns setup docker --undo
	ctl restart --time 0 old
	ctl kill old
	stop_docker
	as-user b4ns setup docker --undo
	[ ! -e home/.local/lib ]
	start_docker
	ctl start old
	assert_forwarded 8090
}

move_dockers_data
cp /usr/bin/rootlesskit test/bin
setcap cap_net_bind_service=ep test/bin/rootlesskit
as-user b4ns setup docker --all >/dev/null
start_supervisor
# As systemd would, from the drop-in.
start_docker "$(sed -n 's/^Environment="\(.*\)"$/\1/p' home/.config/systemd/user/docker.service.d/*)"
make_probe_image
start_remote
run_tests "$@"
