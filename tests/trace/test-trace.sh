#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# b4ns trace, on real programs.
. tap.sh

far=198.51.100.1

trace() {
	as-user b4ns trace --json -- "$@" >report
}

# show JQ_FILTER: applied to the report's sockets
show() {
	jq -r ".sockets | $1" report | xargs
}

# The classes of one socket's calls, each once, in the order in which they first come.
# shellcheck disable=SC2016 # jq expands it
classes='[.calls[].class] | reduce .[] as $c ([]; if index($c) then . else . + [$c] end) | .[]'

web_server() {
	printf 'HTTP/1.0 200 OK\r\nContent-Length: 6\r\n\r\nsecret' >answer
	nsenter --net=/run/netns/remote socat TCP-LISTEN:80,fork,reuseaddr 'SYSTEM:sed -n /^.$/q; cat answer' &
	wait_for listening 80 on-remote
}

test_curl_has_one_fast_client() {
	web_server
	trace curl -s "http://$far/" 2>output
	assert_equal "$(<output)" secret
	assert_equal "$(show '.[] | select(.peer) | .role, .peer, .path')" "client $far:80 fast"
	assert_equal "$(show ".[] | select(.peer) | $classes")" \
		"creation configuration connection communication status close"
	assert_fails grep secret report
}

test_a_bound_socket_is_slow_only_where_the_library_leaves_it() {
	local -A verdicts=([4000]=slow [40000]=fast) paths=([slow]=out-slow [fast]=out-switched)
	local port

	web_server
	for port in "${!verdicts[@]}"; do
		trace curl -s --local-port "$port-$((port + 100))" "http://$far/"
		assert_equal "$(show '.[] | select(.peer) | .path')" "${verdicts[$port]}"
		assert_contains "$(as-user b4ns run -v -- curl -s --local-port $((port + 200)) "http://$far/" 2>&1)" \
			"${paths[${verdicts[$port]}]} $far:80"
	done
	trace curl -s --local-port 5000-5100 "http://$far/"
	assert_equal "$(show '.[].slow[].reason')" bound
}

test_wget_is_reported_as_text() {
	local report

	web_server
	report=$(as-user b4ns trace -- wget -qO /dev/null "http://$far/")
	assert_contains "$report" "socket 1: AF_INET SOCK_STREAM, client, peer $far:80"
	grep -Eq '^  connection +\[[0-9]+\] connect\(' <<<"$report"
	assert_contains "$report" "1 socket: 1 fast, 0 slow, 0 other"
}

test_iperf3_has_a_socket_for_each_stream_and_a_bounded_report() {
	nsenter --net=/run/netns/remote iperf3 -s &
	wait_for listening 5201 on-remote
	trace iperf3 -c "$far" -P 2 -k 2000 -l 1K
	assert_equal "$(show '.[].path')" "fast fast fast"
	assert_equal "$(show '.[1] | .counts.communication >= 900, (.calls | length < 250)')" "true true"

	nsenter --net=/run/netns/remote iperf3 -s -p 5202 &
	wait_for listening 5202 on-remote
	trace iperf3 -c 192.0.2.2 -p 5202 -u -k 10
	assert_equal "$(show '.[] | .type, .slow[].reason')" "SOCK_STREAM SOCK_DGRAM udp"
}

test_nginx_is_followed_from_master_to_worker() {
	local tracer

	cat >nginx.conf <<-END
		daemon off; pid $LAB/nginx.pid; events {}
		http {
			access_log off; client_body_temp_path $LAB; proxy_temp_path $LAB;
			fastcgi_temp_path $LAB; uwsgi_temp_path $LAB; scgi_temp_path $LAB;
			server { listen [::]:8080 ipv6only=off; location / { proxy_pass http://$far; } }
		}
	END
	web_server
	as-user b4ns trace --json -o report.nginx -- nginx -e stderr -c "$LAB/nginx.conf" &
	tracer=$!
	wait_for listening 8080
	on-remote curl -sf http://192.0.2.1:8080/
	on-remote curl -sf 'http://[2001:db8::1]:8080/'
	kill "$tracer"
	wait "$tracer"
	cp report.nginx report

	assert_equal "$(show '.[] | select(.domain != "AF_UNIX") | .role, .path, .slow[].reason')" \
		"listener fast accepted fast client fast accepted slow ipv6-client client fast"
	assert_equal "$(show '.[0].calls | map(select(.syscall | test("^(bind|clone|accept)")))
		| map(.class)[], (map(.pid) | unique | length)')" "connection derivation connection connection 2"
}

test_a_socket_is_followed_through_dup_threads_and_exec() {
	web_server
	trace juggler "$far"
	assert_equal "$(show '.[0].calls[] | .syscall | sub("3$"; "")')" \
		"socket dup clone connect clone execve close close"
	assert_equal "$(show '.[0].slow[].reason')" duplicate
	assert_equal "$(show '.[0].calls | map(.pid) | unique | length')" 3
	# A copy that has been closed, here by exec, is no obstacle.
	assert_equal "$(show '.[1].path')" fast
}

test_the_commands_status_is_ours() {
	local status=0

	trace sh -c 'exit 7' || status=$?
	assert_equal "$status $(jq -c . report)" '7 {"exit_status":7,"sockets":[]}'
	trace sh -c 'kill -TERM $$' || status=$?
	assert_equal "$status" 143
	trace no-such-command 2>errors || status=$?
	assert_equal "$status $(wc -l <errors)" "127 1"
	as-user PATH="$B4NS_PREFIX/bin" b4ns trace -- /bin/true 2>errors || status=$?
	assert_contains "$status $(<errors)" "125 b4ns trace: cannot run strace"
}

test_the_command_inherits_no_descriptor_of_ours() {
	assert_equal "$(as-user b4ns trace -o /dev/null -- ls /proc/self/fd)" "$(as-user ls /proc/self/fd)"
}

run_tests "$@"
