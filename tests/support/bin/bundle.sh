# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Bundles for crun and runc, with no engine.
. lab.sh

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

# wire_bundle DIR: has it join namespaces that slirp4netns serves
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
