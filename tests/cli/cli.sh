# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Shared by the tests of this folder, in the lab.
. lab.sh

# shellcheck disable=SC2034
{
	# Where the remote's probe listens, and what a client on the test host gets from it
	remote=(198.51.100.1 7000)
	switched="switched: slow 192.0.2.1"
	slow="slow: slow 192.0.2.1"
	# What a server behind a published port tells the remote
	handed_over="switched 192.0.2.2"
}

start_remote() {
	on-remote probe serve 7000 &>/dev/null &
	wait_for listening 7000 on-remote
}

# visit PORT: what the remote is told at that port of the test host
visit() {
	on-remote timeout 10 probe dial 192.0.2.1 "$1" 2>/dev/null | sed 's/^[a-z]*: //' | grep .
}

# assert_visit PORT EXPECTED
assert_visit() {
	assert_equal "$(wait_for visit "$1")" "$2"
}

# make_bundle DIR COMMAND...: a bundle for a plain runtime, with no network but for the loopback
make_bundle() {
	as-user mkdir "$1"
	as-user runc spec --rootless --bundle "$1"
	# shellcheck disable=SC2016 # jq's variables
	edit_bundle "$1" --arg root "$(make-rootfs)" --arg lab "$LAB" --args '
		.root.path = $root
		| .process += {terminal: false, args: $ARGS.positional, env: ["PATH=\(env.LAB_PATH)"]}
		| .linux.namespaces += [{type: "network"}]
		| .mounts |= map(select(.destination | startswith("/sys") | not))
		| .mounts += (["/usr", $lab] | map({source: ., destination: ., type: "bind", options: ["rbind"]}))
	' -- "${@:2}"
}

# edit_bundle DIR JQ_ARGUMENT...
edit_bundle() {
	local config

	config=$(jq "${@:2}" <"$1/config.json")
	echo "$config" >"$1/config.json"
}

# wire_bundle DIR: has it join such namespaces
wire_bundle() {
	start_network
	# shellcheck disable=SC2016 # jq's variables
	edit_bundle "$1" --arg ns "/proc/$holder/ns" '.linux.namespaces |= map(
		if .type == "user" then .path = "\($ns)/user"
		elif .type == "network" then .path = "\($ns)/net" else . end)'
}

# Rootless runc cannot take the listener from a process that has joined a user namespace, so this
# bundle makes its own, and a hook starts slirp4netns.
wire_runc_bundle() {
	# shellcheck disable=SC2016 # the hook's shell expands it
	edit_bundle "$1" --arg script 'pid=$(jq .pid); read -rn 1 < <(exec slirp4netns --configure \
		--disable-host-loopback --ready-fd=3 "$pid" tap0 3>&1 &>/dev/null)' \
		'.hooks.createRuntime = [{path: "/bin/bash", args: ["bash", "-c", $script]}]'
}
