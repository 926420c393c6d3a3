#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Debian's servers, behind a published port, see the remote client's own address.
. engine.sh

nginx_conf sites <<-'END'
	server { listen 80; listen [::]:80; return 200 "shop $server_port $remote_addr\n"; }
	server { listen 81 reuseport deferred; return 200 "blog $server_port $remote_addr\n"; }
END

start_sites() {
	start_on "$@" -p 8080:80 -p 8081:81
	launch nginx -e stderr -c "$LAB/sites.conf"
	wait_for on-remote curl -s "http://$host:8081/"
}

# visit URL: 20 connections
visit() {
	on-remote curl -sS --parallel --parallel-immediate --no-progress-meter \
		-H 'Connection: close' "$1/[1-20]" | tally
}

check_sites() {
	start_sites crun "$1"
	assert_equal "$(visit "http://$host:8080")" "20 shop 80 $client"
	assert_equal "$(visit "http://$host:8081")" "20 blog 81 $client"
	assert_equal "$(counted in-switched)" 41
}

test_nginx_sees_its_clients_on_slirp4netns() {
	check_sites slirp4netns
	assert_equal "$(visit 'http://[2001:db8::1]:8080')" "20 shop 80 2001:db8::2"
}

test_nginx_sees_its_clients_on_pasta() { check_sites pasta; }
test_nginx_sees_its_clients_on_a_bridge() { check_sites bridge; }

test_nginx_serves_each_site_under_runc() {
	start_sites runc slirp4netns
	assert_contains "$(visit "http://$host:8080")" "20 shop 80 "
	assert_contains "$(visit "http://$host:8081")" "20 blog 81 "
}

test_redis_sees_its_client_and_loses_no_command() {
	start_on crun slirp4netns -p 6379:6379
	launch redis-server --save '' --protected-mode no
	wait_for on-remote redis-cli -e -h "$host" ping
	assert_contains "$(on-remote redis-cli -h "$host" client info)" " addr=$client:"
	on-remote redis-benchmark -h "$host" -q -t incr -c 20 -n 2000 -k 0
	assert_equal "$(on-remote redis-cli -h "$host" get counter:__rand_int__)" 2000
	assert_equal "$(counted in-relayed)" 0
}

test_postgresql_takes_no_outside_client_for_its_loopback() {
	local bin query=(-U postgres -Atc 'select inet_client_addr()')

	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
	start_on crun slirp4netns -p 5432:5432
	as-user podman exec --detach --user postgres --workdir /tmp "$container" sh -ec "
		$bin/initdb --no-sync --no-locale data
		echo 'host all all 127.0.0.1/32 trust' >data/pg_hba.conf
		exec $bin/postgres -D data -h '*' -k /tmp"
	PATIENCE=120 wait_for on-remote "$bin/pg_isready" -h "$host"

	assert_equal "$(inside "$bin/psql" -h 127.0.0.1 "${query[@]}")" 127.0.0.1
	assert_contains "$(on-remote "$bin/psql" -h "$host" "${query[@]}" 2>&1)" \
		"no pg_hba.conf entry for host \"$client\""
	assert_contains "$("$bin/psql" -h 127.0.0.1 "${query[@]}" 2>&1)" "no pg_hba.conf entry"
}

test_iperf3_sees_its_client_on_four_streams_each_way() {
	local port=5201 direction

	start_on crun slirp4netns -p 5201-5202:5201-5202
	for direction in --no-delay --reverse; do
		launch iperf3 --server --one-off --json --port "$port"
		wait_for listening "$port"
		assert_equal "$(on-remote iperf3 --client "$host" --port "$port" --parallel 4 \
			--bytes 50M "$direction" --json --get-server-output |
			jq -r '.server_output_json.start.connected[].remote_host' | tally)" "4 $client"
		port=$((port + 1))
	done
	assert_equal "$(counted in-switched)" 10
}

test_dual_stack_go_server_sees_clients_of_both_families() {
	start_on crun slirp4netns -p 8080:80
	launch gopher serve 80
	wait_for listening 8080
	assert_equal "$(on-remote gopher dial "$host:8080" | tally)" "640 $client"
	assert_equal "$(counted in-switched)" 640
	assert_equal "$(on-remote gopher dial '[2001:db8::1]:8080' | tally)" "640 2001:db8::2"
}

run_tests "$@"
