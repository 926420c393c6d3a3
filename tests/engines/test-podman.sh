#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# The wrapper and the stand-ins, with the podman on PATH.
. engines.sh

networks=(slirp4netns bridge)
[[ $(podman --version) == *" 4."* ]] || networks=(pasta "${networks[@]}")

set_up() {
	as-user b4ns setup podman "$@" >/dev/null
}

kill_supervisors() {
	signal_supervisors KILL
	wait_for none_running b4ns-supervisor
}

test_only_annotated_containers_are_accelerated() {
	set_up
	assert_equal "$(dial "${on[@]}")" "$switched"
	assert_equal "$(dial --annotation ' Bypass4netns = TRUE')" "$switched"
	assert_equal "$(dial)" "$slow"
	assert_equal "$(dial "${on[@]}" --annotation bypass4netns.ignore=198.51.100.0/24)" "$slow"
}

test_all_leaves_out_only_those_that_say_so() {
	set_up --all
	assert_equal "$(dial)" "$switched"
	assert_equal "$(dial "${off[@]}")" "$slow"
	assert_equal "$(dial --network host)" "$slow"
}

test_own_ports_are_ours_on_each_network_through_a_restart() {
	local network

	set_up --all
	for network in "${networks[@]}"; do
		serve "$network" --network "$network" -p 8000:80 -p 80
		assert_ours 8000 "$(host_port "$network" 80)"
		assert_contains "$(ctl port "$network")" 0.0.0.0:8000
		assert_equal "$(dial_in "$network")" "$switched"
		ctl restart --time 0 "$network"
		assert_ours 8000
		ctl rm --force --time 0 "$network"
	done
}

# serve_unannounced NETWORK PORT FLAG...: "podman start" does not tell a stand-in what to expect
serve_unannounced() {
	trap remove_all EXIT
	ctl create --name "$1" --network "$1" -p "$2:80" "${@:3}" localhost/probe probe serve 80
	ctl start "$1"
}

test_ports_are_taken_from_a_forwarder_that_has_started() {
	local n

	set_up
	for n in "${!networks[@]}"; do
		serve_unannounced "${networks[n]}" "801$n" "${on[@]}"
		assert_ours "801$n"
		assert_equal "$(dial_in "${networks[n]}")" "$switched"
	done
}

test_ports_that_were_held_back_go_to_the_forwarder() {
	local network port=8020

	set_up --all
	for network in "${networks[@]}"; do
		# The stand-in does not know this spelling, and the wrapper does.
		serve "$network" --network "$network" -p "$((++port)):80" --annotation 'bypass4netns= false'
		listening "$port"
		assert_forwarded "$port"
		assert_equal "$(dial_in "$network")" "$slow"
	done
}

test_ports_work_under_a_runtime_that_is_not_wrapped() {
	set_up --all
	trap remove_all EXIT
	ctl --runtime /usr/bin/crun create --name web -p 8030:80 localhost/probe probe serve 80
	ctl start web
	listening 8030
	assert_forwarded 8030
}

test_ranges_addresses_and_udp_are_ours() {
	local network

	set_up --all
	for network in "${networks[0]}" bridge; do
		PORT=81 serve web --network "$network" -p 8040-8042:80-82 -p 127.0.0.1:8043:81
		assert_ours 8041
		assert_fails visit 8043
		assert_contains "$(probe dial 127.0.0.1 8043) $(port_holder 8043)" b4ns
		serve_udp dns --network "$network" -p 8053:53/udp
		assert_equal "$(wait_for visit_udp 8053)" 192.0.2.2
		ctl rm --force --time 0 web dns
	done
}

test_ports_are_ours_however_the_container_is_confined() {
	local flags port=8050

	set_up --all
	for flags in --userns=keep-id --security-opt=no-new-privileges --privileged \
		"--userns=keep-id --network=bridge" --security-opt=seccomp=unconfined; do
		# shellcheck disable=SC2086 # several words
		PORT=8080 serve "web$((++port))" $flags -p "$port:8080"
		assert_ours "$port"
		assert_equal "$(dial_in "web$port")" "$switched"
	done
}

test_runc_hands_connections_over_too() {
	set_up --all
	trap remove_all EXIT
	ctl --runtime runc run --detach --name web -p 8060:80 localhost/probe probe serve 80
	assert_ours 8060
	ctl restart --time 0 web
	assert_ours 8060
	assert_equal "$(dial_in web)" "$switched"
}

test_health_check_and_restart_policy_stay_accelerated() {
	set_up --all
	serve web -p 8061:80 --restart always --health-interval disable \
		--health-cmd "probe dial ${remote[*]} | grep -q ^switched"
	assert_ours 8061
	ctl healthcheck run web
	crash web
	assert_ours 8061
}

test_pods_ports_belong_to_all_its_containers() {
	set_up --all
	ctl pod create --name group -p 8070:80 -p 8071:81 -p 8072:82
	serve first --pod group
	PORT=81 serve second --pod group
	PORT=82 serve plain --pod group "${off[@]}"
	assert_ours 8070 8071
	assert_contains "$(wait_for visit 8072)" slow
	ctl restart --time 0 first
	assert_ours 8070 8071
	assert_equal "$(ctl exec second probe dial 127.0.0.1 80)" "slow: slow 127.0.0.1"
}

test_pod_whose_first_container_is_plain_keeps_its_forwarder() {
	set_up
	ctl pod create --name group -p 8073:80 -p 8074:81
	serve plain --pod group
	PORT=81 serve fast --pod group "${on[@]}"
	assert_forwarded 8073
	assert_forwarded 8074
	assert_equal "$(dial_in fast)" "$switched"
	assert_contains "$(as-user b4ns status fast)" "first container of its network is not accelerated"
}

test_pods_ports_come_back_after_their_supervisor_has_ended() {
	set_up --all
	ctl pod create --name group -p 8075:80 -p 8076:81
	serve web --pod group
	PORT=81 serve other --pod group --annotation bypass4netns.ignore=203.0.113.0/24
	assert_ours 8075
	kill_supervisors
	ctl restart --time 0 web
	assert_ours 8075
	kill_supervisors
	ctl rm --force --time 0 other
	PORT=81 serve plain --pod group "${off[@]}"
	assert_forwarded 8076
}

test_kube_play_serves_each_containers_host_port() {
	set_up
	trap remove_all EXIT
	jq -n '{apiVersion: "v1", kind: "Pod", metadata: {name: "played", annotations: {bypass4netns: "true"}},
		spec: {containers: [80, 81] | map({name: "c\(.)", image: "localhost/probe", imagePullPolicy: "Never",
			command: ["/bin/probe", "serve", tostring], ports: [{containerPort: ., hostPort: (8000 + .)}]})}}' \
		>pod.yaml
	ctl kube play pod.yaml
	assert_ours 8080 8081
}

test_custom_network_keeps_names_and_can_be_changed() {
	set_up --all
	ctl network create --subnet 10.89.5.0/24 app
	ctl network create --subnet 10.89.6.0/24 other
	serve web --network app -p 8090:80
	assert_ours 8090
	assert_equal "$(ctl run --rm --network app --ip 10.89.5.9 localhost/probe probe dial web 80)" \
		"slow: slow 10.89.5.9"
	ctl run --rm --network app localhost/probe probe dial host.containers.internal 8090
	ctl network connect other web
	assert_ours 8090
	ctl network disconnect app web
	# Podman 4 leaves it without a way out, so its clients are relayed.
	if [ "${networks[0]}" = pasta ]; then
		assert_ours 8090
	else
		assert_visit 8090 "slow 192.0.2.2"
	fi
}

test_terminal_descriptors_and_exit_status_pass_through() {
	local status=0

	set_up --all
	assert_contains "$(dial --tty)" "$switched"
	echo passed >text
	# shellcheck disable=SC2016 # the inner shell expands it
	assert_equal "$(as-user sh -c 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<text' - \
		podman --runtime runc run --rm localhost/probe sh -c 'cat <&3')" passed
	serve web
	assert_contains "$(ctl exec --tty web probe dial "${remote[@]}")" "$switched"
	ctl exec web sh -c 'exit 42' || status=$?
	assert_equal "$status" 42
}

test_profile_of_another_agent_is_named() {
	set_up --all
	echo '{"defaultAction": "SCMP_ACT_ALLOW", "listenerPath": "'"$LAB"'/agent.sock",
		"syscalls": [{"names": ["acct"], "action": "SCMP_ACT_NOTIFY"}]}' >agent.json
	as-user socat -u UNIX-LISTEN:agent.sock /dev/null &
	wait_for test -S agent.sock
	assert_equal "$(dial --security-opt seccomp=agent.json 2>why)" "$slow"
	assert_contains "$(<why)" "a listener of its own"
}

test_build_is_accelerated() {
	set_up --all
	make_context probe
	assert_contains "$(ctl build --no-cache context)" "$switched"
}

test_ports_of_an_annotation_are_served_beside_podmans() {
	local ports=bypass4netns.publish=8100:80,8101:80

	set_up
	# Podman 4 reads the argument as a line of CSV.
	[[ $(podman --version) != *" 4."* ]] || ports=\"$ports\"
	serve web --annotation "$ports" -p 8102:80
	assert_ours 8100 8101 8102
}

test_containers_own_profile_stays_in_force() {
	set_up --all
	echo '{"defaultAction": "SCMP_ACT_ALLOW",
		"syscalls": [{"names": ["connect"], "action": "SCMP_ACT_ERRNO", "errnoRet": 13}]}' >own.json
	assert_contains "$(dial --security-opt seccomp=own.json 2>&1 || true)" "Permission denied"
	assert_equal "$(ctl run --rm localhost/probe grep NoNewPrivs /proc/self/status)" $'NoNewPrivs:\t0'
}

test_profile_that_leads_to_a_supervisor_is_left_alone() {
	set_up --all
	as-user b4ns profile --listener-socket own.sock >shared.json
	as-user b4ns-supervisor --listener-socket own.sock -p 8110:80 &
	wait_for test -S own.sock
	serve web --security-opt seccomp=shared.json
	assert_ours 8110
}

test_bad_annotation_stops_the_container_and_is_named() {
	set_up
	assert_no_start bypass4netns.pubish "${on[@]}" --annotation bypass4netns.pubish=8120:80
	assert_no_start "bypass4netns: 'maybe'" --runtime runc --annotation bypass4netns=maybe
	assert_no_start bypass4netns.publish --annotation bypass4netns.publish=80:eighty
	assert_no_start bypass4netns.ignore --annotation bypass4netns.ignore=10.0.0.0/33
	assert_no_start "host's network" --network host --annotation bypass4netns.publish=8120:80
}

test_taken_port_stops_the_container_until_it_is_free() {
	local network squatter

	set_up --all
	trap remove_all EXIT
	socat TCP6-LISTEN:8130,ipv6only=0 - &
	squatter=$!
	wait_for listening 8130
	assert_no_start 8130 --annotation bypass4netns.publish=8130:80
	for network in "${networks[@]}"; do
		assert_no_start 8130 --network "$network" -p 8130:80
	done
	ctl create --name web -p 8130:80 localhost/probe probe serve 80
	assert_fails ctl start web
	kill "$squatter"
	wait "$squatter" || true
	ctl start web
	assert_ours 8130
}

test_failed_start_lets_go_of_its_ports() {
	set_up --all
	assert_fails ctl run --rm -p 8140:80 --annotation bypass4netns.publish=8141:80 localhost/probe missing
	serve web -p 8140:80 --annotation bypass4netns.publish=8141:80
	assert_ours 8140 8141
}

test_option_that_the_stand_in_does_not_know_leaves_the_ports_alone() {
	set_up --all
	if [ "${networks[0]}" = pasta ]; then
		serve web --network pasta:--ipv4-only -p 8150:80
		assert_forwarded 8150
	else
		serve web --network slirp4netns:port_handler=slirp4netns -p 8150:80
		assert_equal "$(wait_for visit 8150) $(port_holder 8150)" "slow 192.0.2.2 slirp4netns"
	fi
	assert_equal "$(dial_in web)" "$switched"
}

test_containers_and_ports_work_after_b4ns_is_removed() {
	local network port=8160

	as-user install -D -t lone/bin "$B4NS_PREFIX/bin/b4ns"
	as-user lone/bin/b4ns setup podman --all
	rm -r lone
	for network in "${networks[@]}"; do
		serve "$network" --network "$network" "${on[@]}" -p "$((++port)):80"
		assert_forwarded "$port"
	done
	assert_equal "$(dial_in bridge)" "$slow"
	assert_contains "$(as-user b4ns check)" "run 'b4ns setup podman --all' again"
}

test_containers_and_ports_work_with_no_supervisor_to_be_had() {
	stop_supervisors
	set_up --all
	mount --bind /dev/null "$B4NS_PREFIX/bin/b4ns-supervisor"
	serve web -p 8170:80
	trap 'umount "$B4NS_PREFIX/bin/b4ns-supervisor"; remove_all' EXIT
	assert_forwarded 8170
	assert_equal "$(dial 2>why)" "$slow"
	assert_contains "$(<why)" "not accelerated: "
	assert_contains "$(as-user b4ns check)" "web started unaccelerated"
	assert_contains "$(as-user b4ns status web)" "): not accelerated"
	assert_no_start bypass4netns.publish --annotation bypass4netns.publish=8171:80
}

test_undo_names_the_containers_that_need_us_and_leaves_them_working() {
	set_up --all
	serve web -p 8180:80
	assert_contains "$(as-user b4ns setup podman --undo 2>&1)" "container web needs the supervisor"
	assert_ours 8180
	assert_equal "$(dial)" "$slow"
	ctl restart --time 0 web
	assert_forwarded 8180
}

test_check_makes_a_real_connection() {
	set_up
	assert_contains "$(as-user b4ns check)" "ok    podman: a container's connection to 192.0.2.1:"
	assert_fails ctl image exists localhost/b4ns-check
}

make_probe_image
start_remote
run_tests "$@"
