#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# The command line of b4ns profile.
# shellcheck disable=SC2016 # inner shells expand these
. cli.sh

profile=(as-user b4ns profile)

test_profile_knows_capabilities_by_name() {
	local count='[.syscalls[] | select(.action == "SCMP_ACT_ALLOW") | .names[] | select(. == "chroot")] | length'

	assert_equal "$("${profile[@]}" --oci | jq "$count")" 0
	assert_equal "$("${profile[@]}" --oci --capabilities all | jq "$count")" 1
	assert_refuses 2 "'SYS_CHROT'" "${profile[@]}" --oci --capabilities kill,SYS_CHROT
}

test_profile_asks_only_crun_for_the_killable_flag() {
	local summary='[.listenerPath, .listenerMetadata, (.flags | length)] | join(" ")'

	assert_equal "$("${profile[@]}" --listener-socket a.sock | jq -r "$summary")" \
		"$LAB/a.sock bypass4netns killable 2"
	assert_equal "$("${profile[@]}" --runtime runc --direct --multinode | jq -r "$summary")" \
		"/run/user/$(id -u tester)/bypass4netns.sock bypass4netns direct 0"
}

test_profile_starts_from_the_engines_own_default() {
	echo '{"defaultAction": "SCMP_ACT_KILL"}' >strict.json
	printf '[containers]\nseccomp_profile = "%s"\n' "$LAB/strict.json" >strict.conf
	assert_equal "$(as-user CONTAINERS_CONF=strict.conf b4ns profile |
		jq -c '[.defaultAction, .syscalls]')" '["SCMP_ACT_KILL",[]]'
}

test_profile_without_a_base_says_so() {
	assert_refuses 1 --base with_file /usr/share/containers/other "" "${profile[@]}"
}

test_profile_reads_a_file_saved_on_windows() {
	{
		printf '\xef\xbb\xbf'
		sed 's/$/\r/' /usr/share/containers/seccomp.json
	} >windows.json
	assert_equal "$("${profile[@]}" --base - <windows.json)" "$("${profile[@]}")"
}

test_profile_names_the_cause_of_bad_input() {
	echo '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": "read"}]}' >bad.json
	assert_refuses 1 "bad.json: syscalls[0]: names: not an array" "${profile[@]}" --base bad.json
	assert_refuses 1 "missing.json: No such file" "${profile[@]}" --base missing.json
	assert_refuses 1 "/etc/passwd: not JSON" "${profile[@]}" --base /etc/passwd
	assert_refuses 1 "107 bytes" "${profile[@]}" --listener-socket "/$(printf %0200d 0)"
	assert_refuses 2 kata "${profile[@]}" --runtime kata
	assert_refuses 2 --fast "${profile[@]}" --fast
	assert_refuses 1 "standard output" sh -c 'exec "$@" >/dev/full' - "${profile[@]}"
}

run_tests "$@"
