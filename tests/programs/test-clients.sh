#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# curl, nginx as a reverse proxy and a Go client work, and are accelerated.
. engine.sh

nginx_conf origin <<-'END'
	server { listen 80; return 200 "origin saw $remote_addr\n"; }
END
nginx_conf proxy <<-END
	server { listen 8000; location / { proxy_pass http://$remote; } }
END
on-remote nginx -e stderr -c "$LAB/origin.conf" >&2 &
on-remote gopher serve 7 >&2 &
wait_for listening 80 on-remote
wait_for listening 7 on-remote

check_clients() {
	start_on "$@"
	assert_equal "$(inside curl -sS "http://$remote/")" "origin saw 192.0.2.1"
	assert_equal "$(counted out-switched)" 1

	launch nginx -e stderr -c "$LAB/proxy.conf"
	wait_for inside bash -c ': </dev/tcp/127.0.0.1/8000'
	assert_equal "$(inside curl -sS --parallel --no-progress-meter \
		'http://127.0.0.1:8000/[1-50]' | tally)" "50 origin saw 192.0.2.1"
	assert_equal "$(counted out-switched)" 51

	assert_equal "$(inside gopher dial "$remote:7" | tally)" "640 192.0.2.1"
	[ "$(counted out-switched)" -ge 691 ] || fail "$(status .containers)"
	assert_equal "$(reasons out-slow)" local
}

test_clients_are_switched_under_crun_on_slirp4netns() { check_clients crun slirp4netns; }
test_clients_are_switched_under_crun_on_pasta() { check_clients crun pasta; }
test_clients_are_switched_under_crun_on_a_bridge() { check_clients crun bridge; }
test_clients_are_switched_under_runc_on_slirp4netns() { check_clients runc slirp4netns; }
test_clients_are_switched_under_runc_on_pasta() { check_clients runc pasta; }
test_clients_are_switched_under_runc_on_a_bridge() { check_clients runc bridge; }

# On a busy machine, curl may give up before it has tried.
times_out_on_the_slow_path() {
	assert_fails inside curl -sS --max-time 0.3 "http://$remote/"
	[ "$(counted out-slow)" != 0 ]
}

test_internal_network_reaches_nothing_despite_a_default_route() {
	as-user podman network create --internal --subnet 10.99.0.0/24 closed
	start_on crun closed
	in_network_of "$container" ip route replace default via 10.99.0.1
	wait_for times_out_on_the_slow_path
	assert_equal "$(counted out-switched)" 0
	assert_equal "$(reasons out-slow)" internal-network
}

test_container_without_a_network_reaches_nothing() {
	start_on crun none
	assert_fails inside curl -sS "http://$remote/"
	assert_equal "$(reasons out-slow)" no-route
}

test_container_on_the_hosts_network_keeps_the_hosts_loopback() {
	gopher serve 7 &
	wait_for listening 7
	start_on crun host
	assert_equal "$(inside gopher dial 127.0.0.1:7 | tally)" "640 127.0.0.1"
	assert_equal "$(reasons out-slow)" host-network
}

run_tests "$@"
