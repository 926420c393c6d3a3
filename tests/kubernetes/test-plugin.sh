#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# The CNI plugin, on one node.
. pods.sh

# fails_with CODE PART COMMAND...
fails_with() {
	local output

	if output=$("${@:3}"); then
		fail "expected error $1, got: $output"
	fi
	assert_equal "$(jq '.cniVersion | type' <<<"$output")" '"string"'
	assert_equal "$(jq .code <<<"$output")" "$1"
	assert_contains "$(jq -r .msg <<<"$output")" "$2"
}

# alone COMMAND JQ_FILTER [NAME=VALUE]...: runs the plugin on an edited configuration, with no node
alone() {
	jq -rn '{cniVersion: "1.1.0", name: "pods", prevResult: {}} | '"$2" |
		as-user "CNI_COMMAND=$1" CNI_CONTAINERID=a CNI_IFNAME=eth0 CNI_NETNS=/proc/self/ns/net "${@:3}" "$plugin"
}

test_version_lists_what_is_supported() {
	assert_equal "$(alone VERSION '{cniVersion: "0.4.0"}' | jq -cS .)" \
		'{"cniVersion":"0.4.0","supportedVersions":["0.3.0","0.3.1","0.4.0","1.0.0","1.1.0"]}'
	assert_equal "$(alone VERSION empty | jq -r .cniVersion)" 1.1.0
	assert_equal "$(alone STATUS .)" ""
}

test_errors_are_json_with_the_codes_of_the_specification() {
	local port='.runtimeConfig.portMappings[0] = {hostPort: 8080, containerPort: 80}'

	fails_with 1 0.2.0 alone ADD '.cniVersion = "0.2.0"'
	fails_with 1 "CHECK needs" alone CHECK '.cniVersion = "0.3.1"'
	fails_with 1 "GC needs" alone GC '.cniVersion = "1.0.0"'
	fails_with 2 "protocol is 'sctp'" alone ADD "$port + {protocol: \"sctp\"}"
	fails_with 4 CNI_COMMAND alone REMOVE .
	fails_with 4 CNI_COMMAND as-user "$plugin"
	fails_with 4 CNI_CONTAINERID alone DEL . CNI_CONTAINERID=../a
	fails_with 4 CNI_IFNAME alone ADD . CNI_IFNAME=
	fails_with 4 CNI_NETNS alone CHECK . CNI_NETNS=
	fails_with 4 "cannot open" alone ADD . CNI_NETNS=/missing
	fails_with 4 "no network namespace" alone ADD . CNI_NETNS=/proc/self/ns/uts
	fails_with 6 "ends too early" alone ADD '"{"'
	fails_with 6 empty alone DEL empty
	fails_with 7 prevResult alone ADD 'del(.prevResult)'
	fails_with 7 name alone ADD 'del(.name)'
	fails_with 7 "hostPort is 65536" alone ADD "$port + {hostPort: 65536}"
	fails_with 7 'hostPort is "80"' alone ADD "$port + {hostPort: \"80\"}"
	fails_with 7 containerPort alone ADD "$port + {containerPort: 0}"
	fails_with 7 hostIP alone ADD "$port + {hostIP: \"1.2.3.4,9:9\"}"
	fails_with 7 4096 alone ADD "$port | .runtimeConfig.portMappings |= [limit(4097; repeat(.[0]))]"
	fails_with 7 containerID alone GC '.["cni.dev/valid-attachments"] = [{}]'
}

test_cleaning_up_needs_neither_a_supervisor_nor_the_namespace() {
	assert_equal "$(alone DEL 'del(.prevResult) | .runtimeConfig.portMappings = 1' CNI_NETNS=)" ""
	assert_equal "$(alone GC .)" ""
}

# ours COMMAND POD [MAPPING...]
ours() {
	our_config "${@:2}" | cni "$plugin" "$1" "$2"
}

port_is_free() {
	local held

	held=$(on_host 1 ss -Hltun "sport = :$1") && [ -z "$held" ]
}

test_host_ports_show_the_clients_address_until_del() {
	local ports=(8080:80/tcp 8081:81/tcp 5353:53/udp)

	as_service=1 start_nodes rootlesskit 1
	wire_pod a 1
	assert_equal "$(ours ADD a "${ports[@]}" | jq -S .)" "$(jq -S '.cniVersion = "1.1.0"' a.result)"
	ours CHECK a "${ports[@]}"
	fails_with 101 "hostPort 8082" ours CHECK a 8082:82/tcp
	fails_with 101 "hostPort 8080" ours CHECK a 8080:81/tcp
	run_pod a
	serve a 80
	assert_equal "$(talk ask 203.0.113.1 8080)" "a sees $switch, peer 203.0.113.1 8080, own socket"
	assert_equal "$(count 1 in-switched)" 1
	spawn a a socat UDP-RECVFROM:53,fork "'SYSTEM:read -r _; echo \$SOCAT_PEERADDR'"
	wait_for bash -c "echo | socat - UDP:203.0.113.1:5353 | grep -qx $switch"
	wait_for keys_are pods/10.244.1.2/ 1
	keys_are ports/ 0

	restart 1 worker_pid KILL
	restart 1 pid TERM
	ours CHECK a "${ports[@]}"
	assert_contains "$(talk ask 203.0.113.1 8080)" "a sees $switch,"

	ours DEL a
	port_is_free 8080
	port_is_free 5353
	ours DEL a
	fails_with 101 "hostPort 8080" ours CHECK a "${ports[@]}"
}

test_ports_are_read_as_containerd_writes_them() {
	start_nodes rootlesskit 1
	wire_pod a 1
	our_config a | jq '.runtimeConfig.portMappings = [{HostPort: 0, ContainerPort: 81},
		{HostPort: 8080, ContainerPort: 80, Protocol: "TCP", HostIP: "203.0.113.1"},
		{HostPort: 8081, ContainerPort: 80, Protocol: "", HostIP: ""}]' >a.json
	cni "$plugin" ADD a <a.json >/dev/null
	cni "$plugin" CHECK a <a.json
	assert_equal "$(status 1 '.containers[].ports[] | "\(.host_address) \(.host_port)"' | sort | xargs)" \
		"0.0.0.0 8081 203.0.113.1 8080 :: 8081"
}

test_a_pod_that_is_not_accelerated_has_its_host_ports_relayed() {
	local annotate='.runtimeConfig["io.kubernetes.cri.pod-annotations"]'

	start_nodes rootlesskit 1
	wire_pod a 1
	our_config a 8080:80/tcp | jq "$annotate = {\"bypass4netns.typo\": \"true\"}" >a.json
	fails_with 100 bypass4netns.typo cni "$plugin" ADD a <a.json
	our_config a 8080:80/tcp | jq "$annotate = {bypass4netns: \"false\"}" | cni "$plugin" ADD a >/dev/null
	kind=container run_pod a
	serve a 80
	assert_contains "$(talk ask 203.0.113.1 8080)" "a sees $switch,"
	keys_are pods/ 0
}

test_a_port_that_is_taken_fails_the_pod_and_leaves_nothing() {
	start_nodes rootlesskit 1
	start_pod a 1 8080:80/tcp
	wire_pod b 1
	fails_with 100 8080 ours ADD b 8081:80/tcp 8080:80/tcp
	port_is_free 8081
	ours DEL b
	ours CHECK a 8080:80/tcp
}

test_ports_go_with_the_pod_if_del_never_comes() {
	start_nodes rootlesskit 1
	start_pod a 1 8080:80/tcp
	assert_fails port_is_free 8080
	runtime a delete --force a
	on_node 1 ip netns delete a
	wait_for port_is_free 8080
	wait_for keys_are pods/ 0
}

test_gc_releases_this_networks_stale_pods_only() {
	start_nodes rootlesskit 1
	start_pod a 1 8080:80/tcp
	start_pod b 1 8081:80/tcp
	wire_pod c 1
	our_config c 8082:80/tcp | jq '.name = "other"' >c.json
	cni "$plugin" ADD c <c.json >/dev/null
	run_pod c
	our_config a | jq '.["cni.dev/valid-attachments"] = [{containerID: "a", ifname: "eth0"}]' |
		cni "$plugin" GC a
	port_is_free 8081
	ours CHECK a 8080:80/tcp
	cni "$plugin" CHECK c <c.json
}

test_without_a_supervisor_only_a_pod_with_host_ports_must_wait() {
	kind=rootlesskit
	begin
	start_host 1
	start_node 1 rootlesskit
	wire_pod a 1
	assert_equal "$(ours ADD a | jq -S .ips)" "$(jq -S .ips a.result)"
	ours CHECK a
	fails_with 11 supervisor ours ADD a 8080:80/tcp
	ours DEL a
}

run_tests "$@"
