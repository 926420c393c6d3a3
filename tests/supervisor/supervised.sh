# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# What the supervisor's tests share. Each test starts a supervisor of its own.
. lab.sh

remote=198.51.100.1
profile=(--security-opt "seccomp=$LAB/profile.json")
keeper='' container='' pod='' netns=''

# Containers outlive podman's client, so each test ends them itself.
clean_up() {
	touch stop
	[ -z "$container" ] || as-user podman logs "$container" || true
	[ -z "$container" ] || as-user podman rm --all --force --time 0 >/dev/null
	end_jobs
}

begin() {
	rm -f stop
	: | tee holding >log
	trap 'cat holding log; as-user b4ns status || true; clean_up' EXIT
}

# figure TEXT: shown even if the test passes, in a script that has said "exec 3>&1"
figure() {
	echo "# $*" >&3
}

# start_keeper [NAME=VALUE]... PROGRAM [OPTION]...: and waits for $sock
start_keeper() {
	begin
	as-user "$@" >>log 2>&1 &
	keeper=$!
	wait_for test -S "$sock"
}

# start_supervisor [OPTION]...
start_supervisor() {
	start_keeper b4ns-supervisor "$@"
}

# A sanitizer's finding in either process makes this fail too.
stop_supervisor() {
	kill "$keeper"
	wait "$keeper"
}

start_remote_echo() {
	on-remote traffic serve "$remote" 7 >/dev/null &
	wait_for listening 7 on-remote
}

# start_container [PODMAN_FLAG]...: a real one, with an echo server on its port 80
start_container() {
	[ -s profile.json ] || as-user b4ns profile >profile.json
	container=$(in-container --detach "${profile[@]}" "$@" -- traffic serve 0.0.0.0 80)
}

# inside COMMAND...: as an exec session
inside() {
	as-user podman exec "$container" "$@"
}

# init_of CONTAINER: the id of its first process
init_of() {
	as-user podman inspect --format '{{.State.Pid}}' "$1"
}

# in_network_of CONTAINER COMMAND...: as the host's root
in_network_of() {
	nsenter --net --target "$(init_of "$1")" "${@:2}"
}

# tenant ID ANNOTATIONS COMMAND...: a container without an engine or a network, in a few ms
tenant() {
	as-user unshare --user --map-root-user --net courier run "$sock" "$1" creating "${@:2}"
}

# start_tenant ID ANNOTATIONS COMMAND...: the same as a job, whose id is that of COMMAND
start_tenant() {
	as-user unshare --user --map-root-user --net courier run "$sock" "$1" creating "${@:2}" &
}

# start_pod: a namespace with a way out, whose one process is under no filter of ours
start_pod() {
	container=$(in-container --detach -- sleep 300)
	pod=$(init_of "$container")
	netns=/proc/$pod/ns/net
}

# start_bare_pod: the same with no way out, in a few ms
start_bare_pod() {
	start_holder
	# shellcheck disable=SC2034 # the tests use it
	pod=$holder netns=/proc/$holder/ns/net
}

# start_in_pod COMMAND...: as a job
start_in_pod() {
	as-user nsenter --target "$pod" --user --net --preserve-credentials "$@" &
}

# status FILTER
status() {
	as-user b4ns status --json | jq -cr "$1"
}

# status_is FILTER VALUE
status_is() {
	[ "$(status "$1")" = "$2" ]
}

has_containers() {
	status_is '.containers | length' "$1"
}

# counted PATH: how many connections took it
counted() {
	status "[.containers[].connections[] | select(.path == \"$1\").count] | add // 0"
}

logged() {
	grep -qF -- "$1" log
}

# answers PORT: does the echo server answer the remote there?
answers() {
	on-remote timeout 10 traffic dial 192.0.2.1 "$1" 1
}

# The keeper may have inherited a child from the shell that became it.
worker() {
	pgrep --oldest -P "$keeper" -x 'b4ns-supervisor|bypass4netnsd'
}

# descriptors PID
descriptors() {
	find "/proc/$1/fd" -mindepth 1 | wc -l
}

# holdings: the descriptors, threads and children of both processes
holdings() {
	local pid

	for pid in "$keeper" "$(worker)"; do
		printf '%s/%s/%s ' "$(descriptors "$pid")" \
			"$(find "/proc/$pid/task" -mindepth 1 -maxdepth 1 | wc -l)" \
			"$(pgrep -cP "$pid" || true)"
	done
}

holds() {
	[ "$(holdings | tee holding)" = "$1" ]
}

# memory FIELD: the sum over both processes, in KiB
memory() {
	awk -v field="$1:" '$1 == field { sum += $2 } END { print sum }' \
		"/proc/$keeper/smaps_rollup" "/proc/$(worker)/smaps_rollup"
}

has_new_worker() {
	local now

	now=$(worker) && [ "$now" != "$1" ]
}

# replace_worker: kills it, and waits for the next
replace_worker() {
	local old

	old=$(worker)
	kill -KILL "$old"
	wait_for has_new_worker "$old"
}
