# shellcheck shell=bash disable=SC2034,SC2154
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The ways to give a container a network. A box is one container, whose agent runs our commands;
# its files are in $box. A server inside listens on $port, and is published at $host_port.
#
#   open_MODE               starts the agent, in the background
#   connect_MODE            finishes its network, once it runs

supervisor_flags=() # a workload may add to these
accelerated=(--annotation bypass4netns=true)
has_ports=false
boxes=() containers=()

optional() {
	! declare -F "$1" >/dev/null || "$@"
}

# await COMMAND...: like wait_for, but a failure is the caller's to handle
await() {
	(wait_for "$@")
}

set_up_host() {
	local where

	ulimit -n "$(ulimit -Hn)"
	# With more sockets in TIME_WAIT, every mode ends up searching for ports.
	for where in env on-remote; do
		"$where" sysctl -qw net.ipv4.ip_local_port_range="10000 65000" net.ipv4.tcp_tw_reuse=1 \
			net.ipv4.tcp_max_tw_buckets=1000
	done
	cp "$LAB/home/.config/containers/containers.conf" "$LAB/plain.conf"
	as-user b4ns setup podman >/dev/null
	# The first podman command sets up its namespaces, and must not race another.
	as-user podman unshare true
}

docker_client() {
	as-user DOCKER_HOST="unix://$run_dir/docker.sock" docker "$@"
}

start_docker() {
	as-user mkdir -p home/.config/docker
	jq -n '{"data-root": "\(env.STORE)/docker"}' | as-user tee home/.config/docker/daemon.json
	as-user b4ns setup docker
	as-user b4ns-supervisor &
	as-user /usr/share/docker.io/contrib/dockerd-rootless.sh &
	await docker_client info && tar -C "$(make-rootfs)" --owner=0 --group=0 -c . | docker_client import - bench
} &>"$LAB/docker.log"

select_box() {
	local all=(host floor pasta slirp4netns bridge docker peer b4ns b4ns-{slirp4netns,bridge,docker}
		direct profile run plugin dispatch vxlan) i

	for i in "${!all[@]}"; do
		[ "${all[i]}" != "$mode" ] || host_port=$((8000 + i))
	done
	box=$LAB/$mode port=8080
	[ "$mode" != host ] || port=$host_port
	publish=$host_port:8080,$host_port:8080/udp
	ports=()
	! $has_ports || ports=(-p "$host_port:8080" -p "$host_port:8080/udp")
}

make_box() {
	rm -rf "$box"
	mkdir "$box"
	mkfifo "$box"/{commands,answers}
	chown -R tester: "$box"
	boxes+=("$box")
}

open_box() {
	select_box
	make_box
	"open_$mode" >>"$box/errors" 2>&1
}

# tell VERB WORD...
# A FIFO that nobody has open forgets its contents, and the agent may not have started yet.
tell() {
	local IFS=$'\t' status

	{
		echo "$*" >&3
		read -rt $((DURATION + 40)) status <&4
	} 3<>"$box/commands" 4<>"$box/answers" && [ "$status" = 0 ]
}

inside() {
	tell run "$@" && cat "$box/output"
}

connect_box() {
	inside true && optional "connect_$mode"
}

close_boxes() {
	local container

	for box in "${boxes[@]}"; do
		echo quit 1<>"$box/commands"
	done
	for container in "${containers[@]}"; do
		timeout 10 tail -s 0.02 --pid="$container" -f /dev/null
	done
	end_jobs
} 2>/dev/null

# podman_box [PODMAN_FLAG...]; $where may name a command that leads to another test host
podman_box() {
	"${where:-env}" in-container --cap-add NET_ADMIN --pidfile "$box/pid" --ulimit host \
		"$@" -- agent "$box" &
	containers+=($!)
}

# supervise [FLAG...]: starts a supervisor, and leaves in $profile the flag that leads to it
supervise() {
	as-user b4ns profile --listener-socket "$box/socket" >"$box/profile"
	"${where:-env}" as-user b4ns-supervisor --listener-socket "$box/socket" "$@" &
	profile=--security-opt=seccomp=$box/profile
	await test -S "$box/socket"
}

open_host() {
	podman_box --network host
}

open_floor() {
	local kind=blocking

	[ "${workload[1]}" != dial ] || kind=nonblocking
	floor "$kind" agent "$box" &
	containers+=($!)
}

connect_floor() {
	inside ip link set lo up
}

open_pasta() { podman_box "${ports[@]}" "$@"; }
open_slirp4netns() { open_pasta --network slirp4netns "$@"; }
open_bridge() { open_pasta --network bridge "$@"; }

open_docker() {
	docker_client run --rm --volume /usr:/usr:ro --volume "$LAB:$LAB" --workdir "$LAB" --env "PATH=$LAB_PATH" \
		"${ports[@]}" "$@" bench agent "$box" &
	containers+=($!)
}

open_b4ns() { open_pasta "${accelerated[@]}" "$@"; }
open_b4ns-slirp4netns() { open_slirp4netns "${accelerated[@]}"; }
open_b4ns-bridge() { open_bridge "${accelerated[@]}"; }
open_b4ns-docker() { open_docker "${accelerated[@]}"; }
open_direct() { open_b4ns --annotation bypass4netns.direct=true; }

open_profile() {
	supervise -p "$publish" "${supervisor_flags[@]}" && podman_box --network slirp4netns "$profile"
}

open_peer() {
	install -m 755 "$PEER" "$box/peer"
	jq --arg path "$box/socket" '
		["bind", "close", "connect", "setsockopt", "fcntl", "_exit", "exit_group",
		 "getpeername"] as $trapped
		| .listenerPath = $path
		| .syscalls |= map(.names -= $trapped | select(.names != []))
			+ [{names: $trapped, action: "SCMP_ACT_NOTIFY"}]' \
		/usr/share/containers/seccomp.json >"$box/profile"
	as-user "$box/peer" --socket "$box/socket" --ignore 127.0.0.0/8,10.0.0.0/8 -p "$host_port:8080" \
		>/dev/null 2>&1 &
	await test -S "$box/socket" && podman_box --network slirp4netns --security-opt "seccomp=$box/profile"
}

open_run() {
	as-user b4ns run -p "$publish" -- agent "$box" &
	containers+=($!)
}

# attach_slirp PID_FILE
attach_slirp() {
	await test -s "$1" || return
	as-user slirp4netns --configure --disable-host-loopback --mtu 65520 "$(<"$1")" tap0 &
	await inside grep -q '^tap0.00000000' /proc/net/route
}

open_dispatch() {
	as-user unshare --map-root-user dispatch "$publish" agent "$box" >"$box/pid" &
	containers+=($!)
}

connect_dispatch() {
	attach_slirp "$box/pid"
}

# box_bundle SECCOMP_OBJECT ANNOTATIONS COMMAND...: makes $box/bundle
box_bundle() {
	make_bundle "$box/bundle" "${@:3}"
	# shellcheck disable=SC2016 # jq's variables
	edit_bundle "$box/bundle" --argjson seccomp "$1" --argjson annotations "$2" \
		'.linux.seccomp = $seccomp | .annotations = $annotations | .process.rlimits = []'
}

open_plugin() {
	box_bundle "$(as-user b4ns profile --plugin)" "$(jq -n --arg publish "$publish" \
		--arg plugin "$B4NS_PREFIX/lib/bypass4netns/crun-plugin.so" \
		'{"run.oci.seccomp.plugins": $plugin, "bypass4netns.publish": $publish}')" agent "$box"
	as-user crun --cgroup-manager=disabled run --no-new-keyring --bundle "$box/bundle" \
		--pid-file "$box/pid" "$row" &
	containers+=($!)
}

connect_plugin() {
	attach_slirp "$box/pid"
}

# As in Usernetes: the overlay's UDP leaves by slirp4netns and comes in by its port forwarding.
open_vxlan() {
	podman_box --network slirp4netns:port_handler=slirp4netns -p 4789:4789/udp
}

# join_overlay N: as 10.9.0.N, towards the other test host
join_overlay() {
	inside ip link add overlay up mtu 1450 type vxlan id 1 remote "192.0.2.$((3 - $1))" \
		dstport 4789 nolearning && inside ip address add "10.9.0.$1/24" dev overlay
}

connect_vxlan() {
	join_overlay 1
}
