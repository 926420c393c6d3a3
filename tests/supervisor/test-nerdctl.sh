#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# bypass4netnsd, with the requests and the filter of nerdctl 2.3 and a real container.
. supervised.sh

sock=$run_dir/bypass4netnsd.sock
id=$(printf 'ab%.0s' {1..32})
door=$run_dir/${id:0:15}.sock

start_daemon() {
	start_keeper bypass4netnsd "$@"
	jq -n --arg door "$door" '{
		defaultAction: "SCMP_ACT_ALLOW", listenerPath: $door,
		syscalls: [{action: "SCMP_ACT_NOTIFY", names: ["bind", "close", "connect", "setsockopt",
			"fcntl", "_exit", "exit_group", "getpeername"]}]}' >profile.json
}

# call METHOD PATH [CURL_OPTION]...: prints the status, and leaves the body in "reply"
call() {
	as-user curl -sS --unix-socket "$sock" -o reply -w '%{http_code}' \
		-X "$1" "${@:3}" "http://bypass4netnsd$2"
}

# announce [JQ_FILTER]: nerdctl's request, changed so
announce() {
	jq -n --arg id "$id" --arg door "$door" --arg lab "$LAB" '{
		id: $id, socketPath: $door, pidFilePath: ($door + ".pid"), logFilePath: ($lab + "/own.log"),
		portMapping: [{protos: ["tcp"], parentIP: "0.0.0.0", parentPort: 18080, childIP: "",
			childPort: 80}],
		ignoreSubnets: ["127.0.0.0/8", "10.0.2.0/24", "auto"], ignoreBind: false} | '"${1:-.}" |
		call POST /v1/bypass -H 'Content-Type: application/json' --data-binary @-
}

listed() {
	assert_equal "$(call GET /v1/bypass)" 200
	jq -c "${1:-length}" reply
}

test_container_is_accelerated_through_restart_and_crash() {
	local before

	start_daemon --debug
	start_remote_echo
	assert_equal "$(listed)" 0
	before=$(holdings)
	for _ in 1 2; do
		assert_equal "$(announce)" 201
		assert_equal "$(jq -r '"\(.id) \(.pid) \(.spec.socketPath)"' reply)" "$id $keeper $door"
		assert_equal "$(cat "$door.pid")" "$keeper"
		start_container --runtime runc
		wait_for answers 18080
		inside traffic dial "$remote" 7 2
		inside traffic epoll "$remote" 7 3
		assert_equal "$(counted out-switched) $(counted in-relayed)" "5 1"
		assert_contains "$(cat own.log)" "$remote"

		kill -KILL "$(worker)"
		wait_for answers 18080
		assert_equal "$(listed '[.[].id]')" "[\"$id\"]"
		inside traffic dial "$remote" 7 1
		as-user podman rm --force --time 0 "$container"
		assert_equal "$(call DELETE "/v1/bypass/$id") $(listed)" "200 0"
		test ! -e "$door" -a ! -e "$door.pid"
	done
	wait_for holds "$before"
	stop_supervisor
}

test_host_loopback_and_ignored_subnets_stay_apart() {
	start_daemon
	start_remote_echo
	traffic serve 127.0.0.1 7 >/dev/null &
	wait_for listening 7
	assert_equal "$(announce ".ignoreSubnets = [\"$remote/32\"]")" 201
	start_container --runtime runc
	assert_fails inside traffic dial 127.0.0.1 7 1
	inside traffic dial "$remote" 7 1
	assert_equal "$(counted out-switched)" 0
}

test_direct_mode_switches_the_listener() {
	start_daemon --direct
	assert_equal "$(announce)" 201
	start_container --runtime runc
	wait_for answers 18080
	assert_equal "$(counted bind-switched) $(counted in-relayed)" "1 0"
}

test_exactly_the_named_address_and_protocols_are_published() {
	start_daemon --multinode=false --tracer=true --handle-c2c-connections=true --com-socket x
	assert_equal "$(announce '.portMapping[0] += {parentIP: "127.0.0.1", protos: ["udp", "TCP"]} |
		.portMapping += [{parentIP: "::1", parentPort: 18081, childPort: 81}]')" 201
	assert_equal "$(as-user b4ns publish list | awk '{ print $2 }' | sort | xargs)" \
		"127.0.0.1:18080:80/tcp 127.0.0.1:18080:80/udp [::1]:18081:81/tcp"
	assert_equal "$(call DELETE "/v1/bypass/$id")" 200
	assert_equal "$(announce '.ignoreBind = true')" 201
	assert_equal "$(as-user b4ns publish list)" ""
	stop_supervisor
	test ! -e "$door"
}

# refused STATUS TEXT ACTUAL_STATUS
refused() {
	assert_equal "$3" "$1"
	assert_contains "$(jq -r .message reply)" "$2"
}

test_bad_request_gets_a_4xx_and_leaves_nothing() {
	local before

	start_daemon
	assert_equal "$(listed)" 0
	before=$(holdings)
	refused 400 JSON "$(call POST /v1/bypass -d nonsense)"
	refused 400 empty "$(call POST /v1/bypass)"
	refused 413 "4 MiB" "$(head -c 5M /dev/zero | call POST /v1/bypass --data-binary @-)"
	refused 400 '"id"' "$(announce 'del(.id)')"
	refused 400 socketPath "$(announce '.socketPath = "relative"')"
	refused 400 /no/such "$(announce '.socketPath = "/no/such/socket"')"
	refused 400 /no/such "$(announce '.pidFilePath = "/no/such/file"')"
	refused 400 portMapping "$(announce '.portMapping = "80"')"
	refused 400 parentPort "$(announce '.portMapping[0].parentPort = 70000')"
	refused 400 parentIP "$(announce '.portMapping[0].parentIP = "0.0.0.0:1:1,0.0.0.0"')"
	refused 400 sctp "$(announce '.portMapping[0].protos = ["sctp"]')"
	refused 400 10.0.0.0/40 "$(announce '.ignoreSubnets = ["10.0.0.0/40"]')"
	refused 404 nosuch "$(call DELETE /v1/bypass/nosuch)"
	refused 404 /v2 "$(call GET /v2)"
	refused 405 PUT "$(call PUT /v1/bypass)"
	wait_for holds "$before"

	assert_equal "$(announce)" 201
	refused 409 exists "$(announce)"
	refused 409 18080 "$(announce '.id = "other" | .socketPath += "2"')"
	assert_equal "$(listed)" 1
	assert_fails curl -s --unix-socket "$sock" http://bypass4netnsd/v1/bypass
	stop_supervisor
}

run_tests "$@"
