#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Containers on three nodes, with etcd in good health.
. cluster.sh

test_containers_reach_each_other_by_their_own_addresses() {
	local from to

	begin
	start_etcd
	start_cluster 3
	for from in 1 2 3; do
		for to in 1 2 3; do
			[ "$from" != "$to" ] || continue
			wait_for reaches "$from" "10.0.$to.100" 80 "$to"
			assert_equal "$(ask "$from" "10.0.$to.100" 80)" \
				"$to sees 203.0.113.$from, peer 10.0.$to.100 80, sealed socket"
		done
	done
	assert_contains "$(ask 1 ::ffff:10.0.2.100 80)" "2 sees 203.0.113.1, peer ::ffff:10.0.2.100 80"
	assert_equal "$(ask 1 10.0.1.100 80)" "1 sees 10.0.1.100, peer 10.0.1.100 80, own socket"

	# The documented layout, under a lease.
	assert_equal "$(ctl get --prefix --print-value-only "$keys/ports/10.0.2.100:80/")" 203.0.113.2:8080
	assert_equal "$(ctl get --prefix --print-value-only "$keys/nodes/" | sort | xargs)" \
		"203.0.113.1 203.0.113.2 203.0.113.3"
	assert_equal "$(ctl get --prefix -w json "$keys/" | jq 'all(.kvs[]; .lease)')" true

	# A port that is not published stays private, until it is.
	serve 2 81
	is_forgotten 1 10.0.2.100 81
	as-user b4ns publish add "$(<2.id)" 8081:81
	wait_for reaches 1 10.0.2.100 81 2
	as-user b4ns publish remove 8081:81
	wait_for is_forgotten 1 10.0.2.100 81

	# Entries go with their container, and the node's with its supervisor.
	kill -KILL "$(<3.pid)"
	wait_for is_forgotten 1 10.0.3.100 80
	kill "${supervisors[3]}"
	wait "${supervisors[3]}"
	assert_equal "$(ctl get --prefix --print-value-only "$keys/nodes/" | sort | xargs)" \
		"203.0.113.1 203.0.113.2"
}

test_a_service_spreads_connections_and_skips_a_backend_that_refuses() {
	begin
	start_etcd
	start_cluster 3
	service add 10.96.0.1:443=10.0.1.100:80,10.0.2.100:80,10.0.3.100:80
	wait_for is_served_by 1 10.96.0.1 443 "1 1 2 2 3 3"
	assert_contains "$(ask 1 10.96.0.1 443)" "peer 10.96.0.1 443"

	# Still registered, but with nothing behind its port.
	inside 3 "kill \$(pidof talk)"
	wait_for misses 1 10.0.3.100 80
	assert_equal "$(servers 1 10.96.0.1 443 | tr ' ' '\n' | uniq | xargs)" "1 2"

	service remove 10.96.0.1:443=10.0.1.100:80,10.0.3.100:80
	wait_for is_served_by 1 10.96.0.1 443 "2 2 2 2 2 2"
	service remove 10.96.0.1:443
	wait_for is_forgotten 1 10.96.0.1 443
}

test_an_exported_port_serves_registered_nodes_only() {
	local target

	begin
	start_etcd
	start_node 1
	start_node 2 --export
	serve 2 5432
	wait_for reaches 1 10.0.2.100 5432 2
	assert_equal "$(ask 1 10.0.2.100 5432)" "2 sees 203.0.113.1, peer 10.0.2.100 5432, sealed socket"

	target=$(ctl get --prefix --print-value-only "$keys/ports/10.0.2.100:5432/")
	assert_fails on_node 4 talk ask "${target%:*}" "${target#*:}"
	ctl put "$keys/nodes/guest" 203.0.113.4
	wait_for on_node 4 talk ask "${target%:*}" "${target#*:}"
	ctl del "$keys/nodes/guest"
	wait_for bash -c "! nsenter --net=/run/netns/node4 talk ask ${target%:*} ${target#*:}"
}

test_bad_entries_are_ignored_with_a_warning() {
	local values=(127.0.0.1:7000 '[::1]:7000' '[::ffff:127.0.0.1]:7000' 0.0.0.0:7000 '[fe80::1]:7000'
		169.254.7.7:7000 "unix:$LAB/canary" 203.0.113.4 203.0.113.4:0 '' '{"a":1}' $'x\nforged: line')
	local i

	begin
	start_etcd
	on_node 1 ip address replace 169.254.7.7/32 dev eth0
	host_server 1 canary 7000
	host_server 4 good 7000
	ctl put "$keys/junk" 1
	start_node 1 --redirect 10.9.2.1:80=203.0.113.4:7000
	for i in "${!values[@]}"; do
		ctl put "$keys/ports/10.9.0.$i:80/x" "${values[i]}"
	done
	ctl put "$keys/ports/127.0.0.1:7000/x" 203.0.113.4:7000
	ctl put "$keys/ports/10.9.2.1:80/x" 203.0.113.1:7000
	ctl put /bypass4netns/v2/ports/10.9.3.1:80/x 203.0.113.4:7000
	ctl put "$keys/ports/10.9.1.1:80/x" $' 203.0.113.4:7000\r\n'
	wait_for reaches 1 10.9.1.1 80 good

	for i in "${!values[@]}"; do
		is_forgotten 1 "10.9.0.$i" 80
		grep -q "ignoring the etcd entry 'ports/10.9.0.$i:80/x'" 1.log
	done
	grep -q "ignoring the etcd entry 'junk'" 1.log
	assert_fails grep ^forged 1.log
	misses 1 127.0.0.1 7000
	is_forgotten 1 10.9.3.1 80
	reaches 1 10.9.2.1 80 good

	ctl put "$keys/ports/10.9.1.1:80/x" 127.0.0.1:7000
	wait_for is_forgotten 1 10.9.1.1 80
}

test_nodes_may_have_ipv6_addresses() {
	local n

	begin
	start_etcd
	for n in 1 2; do
		start_supervisor "$n" --etcd "$etcd_url" --node-address "2001:db8:2::$n" -p 8080:80
		start_container "$n" "$n"
	done
	serve 2 80
	wait_for reaches 1 10.0.2.100 80 2
	assert_contains "$(ask 1 10.0.2.100 80)" "peer 10.0.2.100 80"
}

test_siblings_on_a_bridge_stay_native_whatever_etcd_says() {
	begin
	start_etcd
	start_node 2 -p 8080:80
	start_supervisor 1 --etcd "$etcd_url" --node-address 203.0.113.1
	start_container a 1 --network podman --ip 10.88.0.2 --annotation bypass4netns.publish=8080:80
	serve a 80
	serve 2 80
	start_container b 1 --network podman --ip 10.88.0.3
	wait_for reaches 2 10.88.0.2 80 a
	wait_for reaches b 10.0.2.100 80 2

	# Another node's container on the same subnet, and one that has our container's address.
	ctl put "$keys/ports/10.88.0.2:80/x" 203.0.113.2:8080
	ctl put "$keys/ports/10.88.7.2:80/x" 203.0.113.2:8080
	wait_for reaches b 10.88.7.2 80 2
	assert_equal "$(ask b 10.88.0.2 80)" "a sees 10.88.0.3, peer 10.88.0.2 80, own socket"
	grep -q "give each node its own subnet" 1.log
}

run_tests "$@"
