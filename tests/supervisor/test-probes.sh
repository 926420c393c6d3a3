#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Siblings of a container in direct mode, on podman's bridge, as firewall rules come and go.
. supervised.sh

sibling_dials() {
	as-user podman exec "$sibling" traffic dial "$address" 80 1
}

sibling_is_redirected() {
	local before

	before=$(counted out-redirected)
	as-user podman exec "$sibling" traffic dial "$address" 80 200
	[ "$(counted out-redirected)" -gt "$before" ]
}

sibling_is_refused() {
	! sibling_dials
}

test_sibling_is_redirected_only_while_a_probe_gets_through() {
	local reject='tcp dport 80 ip saddr != 127.0.0.1 reject with tcp reset'

	start_supervisor -p 8080:80
	as-user b4ns profile >plain.json
	as-user b4ns profile --direct >profile.json
	start_container --network bridge --annotation bypass4netns.direct=true
	wait_for answers 8080
	address=$(as-user podman inspect --format '{{.NetworkSettings.IPAddress}}' "$container")
	sibling=$(in-container --detach --network bridge --security-opt "seccomp=$LAB/plain.json" -- sleep 300)

	# Unknown means no: the first connection goes over the bridge.
	sibling_dials
	assert_equal "$(counted bind-switched) $(counted out-redirected)" "1 0"
	wait_for sibling_is_redirected

	in_network_of "$container" nft "add table ip t; add chain ip t c { type filter hook input priority 0; };
		add rule ip t c $reject"
	wait_for sibling_is_refused
	for _ in 1 2 3; do sibling_is_refused; done
	in_network_of "$container" nft delete table ip t
	sibling_dials
	wait_for sibling_is_redirected

	# The sibling's own rules count at once.
	in_network_of "$sibling" nft "add table ip t; add chain ip t c { type filter hook output priority 0; };
		add rule ip t c $reject"
	sibling_is_refused
	in_network_of "$sibling" nft delete table ip t
	wait_for sibling_is_redirected
}

run_tests "$@"
