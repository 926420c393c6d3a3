#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck disable=SC2119 # the helpers take options
# This waits for two minutes, so it is a test of its own, which others can run beside.
. supervised.sh

udp_answers() {
	[ "$(echo hello | on-remote socat -t "${PATIENCE:-30}" - UDP4:192.0.2.1:8053,readbytes=6)" = hello ]
}

worker_holds_fewer_than() {
	[ "$(descriptors "$(worker)")" -lt "$1" ]
}

test_idle_udp_flows_expire() {
	local before

	start_supervisor -p 8053:53/udp
	start_container
	inside socat UDP4-RECVFROM:53,fork PIPE &
	wait_for inside grep -q ':0035 ' /proc/net/udp
	udp_answers
	sleep 3
	before=$(descriptors "$(worker)")
	for _ in {1..20}; do udp_answers; done
	PATIENCE=150 wait_for worker_holds_fewer_than "$before"
}

run_tests "$@"
