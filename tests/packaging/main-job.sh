#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# What a new user does with the installed packages. tests/packaging/release runs it in the lab.
. lab.sh

test_one_command_accelerates_podman_with_its_own_ports() {
	assert_equal "$(command -v b4ns)" /usr/bin/b4ns
	as-user b4ns setup podman --all
	on-remote socat TCP-LISTEN:80,fork,reuseaddr "$tell_address" &
	in-container --detach --name web -p 8080:80 -- socat TCP-LISTEN:80,fork "$tell_address"
	wait_for listening 80 on-remote
	wait_for listening 80 as-user podman exec web
	assert_equal "$(on-remote socat -u TCP:192.0.2.1:8080 -)" 192.0.2.2
	assert_equal "$(as-user podman exec web socat -u TCP:198.51.100.1:80 -)" 192.0.2.1
	assert_contains "$(as-user b4ns status --json)" in-switched
	assert_contains "$(as-user b4ns status --json)" out-switched
	assert_contains "$(as-user podman port web)" :8080
	as-user b4ns check
	as-user podman rm --force --time 0 web
	as-user b4ns setup podman --undo
}

test_b4ns_run_shows_a_server_its_client() {
	as-user b4ns run -p 8081:80 -- socat TCP-LISTEN:80 "$tell_address" &
	wait_for listening 8081
	assert_equal "$(on-remote socat -u TCP:192.0.2.1:8081 -)" 192.0.2.2
}

test_the_optional_parts_load() {
	assert_contains "$(as-user b4ns service list --etcd http://192.0.2.2:2379 2>&1)" "etcd at http://192.0.2.2"
	as-user bypass4netnsd --version
	assert_contains "$(as-user CNI_COMMAND=VERSION /usr/libexec/cni/bypass4netns <<<'{"cniVersion": "1.0.0"}')" \
		supportedVersions
	assert_fails grep 'not found' <(ldd /usr/lib/*/bypass4netns/crun-plugin.so)
}

run_tests "$@"
