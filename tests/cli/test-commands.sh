#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# b4ns check, the command line of b4ns profile, --help and completion.
# shellcheck disable=SC2016 # inner shells expand these
. cli.sh

profile=(as-user b4ns profile)

# finding NAME [WRAPPER...]: what b4ns check says on that subject, with its remedy
finding() {
	{ "${@:2}" b4ns check || true; } | awk -v name="$1" '
		/^[^ ]/ { wanted = index(substr($0, 7), name ":") == 1 }
		wanted { sub(/^ +/, ""); printf "%s ", $0 }'
}

# with_file PATH TEXT COMMAND...: runs it where the folder of PATH holds that file alone
with_file() {
	unshare --mount sh -ec 'mount -t tmpfs none "${0%/*}"; echo "$1" >"$0"; shift; exec "$@"' "$@"
}

test_check_passes_in_the_lab() {
	as-user b4ns check
	assert_contains "$(finding seal as-user)" "ok  "
}

test_check_finds_a_listener_that_is_installed_already() {
	assert_fails as-user b4ns run -- b4ns check
	assert_contains "$(finding "seccomp listener" as-user b4ns run --)" "FAIL"
	assert_contains "$(finding "seccomp listener" as-user b4ns run --)" "remedy: under WSL2"
}

test_check_finds_a_limit_on_user_namespaces() {
	assert_contains "$(finding "user namespaces" as-user unshare --map-root-user \
		sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"' -)" \
		"remedy: raise the sysctls user.max_user_namespaces"
}

test_check_finds_yama_and_selinux() {
	assert_contains "$(finding Yama unshare --mount sh -ec 'mount -t tmpfs none /proc/sys/kernel
		mkdir /proc/sys/kernel/yama; echo 3 >/proc/sys/kernel/yama/ptrace_scope; exec "$@"' -)" \
		"remedy: set kernel.yama.ptrace_scope"
	assert_contains "$(finding Yama with_file /proc/sys/kernel/other 0)" "Yama: not in this kernel"
	assert_contains "$(finding SELinux with_file /sys/fs/other 0)" "SELinux: not in use"
}

test_check_finds_ambiguous_routes() {
	assert_contains "$(finding routes)" "ok  "
	ip link add twin up type veth
	ip link set veth0 up
	ip address add 192.0.2.7/24 dev twin
	assert_contains "$(finding routes)" "192.0.2.0/24 is ambiguous (eth0 and twin)"
	ip address flush dev twin
	ip route add 203.0.113.0/24 nexthop dev eth0 nexthop dev twin
	assert_contains "$(finding routes)" "203.0.113.0/24 is ambiguous"
	ip link del twin
}

test_check_finds_an_engine_that_is_not_set_up() {
	assert_contains "$(finding podman as-user)" "remedy: run 'b4ns setup podman --all'"
	assert_contains "$(finding nerdctl as-user)" "not in use"
}

test_help_takes_a_command() {
	assert_equal "$(b4ns help run)" "$(b4ns run --help)"
}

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

# completions WORD...: for the last of them
completions() {
	bash -c '. /usr/share/bash-completion/bash_completion
		. "$B4NS_PREFIX/share/bash-completion/completions/$1"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
		COMP_POINT=${#COMP_LINE}
		"_${1//-/_}"
		printf "%s\n" "${COMPREPLY[@]}"' - "$@"
}

test_completion_offers_commands_options_and_values() {
	assert_equal "$(completions b4ns pro)" profile
	assert_equal "$(completions b4ns run --ne | sort | xargs)" "--nested --network"
	assert_equal "$(completions b4ns profile --runtime r)" runc
	assert_equal "$(completions b4ns setup p)" podman
	assert_equal "$(completions b4ns-supervisor --listener)" --listener-socket
}

test_each_command_has_help_with_an_example_and_a_manual() {
	local command option manual

	for command in $(completions b4ns "" | grep -v ^-); do
		assert_contains "$(b4ns "$command" --help)" Example
		manual=$(sed 's/\\-/-/g' "$B4NS_PREFIX/share/man/man1/b4ns-$command.1")
		for option in $(completions b4ns "$command" --); do
			[ "$option" = --help ] || assert_contains "$manual" "$option"
		done
	done
}

run_tests "$@"
