#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# One node and no etcd: --redirect, grafts, --outbound-address and --nested.
. cluster.sh

test_redirect_spreads_connections_and_skips_a_target_that_refuses() {
	begin
	host_server 2 a 7000
	host_server 3 b 7000
	start_supervisor 1 --redirect 10.96.0.1:80=203.0.113.2:7000,203.0.113.3:7000 \
		--redirect 10.96.0.2:80=203.0.113.4:7000,203.0.113.2:7000 \
		--redirect 10.96.0.3:80=203.0.113.4:7000 \
		--redirect '10.96.0.4:80=[2001:db8:2::2]:7000' \
		--redirect '[2001:db8:9::1]:80=[2001:db8:2::2]:7000' \
		--redirect '[2001:db8:9::2]:80=203.0.113.2:7000'
	start_container 1 1
	assert_equal "$(servers 1 10.96.0.1 80)" "a a a b b b"
	assert_equal "$(servers 1 10.96.0.2 80)" "a a a a a a"
	assert_equal "$(ask 1 10.96.0.2 80)" "a sees 203.0.113.1, peer 10.96.0.2 80, sealed socket"
	assert_contains "$(ask 1 10.96.0.3 80)" refused
	is_forgotten 1 10.96.0.1 81

	assert_contains "$(ask 1 10.96.0.4 80)" "a sees 2001:db8:2::1, peer 10.96.0.4 80"
	assert_equal "$(ask 1 2001:db8:9::1 80)" "a sees 2001:db8:2::1, peer 2001:db8:9::1 80, sealed socket"
	assert_contains "$(ask 1 2001:db8:9::2 80)" "a sees 203.0.113.1, peer 2001:db8:9::2 80"
}

test_a_graft_opens_one_service_of_the_host_and_no_other() {
	begin
	nsenter --net=/run/netns/node1 socat TCP-LISTEN:7000,bind=127.0.0.1,fork,reuseaddr \
		'SYSTEM:echo loopback sees you' &
	nsenter --net=/run/netns/node1 socat TCP-LISTEN:7001,bind=127.0.0.1,fork,reuseaddr \
		'SYSTEM:echo canary sees you' &
	as-user socat -t 30 "UNIX-LISTEN:$PWD/host.unix,fork" EXEC:cksum &
	start_supervisor 1 --redirect 10.96.0.1:80=127.0.0.1:7000 \
		--redirect "10.96.0.2:80=unix:$PWD/host.unix" --redirect "10.96.0.3:80=unix:$PWD/absent"
	start_container 1 1
	wait_for listening 7000 on_node 1
	wait_for listening 7001 on_node 1

	# A relayed socket is the container's own, so it cannot be aimed at the host again.
	assert_equal "$(ask 1 10.96.0.1 80)" "loopback sees you, peer 10.96.0.1 80, own socket"
	misses 1 10.96.0.1 7001
	misses 1 127.0.0.1 7000
	misses 1 10.0.1.2 7001
	assert_contains "$(ask 1 10.96.0.3 80)" refused

	# The answer comes only after a half-close.
	head -c 8M /dev/urandom >payload
	assert_equal "$(inside 1 "socat -t 30 - TCP:10.96.0.2:80 <$PWD/payload")" "$(cksum <payload)"
}

test_a_container_without_a_way_out_gets_no_redirects() {
	begin
	host_server 2 a 7000
	host_server 1 host 7000
	start_supervisor 1 --redirect 10.96.0.1:80=203.0.113.2:7000 --redirect 10.96.0.2:80=127.0.0.1:7000
	start_container offline 1 --network none
	start_container walled 1 --cap-add NET_ADMIN
	misses offline 10.96.0.1 80
	misses offline 10.96.0.2 80
	reaches walled 10.96.0.1 80 a
	inside walled "nft 'table ip t { chain c { type filter hook output priority 0; tcp dport 80 reject; }; }'"
	misses walled 10.96.0.1 80
	misses walled 10.96.0.2 80
}

test_outbound_address_is_the_source_of_connections() {
	begin
	on_node 1 ip address replace 203.0.113.101/24 dev eth0
	on_node 1 ip address replace 203.0.113.102/24 dev eth0
	host_server 2 a 7000
	start_supervisor 1 --outbound-address 203.0.113.101 --redirect 10.96.0.1:80=203.0.113.2:7000
	start_container 1 1
	start_container own 1 --annotation bypass4netns.outbound-address=203.0.113.102
	assert_equal "$(ask 1 203.0.113.2 7000)" "a sees 203.0.113.101, peer 203.0.113.2 7000, sealed socket"
	assert_contains "$(ask 1 10.96.0.1 80)" "a sees 203.0.113.101,"
	assert_contains "$(ask own 203.0.113.2 7000)" "a sees 203.0.113.102,"
	assert_contains "$(on_node 1 as-user timeout 20 b4ns-supervisor --listener-socket "$PWD/unused" \
		--outbound-address 203.0.113.9 2>&1)" 203.0.113.9
}

# start_pods CONTAINER: as a Kubernetes node does, with a bridge and NAT
start_pods() {
	cat >pods.sh <<-'END'
		echo 1 >/proc/sys/net/ipv4/ip_forward
		mkdir -p /run/netns
		ip link add cni0 up type bridge
		ip address add 10.244.0.1/24 dev cni0
		for n in 2 3; do
			ip netns add pod$n
			ip link add veth$n up master cni0 type veth peer eth0 netns pod$n
			ip -n pod$n address add 10.244.0.$n/24 dev eth0
			ip -n pod$n link set eth0 up
			ip -n pod$n route add default via 10.244.0.1
		done
		nft 'table ip nat { chain post { type nat hook postrouting priority srcnat;
			ip saddr 10.244.0.0/24 oifname tap0 masquerade; }; }'
	END
	inside "$1" sh -e "$PWD/pods.sh"
}

in_pod() {
	inside "$1" nsenter "--net=/run/netns/pod$2" "${@:3}"
}

test_nested_judges_a_pod_by_its_own_routes_and_those_above() {
	local node=(--cap-add all --security-opt unmask=all) far=(talk ask 203.0.113.2 7000)

	begin
	host_server 2 a 7000
	start_supervisor 1 --redirect 10.96.0.1:80=203.0.113.2:7000
	start_container plain 1 "${node[@]}"
	start_container node 1 "${node[@]}" --annotation bypass4netns.nested=true
	start_pods plain
	start_pods node
	assert_contains "$(in_pod plain 2 "${far[@]}")" "own socket"
	assert_contains "$(in_pod node 2 "${far[@]}")" "sealed socket"
	assert_contains "$(in_pod node 2 talk ask 10.96.0.1 80)" "a sees 203.0.113.1, peer 10.96.0.1 80"

	in_pod node 3 "setsid -f talk serve pod 80 >/dev/null 2>&1 </dev/null"
	wait_for listening 80 in_pod node 3
	assert_equal "$(in_pod node 2 talk ask 10.244.0.3 80)" "pod sees 10.244.0.2, peer 10.244.0.3 80, own socket"

	in_pod node 2 ip route add prohibit 203.0.113.2
	assert_fails in_pod node 2 "${far[@]}"
	assert_contains "$(in_pod node 3 "${far[@]}")" "sealed socket"
	inside node ip route add prohibit 203.0.113.2
	assert_fails in_pod node 3 "${far[@]}"
	inside node ip route delete prohibit 203.0.113.2
	assert_contains "$(in_pod node 3 "${far[@]}")" "sealed socket"
	inside node "nft 'table ip wall { chain c { type filter hook forward priority 0; reject; }; }'"
	assert_fails in_pod node 3 "${far[@]}"
}

run_tests "$@"
