#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# b4ns setup podman and the hook, with the podman on PATH.
. cli.sh

on=(--annotation bypass4netns=true)
podman=(as-user podman)
config=$LAB/home/.config/containers

# serve NAME PORT [FLAG...]: starts a server, which remove_all removes
serve() {
	trap remove_all EXIT
	"${podman[@]}" "${global[@]}" run --detach --name "$1" "${on[@]}" --volume /usr:/usr:ro \
		--volume "$LAB:$LAB" --env PATH --annotation "bypass4netns.publish=$2:80" "${@:3}" \
		--rootfs "$(make-rootfs)" probe serve 80
}

remove_all() {
	"${podman[@]}" rm --all --force --time 0
	end_jobs
}

# dial [FLAG...]
dial() {
	in-container "$@" -- probe dial "${remote[@]}"
}

# assert_no_start PART FLAG...
assert_no_start() {
	local output

	output=$(in-container "${@:2}" -- touch ran 2>&1) && fail "it started with ${*:2}"
	assert_contains "$output" "$1"
	[ ! -e ran ]
}

test_only_annotated_containers_are_accelerated() {
	assert_equal "$(dial "${on[@]}")" "$switched"
	assert_equal "$(dial --annotation ' Bypass4netns = TRUE')" "$switched"
	assert_equal "$(dial)" "$slow"
	assert_equal "$(dial --annotation bypass4netns=false)" "$slow"
	assert_equal "$(dial "${on[@]}" --annotation bypass4netns.ignore=198.51.100.0/24)" "$slow"
	wait_for none_running b4ns
}

test_exec_health_check_and_restart_stay_accelerated() {
	serve web 8080 --health-interval disable \
		--health-cmd "probe dial ${remote[*]} | grep -q ^switched"
	assert_visit 8080 "$handed_over"
	assert_equal "$("${podman[@]}" exec web probe dial "${remote[@]}")" "$switched"
	"${podman[@]}" healthcheck run web
	"${podman[@]}" restart --time 0 web
	assert_visit 8080 "$handed_over"
	"${podman[@]}" stop --time 0 web
	wait_for none_running b4ns
}

test_restart_policy_stays_accelerated() {
	local first

	serve web 8081 --restart always
	assert_visit 8081 "$handed_over"
	first=$("${podman[@]}" inspect --format '{{.State.Pid}}' web)
	kill -KILL "$first"
	wait_for test ! -e "/proc/$first"
	assert_visit 8081 "$handed_over"
}

# "podman restart" does not say which runtime the container has, and runc refuses crun's flag.
test_runc_container_restarts_beside_a_crun_one() {
	serve fast 8082
	global=(--runtime runc)
	serve web 8083
	"${podman[@]}" restart --time 0 web fast
	assert_contains "$(wait_for visit 8083)" slow
	assert_equal "$("${podman[@]}" exec web probe dial "${remote[@]}")" "$switched"
	assert_visit 8082 "$handed_over"
}

test_containers_of_a_pod_are_accelerated() {
	"${podman[@]}" pod create --name group
	serve web 8084 --pod group
	assert_visit 8084 "$handed_over"
	assert_equal "$(dial --pod group "${on[@]}")" "$switched"
	assert_equal "$(in-container --pod group "${on[@]}" -- probe dial 127.0.0.1 80)" \
		"slow: slow 127.0.0.1"
	"${podman[@]}" pod rm --force --time 0 group
}

test_keep_id_is_accelerated() {
	serve web 8085 --userns keep-id --sysctl net.ipv4.ip_unprivileged_port_start=0
	assert_visit 8085 "$handed_over"
	assert_equal "$(dial --userns keep-id "${on[@]}")" "$switched"
}

test_compose_network_keeps_names_and_sibling_addresses() {
	"${podman[@]}" network create --subnet 10.89.5.0/24 app
	serve web 8086 --network app
	assert_visit 8086 "$handed_over"
	assert_equal "$(dial --network app "${on[@]}")" "$switched"
	assert_equal "$(in-container --network app --ip 10.89.5.9 "${on[@]}" -- probe dial web 80)" \
		"slow: slow 10.89.5.9"
}

test_pasta_network_is_accelerated() {
	local version

	version=$("${podman[@]}" version --format '{{.Client.Version}}')
	if [ "$(printf '%s\n' 4.4 "$version" | sort -V | head -n 1)" = 4.4 ]; then
		serve web 8087 --network pasta
	else
		# Older versions can join a network that pasta serves.
		"${podman[@]}" unshare pasta --config-net --no-map-gw -t none -u none -T none -U none \
			--runas 0:0 -- sleep 300 &>/dev/null &
		wait_for pgrep -f '^sleep 300'
		serve web 8087 --network "ns:/proc/$(pgrep -f '^sleep 300')/ns/net"
	fi
	assert_visit 8087 "$handed_over"
	assert_equal "$("${podman[@]}" exec web probe dial "${remote[@]}")" "$switched"
}

test_podmans_own_port_keeps_working() {
	serve web 8088 --publish 8089:80
	assert_visit 8088 "$handed_over"
	assert_contains "$(wait_for visit 8089)" slow
}

test_containers_own_profile_stays_in_force() {
	echo '{"defaultAction": "SCMP_ACT_ALLOW",
		"syscalls": [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"}]}' >own.json
	assert_equal "$(in-container --security-opt seccomp=own.json "${on[@]}" -- \
		sh -c "mkdir /tmp/new || probe dial ${remote[*]}")" "$switched"
	assert_equal "$(dial --security-opt seccomp=unconfined "${on[@]}")" "$switched"
}

test_profile_for_a_shared_supervisor_is_left_alone() {
	as-user b4ns profile >shared.json
	as-user b4ns-supervisor &
	wait_for test -S "$(jq -r .listenerPath shared.json)"
	serve web 8090 --security-opt seccomp=shared.json
	assert_visit 8090 "$handed_over"
	assert_fails pgrep -f -- --one-container
}

test_bad_annotation_stops_the_container_and_is_named() {
	assert_no_start bypass4netns.pubish "${on[@]}" --annotation bypass4netns.pubish=8091:80
	assert_no_start "bypass4netns: 'maybe'" --runtime runc --annotation bypass4netns=maybe
	assert_no_start bypass4netns.publish "${on[@]}" --annotation bypass4netns.publish=80:eighty
	assert_no_start bypass4netns.ignore "${on[@]}" --annotation bypass4netns.ignore=10.0.0.0/33
	assert_no_start "host's network" --network host --annotation bypass4netns.publish=8091:80
}

test_several_ports_fit_in_one_annotation() {
	local ports=bypass4netns.publish=8095:80,8096:80

	# Podman 4 reads the argument as a line of CSV.
	[[ $("${podman[@]}" --version) != *" 4."* ]] || ports=\"$ports\"
	serve web 8097 --annotation "$ports"
	assert_visit 8095 "$handed_over"
	assert_visit 8096 "$handed_over"
}

test_taken_port_stops_the_container() {
	probe serve 8092 &
	wait_for listening 8092
	assert_no_start 8092 "${on[@]}" --annotation bypass4netns.publish=8092:80
}

test_failed_start_lets_go_of_its_port() {
	assert_fails in-container --annotation bypass4netns.publish=8093:80 -- no-such-command
	serve web 8093
	assert_visit 8093 "$handed_over"
}

test_setup_repeats_keeps_other_hooks_and_undoes_itself() {
	local before

	as-user b4ns setup podman --undo
	as-user mkdir "$LAB/own hooks"
	jq -n '{version: "1.0.0", hook: {path: "/usr/bin/tee", args: ["tee", "\(env.LAB)/seen"]},
		when: {always: true}, stages: ["precreate"]}' >"$LAB/own hooks/tee.json"
	printf "hooks_dir = [ # mine\r\n '%s',\r\n]\r\n" "$LAB/own hooks" >>"$config/containers.conf"
	before=$(find "$config" -type d -print -o -exec md5sum {} +)

	as-user b4ns setup podman
	as-user b4ns setup podman
	assert_equal "$(dial "${on[@]}")" "$switched"
	[ -s seen ]
	as-user b4ns setup podman --undo
	assert_equal "$(find "$config" -type d -print -o -exec md5sum {} +)" "$before"
	assert_equal "$(dial "${on[@]}")" "$slow"
	as-user b4ns setup podman
}

test_other_containers_start_after_b4ns_is_removed() {
	as-user cp "$B4NS_PREFIX/bin/b4ns" gone
	as-user ./gone setup podman
	rm gone
	assert_equal "$(dial)" "$slow"
	assert_contains "$(as-user b4ns check)" "$LAB/gone is gone"
	as-user b4ns setup podman
}

test_container_may_start_long_after_it_was_initialized() {
	trap remove_all EXIT
	"${podman[@]}" create --name web --annotation bypass4netns.publish=8094:80 \
		--security-opt no-new-privileges --volume /usr:/usr:ro --volume "$LAB:$LAB" --env PATH \
		--rootfs "$(make-rootfs)" probe serve 80
	"${podman[@]}" init web
	"${podman[@]}" start web
	assert_visit 8094 "$handed_over"
}

test_setup_refuses_what_would_not_work() {
	assert_refuses 1 rootless b4ns setup podman
	assert_refuses 2 docker as-user b4ns setup docker
	assert_refuses 1 CONTAINERS_CONF as-user CONTAINERS_CONF=/dev/null b4ns setup podman
	as-user b4ns setup podman
}

global=()
# Podman covers /run, and with it the user's home, while it sets up a bridge.
as-user mkdir -p "$config/containers.conf.d"
printf '[network]\nnetwork_config_dir = "/run/user/%d/networks"\n' "$(id -u tester)" \
	>"$config/containers.conf.d/network.conf"
as-user b4ns setup podman >/dev/null
start_remote
run_tests "$@"
