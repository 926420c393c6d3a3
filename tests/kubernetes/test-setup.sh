#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# b4ns setup containerd, as containerd itself reads the result.
. tap.sh

file=$LAB/home/.config/containerd/config.toml
script=$LAB/home/.local/lib/bypass4netns/containerd/runc
cri='plugins."io.containerd.grpc.v1.cri".containerd'

# given TEXT
given() {
	rm -rf "$LAB"/home/{.local,.config/containerd}
	as-user mkdir "${file%/*}"
	printf %s "$1" | as-user tee "$file" >original
}

setup() {
	as-user b4ns setup containerd "$@" 2>&1
}

# reads PART...: containerd's settings have each
reads() {
	local dump part

	dump=$(containerd --config "$file" config dump)
	for part; do
		assert_contains "$dump" "$part"
	done
}

# wraps TEXT [PART...]
wraps() {
	given "$1"
	setup
	cp "$file" once
	reads "BinaryName = \"$script\"" '"bypass4netns*"]' 'runtime_type = "io.containerd.runc.v2"' "${@:2}"
	setup --all
	cmp "$file" once
	setup --undo
	cmp "$file" original
	assert_equal "$(find "$LAB/home" -path '*bypass4netns*')" ""
}

test_a_missing_file_is_made() {
	given ""
	rm -r "${file%/*}"
	setup --all
	reads "BinaryName = \"$script\""
	assert_contains "$(as-user "$script" --version)" "runc version"
	setup --undo
	assert_equal "$(cat "$file")" ""
}

test_other_settings_are_kept_and_undo_restores_each_byte() {
	wraps "$(containerd config default)"
	wraps $'version = 2\nroot = "/data" # mine' 'root = "/data"'
	wraps $'version=2\r\n['"$cri"$'.runtimes.runc.options]\r\n\tSystemdCgroup = true\r\n' "SystemdCgroup = true"
	wraps "version = 2
		[$cri]
		default_runtime_name = 'crun'
		[$cri.runtimes.crun]
		runtime_type = 'io.containerd.runc.v2'
		pod_annotations = [ # ours
			'example.org/*',
		]
		options.BinaryName = '/usr/bin/crun'
	" '["example.org/*", "bypass4netns*"]'
}

test_the_wrapper_runs_the_program_that_was_set() {
	given "version = 2
		[$cri.runtimes.runc.options]
		BinaryName = '/usr/bin/crun'"
	setup
	setup
	assert_contains "$(as-user "$script" --version)" "crun version"
}

test_later_versions_name_another_plugin() {
	given $'version = 3\n'
	setup
	grep -F '[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]' "$file"
}

test_undo_keeps_what_the_user_has_added_since() {
	given $'version = 2\n'
	setup
	echo "SystemdCgroup = true" >>"$file"
	setup --undo
	assert_fails grep -e bypass4netns -e b4ns "$file"
	reads "SystemdCgroup = true" 'runtime_type = "io.containerd.runc.v2"'
}

test_another_file_is_remembered() {
	given $'version = 2\n'
	as-user cp "$file" "$LAB/home/other.toml"
	assert_fails setup --config "$LAB/home/missing.toml"
	setup --config "$LAB/home/other.toml"
	grep -q BinaryName "$LAB/home/other.toml"
	assert_contains "$(setup --config "$file" || true)" "other.toml is set up"
	setup --undo
	cmp "$LAB/home/other.toml" original
	cmp "$file" original
}

# refuses TEXT PART
refuses() {
	local output

	given "$1"
	output=$(setup) && fail "took: $1"
	assert_contains "$output" "$2"
	cmp "$file" original
	[ ! -e "$script" ]
}

test_a_file_that_cannot_be_edited_is_left_alone() {
	refuses $'version = 2\n[plugins\n' "not valid TOML on line 2"
	refuses 'root = "/data"' "version = 2"
	refuses $'version = 2\n'"[$cri.runtimes.runc]"$'\nruntime_type = "io.containerd.kata.v2"' kata
	refuses $'version = 2\n'"[$cri.runtimes.runc]"$'\noptions = { BinaryName = "runc" }' "a header of its own"
	refuses $'version = 2\n'"[$cri.runtimes.runc]"$'\noptions.Root = "/run"' "a header of its own"
}

run_tests "$@"
