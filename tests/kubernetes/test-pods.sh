#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Connections between pods on two nodes.
. pods.sh

a=10.244.1.2 b=10.244.2.2 c=10.244.1.3

# start_pair KIND: pod a on node 1, and on node 2 pod b, which serves port 80
start_pair() {
	start_nodes "$1" 1 2
	start_pod a 1
	start_pod b 2
	serve b 80
	is_switched
}

is_switched() {
	wait_for answers a $b "${1:-80}" "b sees $a, peer $b ${1:-80}, sealed socket"
}

takes_overlay() {
	answers a $b 80 "b sees $a, peer $b 80, own socket"
}

is_refused() {
	answers a $b "${1:-80}" "*Connection refused, own socket"
}

# was_slow REASON: on node 1
was_slow() {
	status 1 -e "any(.containers[].connections[]; .reason == \"$1\")" >/dev/null
}

# The server is told of both addresses, and the client's port is the one that the client sees.
redis_shows_pods() {
	local before info

	before=$(count 2 in-switched)
	info=$(inside a redis-cli -t 20 -h $b client info)
	assert_contains "$info" " addr=$a:"
	assert_contains "$info" " laddr=$b:6379 "
	[ "$(count 2 in-switched)" -gt "$before" ]
}

sees_pod_addresses() {
	start_pair "$1"
	wait_for answers a ::ffff:$b 80 "b sees $a, peer ::ffff:$b 80, sealed socket"
	spawn b redis redis-server --protected-mode no
	wait_for listening 6379 inside b
	wait_for redis_shows_pods

	# What the overlay would refuse, it still does.
	is_refused 81
	spawn b b socat TCP-LISTEN:82,bind=127.0.0.1,fork SYSTEM:hostname
	wait_for listening 82 inside b
	is_refused 82
	was_slow node-declined

	# A sibling has no need of us.
	start_pod c 1
	serve a 80
	answers c $a 80 "a sees $c, peer $a 80, own socket"

	assert_equal "$(ctl get --prefix --print-value-only "$keys/pods/$b/" | tr -d 0-9a-f)" "...:/"
}

test_pods_in_rootlesskit_see_each_others_addresses() {
	sees_pod_addresses rootlesskit
}

test_pods_in_containers_see_each_others_addresses() {
	sees_pod_addresses container
}

# rule N RULE: it is the only one of that node's policy
rule() {
	on_node "$1" "nft 'add table inet netpol; delete table inet netpol; table inet netpol {
		set banned { type ipv4_addr; elements = { $a }; };
		chain forward { type filter hook forward priority 0; $2; }; }'"
}

is_dropped_on() {
	assert_fails inside a timeout 1 talk ask $b 80
	[[ $(on_node "$1" nft list table inet netpol) =~ packets\ [1-9] ]]
}

test_a_rule_on_either_node_holds() {
	local n

	start_pair rootlesskit
	start_pod c 1
	serve b 81
	for n in 1 2; do
		rule "$n" "ip saddr @banned ip daddr $b tcp dport 80 reject with tcp reset"
		is_refused
		wait_for answers c $b 80 "b sees $c, *, sealed socket"

		# The reply alone.
		rule "$n" "ip saddr $b ip daddr $a counter drop"
		wait_for is_dropped_on "$n"

		# What only the kernel can judge is left to it.
		rule "$n" "ip daddr $b tcp dport 80 limit rate over 100000/second drop"
		takes_overlay

		rule "$n" counter
		is_switched
	done

	# A default-deny policy for b, with one port open.
	rule 2 "ct state established accept; ip saddr @banned tcp dport 81 accept; ip daddr $b reject with tcp reset"
	is_switched 81
	is_refused
	answers c $b 81 "*Connection refused, own socket"
	rule 2 counter

	on_node 2 nsenter --net=/run/netns/b iptables -A INPUT -p tcp --dport 80 -j REJECT --reject-with tcp-reset
	is_refused
}

test_a_rule_holds_for_nodes_in_containers() {
	local n

	start_pair container
	for n in 1 2; do
		on_node "$n" iptables -A FORWARD -p tcp -s $a -d $b -j REJECT --reject-with tcp-reset
		is_refused
		on_node "$n" iptables -F FORWARD
		is_switched
	done
}

test_nothing_but_the_overlay_is_skirted() {
	local n other=([1]=$b [2]=$a)

	start_pair rootlesskit
	for n in 1 2; do
		# It stands for a tunnel that encrypts.
		on_node "$n" "ip link add tunnel up type bridge && ip route add ${other[n]} dev tunnel"
		assert_fails inside a timeout 1 talk ask $b 80
		on_node "$n" ip link delete tunnel
		is_switched

		on_node "$n" tc qdisc add dev overlay root tbf rate 10mbit burst 10000 limit 100000
		takes_overlay
		on_node "$n" tc qdisc delete dev overlay root
		is_switched
	done
	on_node 2 iptables -t nat -A POSTROUTING -d $b -j MASQUERADE
	answers a $b 80 "b sees 10.244.2.1, *, own socket"
}

# greet KEY [WRAPPER...]: prints node 2's answer to a hello from a for b's port 80
greet() {
	local mapped='\0\0\0\0\0\0\0\0\0\0\377\377'

	printf "pod1%s$mapped\12\364\1\2$mapped\12\364\2\2\0\120" "$1" |
		"${@:2}" socat -t 30 - "TCP:203.0.113.2:$pod_port,shut-none" 2>/dev/null || true
}

test_the_pod_port_serves_only_nodes_that_know_its_key() {
	local key

	start_pair rootlesskit
	key=$(ctl get --prefix --print-value-only "$keys/pods/$b/" | cut -d / -f 2)
	assert_equal "$(greet "$key" on_host 1)" "+b sees $a"
	assert_equal "$(greet "${key%?}x" on_host 1)" ""
	assert_equal "$(greet "$key")" ""
}

test_bad_settings_and_entries_are_named() {
	local secret=0123456789abcdef0123456789abcdef
	local supervisor=(b4ns-supervisor --etcd "$etcd_url" --node-address)
	local values=(203.0.113.2:1 "203.0.113.2/$secret" "127.0.0.1:1/$secret" "203.0.113.2:1/${secret}0"
		"[2001:db8::1]:1/$secret") i

	assert_contains "$(as-user b4ns-supervisor --pod-port 1 2>&1)" "needs --etcd"
	assert_contains "$(as-user "${supervisor[@]}" 192.0.2.1 --pod-port 65536 2>&1)" "not a port"
	assert_contains "$(as-user "${supervisor[@]}" 2001:db8::1 --pod-port 1 2>&1)" IPv4

	begin
	start_host 1
	on_host 1 talk serve squatter "$pod_port" 2>/dev/null &
	wait_for listening "$pod_port" on_host 1
	start_supervisor 1
	grep -q "cannot open port $pod_port .*in use" supervisor1.log
	for i in "${!values[@]}"; do
		ctl put "$keys/pods/10.244.9.$i/x" "${values[i]}"
		wait_for grep -q "ignoring the etcd entry 'pods/10.244.9.$i/x'" supervisor1.log
	done
	assert_fails grep "$secret" supervisor1.log
}

test_a_node_that_does_not_answer_is_reached_by_the_overlay() {
	local verdict

	start_pair rootlesskit
	for verdict in drop reject; do
		nsenter -t "${hosts[2]}" --net nft "table ip wall { chain input {
			type filter hook input priority 0; tcp dport $pod_port $verdict; }; }"
		takes_overlay
		was_slow node-silent
		nsenter -t "${hosts[2]}" --net nft delete table ip wall
		is_switched
	done

	stop_host 2
	wait_for keys_are pods/$b/ 0
}

# A lasting connection from a, which b echoes.
open_echo() {
	local before

	before=$(count 2 in-switched)
	rm -f words echo
	touch words
	listening 81 inside b || spawn b b socat TCP-LISTEN:81,fork,reuseaddr EXEC:cat
	wait_for listening 81 inside b
	spawn a a "socat OPEN:words,rdonly,ignoreeof!!CREATE:echo TCP:$b:81"
	echoes first
	[ "$(count 2 in-switched)" -gt "$before" ]
}

echoes() {
	echo "$1" >>words
	wait_for grep -qs "$1" echo
}

has_no_client() {
	[ -z "$(on_host 2 ss -Htn state established "sport = :$pod_port")" ]
}

open_connections_follow_rules() {
	local n

	start_pair "$1"
	for n in 1 2; do
		is_switched
		open_echo
		rule "$n" "ct state established accept; ip daddr $b reject with tcp reset"
		is_refused
		start_pod "new$n" "$n"
		echoes "as on the overlay"
		rule "$n" "ip daddr $b drop"
		wait_for has_no_client
		rule "$n" counter
	done
}

test_open_connections_follow_the_rules_of_nodes_in_rootlesskit() {
	open_connections_follow_rules rootlesskit
}

test_open_connections_follow_the_rules_of_nodes_in_containers() {
	open_connections_follow_rules container
}

outlasts_restarts() {
	as_service=1 start_pair "$1"
	open_echo
	restart 1 worker_pid KILL
	restart 2 worker_pid KILL
	is_switched
	restart 1 pid TERM
	restart 2 pid TERM
	is_switched
	echoes "still there"
}

test_pods_in_rootlesskit_outlast_restarts_of_the_supervisors() {
	outlasts_restarts rootlesskit
}

test_pods_in_containers_outlast_restarts_of_the_supervisors() {
	outlasts_restarts container
}

# A listener with TCP_SAVE_SYN has its clients relayed. This one reads only once the node has gone.
test_a_node_in_a_container_passes_on_relayed_data_before_it_ends() {
	start_pair container
	head -c 300000 /dev/urandom >payload
	spawn b b "sh -c 'socat -u OPEN:payload TCP-LISTEN:81,setsockopt-listen=6:27:x01000000 && touch sent'"
	wait_for listening 81 inside b
	spawn a a "bash -c 'exec </dev/tcp/$b/81; until [ -e go ]; do sleep 0.1; done; cat >copy'"
	wait_for test -e sent
	assert_equal "$(count 2 in-relayed)" 1
	on_host 2 podman rm --all --force --time 0 >/dev/null
	wait_for keys_are pods/$b/ 0
	touch go
	wait_for cmp -s payload copy
}

leave_nothing() {
	local before

	start_nodes "$1" 1 2
	before=$(holdings)
	start_pod a 1
	start_pod b 2 8080:80/tcp
	serve b 80
	is_switched
	stop_pod a
	stop_pod b
	wait_for keys_are pods/ 0
	wait_for holdings_are "$before"
}

test_pods_in_rootlesskit_leave_nothing_behind() {
	leave_nothing rootlesskit
}

test_pods_in_containers_leave_nothing_behind() {
	leave_nothing container
}

run_tests "$@"
