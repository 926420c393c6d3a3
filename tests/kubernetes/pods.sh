# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Pods without Kubernetes: these functions do what the kubelet and containerd would.
. hosts.sh

plugin=$B4NS_PREFIX/libexec/cni/bypass4netns
declare -A node_of

# start_nodes KIND N...
start_nodes() {
	local n

	kind=$1
	begin
	for n in "${@:2}"; do
		start_host "$n"
		start_supervisor "$n"
		if [ "$kind" = rootlesskit ]; then
			on_host "$n" b4ns setup containerd --all >>setup.log
		else
			on_host "$n" b4ns setup podman >>setup.log
		fi
		start_node "$n" "$kind"
	done
}

# cni PROGRAM COMMAND POD: with the configuration on the standard input
cni() {
	cat >request.json
	on_node "${node_of[$3]}" "CNI_COMMAND=$2 CNI_CONTAINERID=$3 CNI_IFNAME=eth0" \
		"CNI_NETNS=/run/netns/$3 CNI_PATH=/usr/lib/cni $1 <request.json 2>>cni.log"
}

bridge_config() {
	network_config "${node_of[$1]}" | jq '{cniVersion, name} + .plugins[0]'
}

# our_config POD [MAPPING...]: each is HOST_PORT:PORT/PROTOCOL
our_config() {
	jq '{cniVersion: "1.1.0", name: "pods", type: "bypass4netns", prevResult: ., runtimeConfig: {
		portMappings: [$ARGS.positional[] | split("[:/]"; "") |
			{hostPort: .[0] | tonumber, containerPort: .[1] | tonumber, protocol: .[2]}]}}' \
		"$1.result" --args "${@:2}"
}

# wire_pod NAME N
wire_pod() {
	node_of[$1]=$2
	on_node "$2" "ip netns add $1 && nsenter --net=/run/netns/$1 ip link set lo up"
	bridge_config "$1" | cni /usr/lib/cni/bridge ADD "$1" >"$1.result"
}

runtime() {
	on_node "${node_of[$1]}" "$LAB/home/.local/lib/bypass4netns/containerd/runc" --root /mnt/runc "${@:2}"
}

# run_pod NAME: starts its shell
run_pod() {
	make_shell "$1"
	if [ "$kind" = container ]; then
		spawn "node${node_of[$1]}" "$1" nsenter "--net=/run/netns/$1" pod-shell "$1"
		return
	fi
	as-user mkdir "$1"
	jq -n --arg name "$1" --arg shared "$shared" '{ociVersion: "1.0.2", root: {path: "/mnt/\($name)"},
		process: {args: ["pod-shell", $name], cwd: $shared, env: ["PATH=" + env.LAB_PATH],
			capabilities: (["CAP_NET_BIND_SERVICE"] | {bounding: ., effective: ., permitted: .})},
		annotations: {"io.kubernetes.cri.container-type": "container"},
		mounts: [{destination: "/proc", type: "proc"}, {destination: "/dev", type: "tmpfs", source: "dev"},
			(("/usr", env.LAB) | {destination: ., source: ., options: ["rbind"]})],
		linux: {namespaces: [{type: "pid"}, {type: "mount"}, {type: "network", path: "/run/netns/\($name)"}]}}' \
		>"$1/config.json"
	on_node "${node_of[$1]}" cp -r "$(make-rootfs)" "/mnt/$1"
	runtime "$1" create --no-new-keyring --bundle "$1" --pid-file "$shared/$1.pid" "$1" ">>$1.log 2>&1 </dev/null"
	runtime "$1" start "$1"
}

# start_pod NAME N [MAPPING...]
start_pod() {
	wire_pod "$1" "$2"
	[ "$kind" = container ] || our_config "$1" "${@:3}" | cni "$plugin" ADD "$1" >/dev/null
	run_pod "$1"
}

stop_pod() {
	if [ "$kind" = container ]; then
		on_node "${node_of[$1]}" "kill \$(ip netns pids $1)"
	else
		runtime "$1" delete --force "$1"
		our_config "$1" | cni "$plugin" DEL "$1"
	fi
	bridge_config "$1" | cni /usr/lib/cni/bridge DEL "$1"
	on_node "${node_of[$1]}" ip netns delete "$1"
}
