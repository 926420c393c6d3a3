# shellcheck shell=bash disable=SC2034
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Nodes are network namespaces on a bridge of the test host, which also runs etcd.
#
#   etcd     203.0.113.254
#   node N   203.0.113.N, 2001:db8:2::N    its container is at 10.0.N.100
#
# Nothing routes 10.0.0.0/8, so whatever reaches such an address has been redirected.
. etcd.sh

on_node() {
	nsenter --net="/run/netns/node$1" "${@:2}"
}

make_network() {
	local n

	make_switch
	for n in 1 2 3 4; do
		ip netns add "node$n"
		plug_in "$n" "/run/netns/node$n"
		on_node "$n" ip address add "2001:db8:2::$n/64" dev eth0 nodad
		on_node "$n" ip route add unreachable 10.0.0.0/8
	done
	# The first podman command sets up its namespaces, and must not race another.
	as-user podman unshare true
}

# kill_node N: all of its processes at once, as in a power cut
kill_node() {
	local pids

	mapfile -t pids < <(ip netns pids "node$1")
	[ ${#pids[@]} = 0 ] || kill -KILL "${pids[@]}" 2>/dev/null || true
}

clean_up() {
	local status=$? job file

	[ "$status" = 0 ] || tail -n 15 ./*.log
	for file in ./*.pid; do
		[ ! -s "$file" ] || kill -KILL "$(<"$file")" 2>/dev/null || true
	done
	for job in $(jobs -p); do
		kill -CONT "$job" 2>/dev/null || true
	done
	end_jobs
	nft flush ruleset
	assert_no_sanitizer_spoke ./*.log
}

# Each test has a folder of its own.
begin() {
	cd "$(as-user mktemp -d -p "$LAB")" || exit
	touch test.log
	trap clean_up EXIT
}

# has_key START [COUNT]
has_key() {
	[ "$(count_keys "$1")" -ge "${2:-1}" ]
}

service() {
	as-user b4ns service --etcd "$etcd_url" "$@"
}

# start_supervisor N [FLAG...]: leaves its process in supervisors[N]
start_supervisor() {
	rm -f "$1.socket"
	nsenter --net="/run/netns/node$1" as-user b4ns-supervisor --listener-socket "$PWD/$1.socket" \
		"${@:2}" 2>>"$1.log" &
	supervisors[$1]=$!
	wait_for test -S "$1.socket"
}

# start_container NAME N [PODMAN_FLAG...]: on node N; it runs what `inside NAME` sends it
start_container() {
	as-user b4ns profile --multinode --listener-socket "$PWD/$2.socket" >"$1.json"
	[[ $* == *--network* ]] || set -- "$@" --network "slirp4netns:cidr=10.0.$2.0/24"
	nsenter --net="/run/netns/node$2" in-container --security-opt "seccomp=$PWD/$1.json" \
		--pidfile "$PWD/$1.pid" --cidfile "$PWD/$1.id" "${@:3}" -- \
		socat -t 60 "UNIX-LISTEN:$PWD/$1.shell,fork" EXEC:sh,stderr >>test.log 2>&1 &
}

# inside NAME COMMAND...
inside() {
	local output

	output=$(echo "${*:2}; echo \" \$?\"" |
		socat -t 60 - "UNIX-CONNECT:$1.shell,retry=1500,interval=0.02")
	[ "${output% *}" = "" ] || echo "${output%$'\n' *}"
	[ "${output##* }" = 0 ]
}

# serve NAME PORT: starts a server in that container, which answers with its name
serve() {
	inside "$1" "setsid -f talk serve $1 $2 >/dev/null 2>&1 </dev/null"
	wait_for listening "$2" inside "$1"
}

# host_server N NAME PORT: the same on the node itself
host_server() {
	nsenter --net="/run/netns/node$1" talk serve "$2" "$3" &
	wait_for listening "$3" on_node "$1"
}

# start_node N [FLAG...]: a supervisor in the cluster, and a container called N
start_node() {
	start_supervisor "$1" --etcd "$etcd_url" --node-address "203.0.113.$1" "${@:2}"
	start_container "$1" "$1"
}

# start_cluster COUNT [FLAG...]: each container serves port 80, which is published at 8080
start_cluster() {
	local n

	for n in $(seq "$1"); do
		start_node "$n" -p 8080:80 "${@:2}"
	done
	for n in $(seq "$1"); do
		serve "$n" 80
	done
	for n in $(seq "$1"); do
		wait_for reaches $((n % $1 + 1)) "10.0.$n.100" 80 "$n"
	done
}

ask() {
	inside "$1" talk ask "$2" "$3"
}

# reaches CONTAINER IP PORT SERVER
reaches() {
	[[ $(ask "$@") == "$4 sees "* ]]
}

# misses CONTAINER IP PORT
misses() {
	! ask "$@" >/dev/null
}

# is_forgotten CONTAINER IP PORT: the address is no longer redirected, and the slow path fails
is_forgotten() {
	[[ $(ask "$@" || true) == "talk: $2 $3: "*", own socket" ]]
}

# servers CONTAINER IP PORT: who answers six connections
servers() {
	inside "$1" "for i in 1 2 3 4 5 6; do talk ask $2 $3; done" | cut -d ' ' -f 1 | sort | xargs
}

# is_served_by CONTAINER IP PORT SERVERS
is_served_by() {
	[ "$(servers "$1" "$2" "$3")" = "$4" ]
}

make_network
