#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# A real cluster of two nodes. It is slow to start, so each test checks all that it can.
. kubernetes.sh

# start_pods [JQ_FILTER]: pods a and b are on nodes 1 and 2, and serve port 80.
start_pods() {
	create_pod a 1
	create_pod b 2 "$@"
	wait_for pods_are 2 Running
	a=$(address_of a) b=$(address_of b)
	serve a 80
	serve b 80
}

pods_are_switched() {
	wait_for answers a "$b" 80 "b sees $a, peer $b 80, sealed socket"
	wait_for answers b "$a" 80 "a sees $b, peer $a 80, sealed socket"
}

services_work() {
	local pod

	spawn b dns dnsmasq --no-daemon --no-resolv --address=/web.default.svc.cluster.local/10.96.0.20
	create_service web 10.96.0.20 TCP 80 30080 b
	create_service back 10.96.0.21 TCP 80 30081 a
	create_service dns 10.96.0.10 UDP 53 30053 b
	wait_for answers a 10.96.0.20 80 "b sees $a, peer 10.96.0.20 80, *"
	wait_for answers b 10.96.0.21 80 "a sees $b, peer 10.96.0.21 80, *"
	wait_for answers a 10.0.2.100 30080 "b sees *"
	wait_for answers b 10.0.2.100 30081 "a sees *"
	wait_for answers node1 10.0.2.100 30080 "b sees *"
	for pod in a b; do
		wait_for inside "$pod" "busybox nslookup -type=a web.default.svc.cluster.local | grep -q 10.96.0.20"
	done
}

outbound_is_switched() {
	talk serve outside 7000 &
	wait_for answers a "$switch" 7000 "outside sees 203.0.113.1, peer $switch 7000, sealed socket"
	wait_for answers b "$switch" 7000 "outside sees 203.0.113.2, peer $switch 7000, sealed socket"
}

rules_hold() {
	local n

	for n in 1 2; do
		on_node "$n" iptables -I FORWARD -p tcp -s "$a" -d "$b" -j REJECT --reject-with tcp-reset
		answers a "$b" 80 "*Connection refused, own socket"
		on_node "$n" iptables -D FORWARD 1
		pods_are_switched
	done
}

supervisor_restarts() {
	restart 1 worker_pid KILL
	restart 2 pid TERM
	pods_are_switched
	wait_for answers b "$switch" 7000 "*, sealed socket"
}

node_dies() {
	stop_host 2
	wait_for keys_are "pods/$b/" 0
	answers a "$switch" 7000 "*, sealed socket"
	on_node 1 ip route add unreachable "$b"
	answers a "$b" 80 "*, own socket"
}

test_pods_are_switched_and_services_and_rules_hold_in_rootlesskit() {
	as_service=1 start_cluster rootlesskit
	make_shell second
	start_pods '.spec.containers[0].ports = [{containerPort: 80, hostPort: 8080}] |
		.spec.containers += [.spec.containers[0] | .name = "second" | .command[1] = "second" | del(.ports)]'
	pods_are_switched
	services_work
	outbound_is_switched
	rules_hold

	# A hostPort, and a second container of the pod.
	assert_contains "$(talk ask 203.0.113.2 8080)" "b sees $switch,"
	serve second 81
	wait_for answers a "$b" 81 "second sees $a, peer $b 81, sealed socket"

	# A pod's annotations choose.
	create_pod plain 1 '.metadata.annotations.bypass4netns = "false"'
	create_pod picky 1 ".metadata.annotations[\"bypass4netns.ignore\"] = \"$switch\""
	wait_for pods_are 4 Running
	answers plain "$b" 80 "b sees $(address_of plain), *, own socket"
	answers plain "$switch" 7000 "*, own socket"
	wait_for answers picky "$b" 80 "*, sealed socket"
	answers picky "$switch" 7000 "*, own socket"
	serve plain 80
	answers b "$(address_of plain)" 80 "plain sees $b, *, own socket"

	supervisor_restarts
	assert_contains "$(talk ask 203.0.113.2 8080)" "b sees $switch,"
	node_dies
}

test_pods_are_switched_and_services_and_rules_hold_in_containers() {
	as_service=1 start_cluster container
	start_pods
	pods_are_switched
	services_work
	outbound_is_switched
	rules_hold
	supervisor_restarts
	node_dies
}

# come_and_go KIND: each pod has a hostPort, and is reached from the other node
come_and_go() {
	local count=${PODS:-100} before i

	start_cluster "$1"
	before=$(holdings)
	for i in $(seq "$count"); do
		create_pod "p$i" $((i % 2 + 1)) ".spec.containers[0].ports = [{containerPort: 80, hostPort: $((9000 + i))}]"
	done
	PATIENCE=600 wait_for pods_are "$count" Running
	for i in $(seq "$count"); do
		serve "p$i" 80
	done
	wait_for keys_are pods/ "$count"
	for i in $(seq "$count"); do
		wait_for answers "p$((i % count + 1))" "$(address_of "p$i")" 80 "p$i sees *, sealed socket"
		[ "$1" = container ] || talk ask "203.0.113.$((i % 2 + 1))" $((9000 + i)) >/dev/null
	done

	delete_pods
	PATIENCE=600 wait_for pods_are 0
	wait_for keys_are pods/ 0
	keys_are ports/ 0
	wait_for holdings_are "$before"
}

test_pods_that_come_and_go_leave_nothing_in_rootlesskit() {
	come_and_go rootlesskit
}

test_pods_that_come_and_go_leave_nothing_in_containers() {
	come_and_go container
}

run_tests "$@"
