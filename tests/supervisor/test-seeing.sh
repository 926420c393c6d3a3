#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck disable=SC2119 # the helpers take options
# What "b4ns status", "connections" and "debug" tell a user, and what the log does.
. supervised.sh

# start_named NAME COMMAND...: a container in the namespace of $pod, as a job
start_named() {
	start_in_pod client run "${id:-0123abc$1}" "$1" {} "${@:2}"
	wait_for status_is "any(.containers[].members[]; .pid == $!)" true
}

shows() {
	as-user b4ns "${@:2}" | tee holding | grep -F -- "$1"
}

test_status_and_publish_go_by_names() {
	start_supervisor
	start_bare_pod
	start_named web sleep 60
	start_named sidecar sleep 60
	start_bare_pod
	id=web0 start_named db sleep 60
	shows "web          0.0.0.0:8080:80/tcp" publish add web 8080:80
	shows "container web (0123abcweb): accelerated" status sidecar
	shows "shares its network with sidecar" status web
	assert_fails shows "container db" status web
	assert_equal "$(as-user b4ns status --json we | jq -r .name)" db
	as-user b4ns publish Remove sidecar 8080:80
	assert_contains "$(as-user b4ns status nosuch 2>&1 || true)" "name or id 'nosuch'"
}

test_status_tells_trouble_from_what_is_usual() {
	start_supervisor
	start_remote_echo
	start_pod
	start_named web traffic serve 0.0.0.0 80
	wait_for listening 80 nsenter --net --target "$pod"
	start_in_pod client run job job {} sh -c "traffic dial 127.0.0.1 80 4 && traffic dial $remote 7 1"
	wait $!
	assert_equal "$(as-user b4ns status | head -n 1)" "container web (0123abcweb): accelerated"
	assert_fails shows slow status
	assert_fails shows remedy status

	start_in_pod client run job job {} socat -u /dev/null "TCP:$remote:7,so-bindtodevice=tap0"
	wait $!
	shows "web (0123abcweb): accelerated in part" status
	shows "remedy: " status

	socat TCP-LISTEN:8080,fork,reuseaddr PIPE &
	wait_for listening 8080
	as-user client offer web "$netns" 8080:80
	shows "port 8080:80 stays with the engine's forwarder: host port 8080/tcp is already" status
	shows "may not see their clients' real addresses" status
}

test_container_that_has_lost_its_supervisor_is_named() {
	local web

	start_supervisor
	start_bare_pod
	start_named web sleep 60
	web=$!
	start_named job sleep 60
	kill $!
	wait_for status_is '.containers[].members | length' 1
	status_is .lost '[]'
	kill -KILL "$keeper"
	wait_for status_is '[.lost[].name]' '["web"]'
	shows "container web (0123abcweb): has lost its supervisor" status web
	shows 'name="web",state="lost"} 1' status --prometheus
	assert_contains "$(as-user b4ns check || true)" "web has lost its supervisor"

	# An exec session that a new supervisor serves does not mend it.
	as-user b4ns-supervisor &
	wait_for status_is '.supervisors | length' 1
	start_in_pod courier run "$sock" 0123abcweb running {} sleep 60
	wait_for has_containers 1
	status_is '[.lost[].name]' '["web"]'
	kill "$web"
	wait_for status_is .lost '[]'
	assert_equal "$(find "$run_dir" -name '*.container')" ""
}

test_supervisor_whose_program_was_replaced_says_so() {
	cp "$(command -v b4ns-supervisor)" .
	start_keeper ./b4ns-supervisor
	wait_for shows "supervisor $keeper: $(b4ns-supervisor --version)" status
	assert_fails shows replaced status
	cp --remove-destination "$(command -v b4ns-supervisor)" .
	shows "has been replaced" status
}

test_text_from_a_container_stays_text_in_metrics() {
	local evil=$'a"} 9\nb4ns_forged{x="\\\xff'

	start_supervisor
	start_remote_echo
	start_pod
	id=$evil start_named $'web\n"' sh -c "traffic dial $remote 7 3 && exec sleep 60"
	start_bare_pod
	id=$evil start_named $'web\n"' sleep 60
	wait_for shows 'b4ns_connections_total{id="a\"} 9?b4ns_forged{x=\"\\?",name="web??",path="out-switched",reason="none"} 3' \
		status --prometheus
	assert_equal "$(grep -Evc '^(# (HELP|TYPE) b4ns_.*|b4ns_[a-z_]+\{([a-z]+="([^"\\]|\\["\\])*",?)+\} [0-9]+)$' holding)" 0
	assert_equal "$(sed 's/ [0-9]*$//' holding | sort | uniq -d)" ""
	assert_fails as-user b4ns status --prometheus --json
}

connections_are() {
	[ "$(as-user b4ns connections --json "${@:2}" | tee holding |
		jq -c 'map([.name, .process, .path, (.peer | sub(":[0-9]*$"; "")), .bytes_sent, .bytes_received]) | sort')" = "$1" ]
}

test_connections_lists_what_ss_in_the_container_misses() {
	start_supervisor
	start_remote_echo
	start_bare_pod
	start_named other sleep 60
	start_pod
	as-user client give pod "$netns" 8080:80
	start_named web traffic serve 0.0.0.0 80
	wait_for listening 80 nsenter --net --target "$pod"
	printf 12345 >five
	start_named job socat -u OPEN:five,ignoreeof "TCP:$remote:7"
	on-remote socat -u OPEN:five,ignoreeof TCP:192.0.2.1:8080 &
	socat -u OPEN:five,ignoreeof TCP:127.0.0.1:8080 &
	# The host's own are not a container's.
	socat -u OPEN:five,ignoreeof "TCP:$remote:7" &
	wait_for connections_are "$(jq -c . <<<'[["job", "socat", "out-switched", "198.51.100.1", 5, 5],
		["web", null, "in-relayed", "127.0.0.1", 5, 5],
		["web", "traffic", "in-switched", "192.0.2.2", 5, 5]]')"
	jq -e 'all(.rtt_us > 0)' holding
	connections_are '[]' other
	shows " in-switched  established 192.0.2.1:8080 " connections web
}

test_one_containers_debug_log_is_on_while_somebody_reads_it() {
	start_supervisor
	start_remote_echo
	start_pod
	start_named web sleep 60
	start_in_pod client run loud loud '{"bypass4netns.ignore": "203.0.113.0/24"}' traffic dial "$remote" 7
	wait_for has_containers 2
	as-user b4ns debug web >lines 2>said &
	local reader=$!

	wait_for grep -q "following web" said
	start_in_pod client run job job {} traffic dial "$remote" 7 1
	wait_for grep -Eq "^[0-9-]{10}T[0-9:.]{12}[-+][0-9:]{5} web: out-switched $remote:7\$" lines
	assert_fails grep loud lines
	assert_fails logged out-switched
	kill "$reader"
	wait "$reader" || true
	start_in_pod client run job job {} traffic dial "$remote" 7 1
	wait $!
	touch stop
	stop_supervisor
}

test_log_lines_have_a_time_and_a_name_but_the_journal_keeps_its_own_time() {
	local stream

	start_supervisor
	start_bare_pod
	start_in_pod client run 0123 web '{"bypass4netns.publish": "127.0.0.1::80"}' true
	wait_for grep -Eq '^[0-9-]{10}T[0-9:.]{12}[-+][0-9:]{5} b4ns-supervisor: web: published' log
	stop_supervisor
	stream=$(stat -c %d:%i log)
	as-user JOURNAL_STREAM="$stream" b4ns-supervisor 2>>log &
	wait_for test -S "$sock"
	start_in_pod client run 0123 db '{"bypass4netns.publish": "127.0.0.1::80"}' true
	wait_for grep -q '^b4ns-supervisor: db: published' log
}

run_tests "$@"
