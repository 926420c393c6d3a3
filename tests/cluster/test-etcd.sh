#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# How the tools talk to etcd: TLS, several members, large tables, and b4ns service.
. cluster.sh

# certify NAME [OPENSSL_FLAG...]
certify() {
	as-user openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
		-subj "/CN=$1" -keyout "$1.key" -out "$1.crt" "${@:2}" 2>/dev/null
}

test_tls_checks_both_ends() {
	local tls=(--etcd-cacert ca.crt --etcd-cert client.crt --etcd-key client.key)

	begin
	certify ca
	certify other
	certify server -CA ca.crt -CAkey ca.key -addext "subjectAltName=IP:$switch"
	certify client -CA ca.crt -CAkey ca.key
	etcd_url=https://$switch:2379
	etcd_flags=(--cert-file server.crt --key-file server.key --client-cert-auth --trusted-ca-file ca.crt)
	etcdctl_flags=(--cacert ca.crt --cert client.crt --key client.key)
	start_etcd
	start_cluster 2 "${tls[@]}"
	service "${tls[@]}" add 10.96.0.1:80=10.0.2.100:80
	wait_for reaches 1 10.96.0.1 80 2

	assert_refuses 1 "etcd at $etcd_url" service list --etcd-cacert ca.crt
	assert_refuses 1 certificate service list "${tls[@]}" --etcd-cacert other.crt
	assert_refuses 2 "certificates need https" service list "${tls[@]}" --etcd "http://$switch:2379"
}

test_other_members_take_over_from_one_that_hangs_or_dies() {
	local peers='' members=() m

	begin
	for m in 1 2 3; do
		peers+=,m$m=http://$switch:238$m
	done
	for m in 1 2 3; do
		etcd --name "m$m" --data-dir "data$m" --initial-cluster "${peers#,}" \
			--listen-peer-urls "http://$switch:238$m" --initial-advertise-peer-urls "http://$switch:238$m" \
			--listen-client-urls "http://$switch:237$m" --advertise-client-urls "http://$switch:237$m" \
			--heartbeat-interval 50 --election-timeout 500 2>>etcd.out &
		members[m]=$!
	done
	etcd_url=http://$switch:2371,http://$switch:2372,http://$switch:2373
	await_etcd
	start_cluster 2

	kill -STOP "${members[1]}"
	wait_for service --etcd "http://$switch:2373" add 10.96.0.1:80=10.0.2.100:80
	wait_for reaches 1 10.96.0.1 80 2

	kill -CONT "${members[1]}"
	kill -KILL "${members[2]}"
	wait_for service --etcd "$switch:2372, $switch:2373/" add 10.96.0.2:80=10.0.2.100:80
	wait_for reaches 1 10.96.0.2 80 2
}

test_a_table_of_many_pages_with_huge_values_is_read_whole() {
	local i

	begin
	etcd_flags=(--max-txn-ops 10000)
	start_etcd
	host_server 4 far 7000
	for i in 1 2 3 4; do
		head -c 1200000 /dev/zero | ctl put "$keys/huge$i"
	done
	{
		echo
		for ((i = 0; i < 9000; i++)); do
			echo "put $keys/ports/10.9.0.1:$((10000 + i))/x 203.0.113.4:7000"
		done
		printf '\n\n'
	} | ctl --command-timeout 60s txn >/dev/null
	start_node 1 -p 20000-20299:100-399
	for i in 10000 14095 14096 18999; do
		wait_for reaches 1 10.9.0.1 "$i" far
	done
	ctl del --prefix "$keys/ports/10.9"
	wait_for is_forgotten 1 10.9.0.1 18999

	# More of our own than one transaction takes.
	as-user b4ns publish add "$(<1.id)" 21000-21299:1000-1299
	wait_for has_key ports/10.0.1.100:1 300
}

test_service_lists_what_was_added_and_not_removed() {
	begin
	start_etcd
	assert_equal "$(service list)" ""
	service add 10.96.0.1:80=10.0.1.100:80,10.0.1.100:80
	service ADD ' 10.96.0.1:80' 10.0.2.100:80 '10.0.1.100:80, 10.0.3.100:80'
	service add '[FD00:0::1]:80=[::ffff:10.0.1.100]:80'
	assert_equal "$(service list)" "10.96.0.1:80=10.0.1.100:80,10.0.2.100:80,10.0.3.100:80
[fd00::1]:80=10.0.1.100:80"
	assert_equal "$(ctl get --print-value-only "$keys/services/10.96.0.1:80/10.0.2.100:80")" 10.0.2.100:80
	assert_equal "$(service list --etcd-prefix /other)" ""

	assert_refuses 1 "10.0.4.100:80 is no backend" service remove 10.96.0.1:80=10.0.1.100:80,10.0.4.100:80
	assert_refuses 2 "no backend is given" service remove 10.96.0.1:80=
	assert_refuses 1 "no service 10.96.0.1:8" service remove 10.96.0.1:8
	service remove 10.96.0.1:80 10.0.2.100:80
	service remove '[fd00::1]:80'
	assert_equal "$(as-user B4NS_ETCD="$etcd_url" http_proxy=http://$switch:9 b4ns service list --json)" \
		'{"10.96.0.1:80":["10.0.1.100:80","10.0.3.100:80"]}'

	service add "10.96.0.2:80=$(seq -s , -f 10.0.1.100:%g 256)"
	assert_refuses 1 "more than 256" service add 10.96.0.2:80=10.0.1.100:257
	service remove 10.96.0.2:80
	assert_fails has_key services/10.96.0.2
}

test_mistakes_get_one_line_that_names_them() {
	local node=(as-user timeout 20 b4ns-supervisor --listener-socket "$LAB/unused")

	begin
	assert_refuses 2 "add, remove or list" service frob
	assert_refuses 2 "no backend" service add 10.96.0.1:80
	assert_refuses 2 "'web:80' is not IP:PORT" service add web:80=10.0.0.1:80
	assert_refuses 2 "port of '10.0.0.1:65536'" service add 10.96.0.1:80=10.0.0.1:65536
	assert_refuses 2 loopback service add 10.96.0.1:80=127.0.0.1:80
	assert_refuses 2 "--etcd URL" as-user b4ns service list
	assert_refuses 1 "etcd at $etcd_url" service list

	printf 'HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n{}' >answer
	socat "TCP-LISTEN:2379,bind=$switch,reuseaddr,fork" 'SYSTEM:cat answer; cat >/dev/null,pipes' &
	wait_for listening 2379
	assert_refuses 1 "not etcd's" service list

	assert_refuses 2 "needs --node-address" "${node[@]}" --etcd "$etcd_url"
	assert_refuses 2 "needs --etcd" "${node[@]}" --node-address 192.0.2.1
	assert_refuses 2 loopback "${node[@]}" --etcd "$etcd_url" --node-address 127.0.0.1
	node+=(--node-address 192.0.2.1 --etcd "$etcd_url")
	assert_refuses 2 "'nodes' is not an IP" "${node[@]}" --node-address nodes
	assert_refuses 2 "use http" "${node[@]}" --etcd "ftp://$switch"
	assert_refuses 2 "--etcd-ttl" "${node[@]}" --etcd-ttl 1
	assert_refuses 2 "missing.crt" "${node[@]}" --etcd-cacert missing.crt
}

run_tests "$@"
