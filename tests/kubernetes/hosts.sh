# shellcheck shell=bash disable=SC2034
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Hosts are network, mount and process namespaces on a bridge of the test host, which runs etcd.
# Each has a rootless node, whose pods reach the other node's by VXLAN over slirp4netns.
#
#   test host  203.0.113.254
#   host N     203.0.113.N
#   node N     10.0.2.100 on tap0; its pods are in 10.244.N.0/24, on cni0
. etcd.sh

etcd_flags=(--unsafe-no-fsync)
pod_port=8473
shared=$LAB/shared # hosts, nodes and pods all see it
declare -a hosts

clean_up() {
	local status=$? n

	[ "$status" = 0 ] || find "$shared" -name '*.log' ! -name setup.log -size +0 -exec tail -vn 12 {} + | cut -c -400 >&2
	for n in "${!hosts[@]}"; do
		stop_host "$n" 2>/dev/null
	done
	# The apiserver would take a minute to stop.
	[ -z "${apiserver:-}" ] || kill -KILL "$apiserver"
	end_jobs 2>/dev/null
	ip link delete switch
	assert_no_sanitizer_spoke "$shared"/*.log
}

begin() {
	rm -rf "$shared"
	as-user mkdir "$shared"
	cd "$shared" || exit
	trap clean_up EXIT
	make_switch
	start_etcd
}

# keys_are START COUNT
keys_are() {
	[ "$(count_keys "$1")" = "$2" ]
}

# start_host N: the user has a home and a runtime folder of its own there
start_host() {
	# shellcheck disable=SC2016
	unshare --net --mount --pid --mount-proc --fork --kill-child --propagation slave bash -ec '
		mount -t tmpfs -o uid=tester,mode=700 host "/run/user/$(id -u tester)"
		cp -a "$LAB/home" "home$0"
		mount --bind "home$0" "$LAB/home"
		mount -t tmpfs -o uid=tester,mode=755 host /mnt
		mount --make-rshared /
		touch "host$0.up"
		while :; do sleep 1000; done' "$1" &
	wait_for test -e "host$1.up"
	hosts[$1]=$(pgrep -P $!)
	plug_in "$1" "/proc/${hosts[$1]}/ns/net"
}

# stop_host N: as in a power cut, with no goodbye on the wire
stop_host() {
	ip link delete "cable$1"
	kill -KILL "${hosts[$1]}"
	unset "hosts[$1]"
}

# on_host N [NAME=VALUE]... COMMAND...: as the user
on_host() {
	nsenter -t "${hosts[$1]}" --net --mount --pid --wd as-user "${@:2}"
}

# start_supervisor N. With $as_service it is started again, with its descriptors, when it ends; that
# manager has room for a few pods only.
start_supervisor() {
	local starter=(as-user)

	[ -z "${as_service:-}" ] || starter=(manager "$sock" 80)
	nsenter -t "${hosts[$1]}" --net --mount --pid --wd "${starter[@]}" \
		b4ns-supervisor --etcd "$etcd_url" --node-address "203.0.113.$1" --etcd-ttl 5 \
		--pod-port "$pod_port" --debug >/dev/null 2>>"supervisor$1.log" &
	disown
	wait_for status "$1" -e '.supervisors[0].worker_pid' >/dev/null 2>&1
}

# status N [JQ_ARGUMENT...]
status() {
	on_host "$1" b4ns status --json | jq -r "${@:2}"
}

# count N PATH: the connections of all that host's containers that took this path
count() {
	# shellcheck disable=SC2016
	status "$1" --arg path "$2" '[.containers[].connections[] | select(.path == $path).count] | add // 0'
}

# restart N pid|worker_pid SIGNAL: ends the whole supervisor, or its worker, and waits for the next
restart() {
	local old

	old=$(status "$1" ".supervisors[0].$2")
	on_host "$1" kill "-$3" "$old"
	wait_for status "$1" -e ".supervisors[0].$2 | . and . != $old" >/dev/null 2>&1
}

# What pods could leave behind on each host: containers, ports, our files, and the descriptors of
# the supervisor's processes that are namespaces, seccomp listeners or journals.
holdings() {
	local n pid

	for n in 1 2; do
		status "$n" '.containers | length'
		on_host "$n" ss -Hltun | awk '{ print $1, $5 }' | sort
		on_host "$n" find "$run_dir/b4ns" ! -type d | sort
		for pid in $(status "$n" '.supervisors[0] | .pid, .worker_pid'); do
			nsenter -t "${hosts[$n]}" --mount find "/proc/$pid/fd" -printf '%l\n' |
				grep -cE '^net:|seccomp|memfd' || true
		done
	done
}

holdings_are() {
	holdings | diff - <(echo "$1") >holdings.log
}

# start_node N rootlesskit|container
start_node() {
	make_shell "node$1"
	case $2 in
	rootlesskit)
		on_host "$1" rootlesskit --net slirp4netns --mtu 65520 --disable-host-loopback \
			--port-driver builtin --publish 0.0.0.0:8472:8472/udp --propagation rslave \
			--copy-up /etc --copy-up /run --copy-up /var/lib --copy-up /var/log \
			node "$1" >>"node$1.log" 2>&1 &
		;;
	container)
		nsenter -t "${hosts[$1]}" --net --mount --pid in-container --privileged \
			--network slirp4netns --publish 8472:8472/udp --annotation bypass4netns.nested=true \
			--volume /mnt:/mnt --tmpfs /var/lib --tmpfs /var/log -- \
			node "$1" >>"node$1.log" 2>&1 &
		;;
	esac
	on_node "$1" true
}

# on_node N COMMAND...: as the node's root
on_node() {
	inside "node$1" "${@:2}"
}

# spawn SHELL LOG COMMAND...: leaves it running in that pod or node
spawn() {
	inside "$1" "setsid -f ${*:3} >>$2.log 2>&1 </dev/null"
}

# network_config N [PLUGIN...]: a CNI configuration list, as flannel would write it
network_config() {
	jq -n --arg subnet "10.244.$1.0/24" '{cniVersion: "1.0.0", name: "pods", plugins: ([{
		type: "bridge", bridge: "cni0", isDefaultGateway: true, hairpinMode: true, mtu: 1450,
		ipam: {type: "host-local", $subnet}
	}] + [$ARGS.positional[] | {type: .,
		capabilities: {portMappings: true, "io.kubernetes.cri.pod-annotations": true}}])}' --args "${@:2}"
}

# A pod or node runs "pod-shell NAME", and so whatever `inside NAME COMMAND...` sends it.
make_shell() {
	as-user mkfifo "$1.in" "$1.out"
}

inside() {
	local output

	# shellcheck disable=SC2016
	output=$(timeout "$((2 * ${PATIENCE:-30}))" sh -c 'echo "$1" >"$0.in"; cat "$0.out"' "$1" "${*:2}; echo \" \$?\"")
	printf %s "${output% *}"
	[ "${output##* }" = 0 ]
}

# serve POD PORT: starts a server in it, which answers with the pod's name
serve() {
	spawn "$1" "$1" talk serve "$1" "$2"
	wait_for listening "$2" inside "$1"
}

# answers POD IP PORT PATTERN
answers() {
	local answer

	answer=$(inside "$1" talk ask "$2" "$3") || true
	echo "$answer" >answer.log
	# shellcheck disable=SC2053
	[[ $answer == $4 ]]
}
