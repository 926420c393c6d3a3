# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Shared by the tests of this folder, in the lab. A test names its engine's client in $engine.
# shellcheck source=../cli/cli.sh
. cli.sh

engine=podman
# shellcheck disable=SC2034
{
	on=(--annotation bypass4netns=true)
	off=(--annotation bypass4netns=false)
}

ctl() {
	as-user DOCKER_HOST="unix://$run_dir/docker.sock" timeout 120 "$engine" "$@"
}

# make_root DIR PROGRAM...: a root file system with busybox, those programs and their libraries
make_root() {
	local program libraries

	mkdir -p "$1"/{bin,etc,tmp}
	chmod 1777 "$1/tmp"
	cp /etc/passwd /etc/group "$1/etc"
	for program in busybox "${@:2}"; do
		program=$(command -v "$program")
		cp "$program" "$1/bin"
		mapfile -t libraries < <(ldd "$program" 2>/dev/null | grep -o '/[^ ]*' || true)
		[ "${#libraries[@]}" = 0 ] || cp --parents "${libraries[@]}" "$1"
	done
	for program in $(busybox --list); do
		[ -e "$1/bin/$program" ] || ln -s busybox "$1/bin/$program"
	done
}

# import_image DIR: under the name of that folder
import_image() {
	tar -C "$1" --owner=0 --group=0 -c . | ctl import - "localhost/$1" &>/dev/null
}

make_probe_image() {
	make_root probe probe socat
	import_image probe
}

# serve NAME FLAG...: starts a server on port 80, or $PORT, which remove_all removes
serve() {
	trap remove_all EXIT
	ctl run --detach --name "$@" localhost/probe probe serve "${PORT:-80}"
}

remove_all() {
	local ids

	if [ "$engine" = podman ]; then
		ctl pod rm --all --force --time 0
		ctl rm --all --force --depend --time 0
	else
		mapfile -t ids < <(ctl ps --all --quiet)
		[ "${#ids[@]}" = 0 ] || ctl rm --force "${ids[@]}"
	fi
	end_jobs
}

# dial FLAG...: what a new container makes of a connection to the remote
# shellcheck disable=SC2120
dial() {
	ctl run --rm "$@" localhost/probe probe dial "${remote[@]}"
}

# dial_in NAME: the same, for an exec session
dial_in() {
	ctl exec "$1" probe dial "${remote[@]}"
}

# make_context IMAGE: for a build that connects to the remote
make_context() {
	mkdir context
	printf 'FROM localhost/%s\nRUN probe dial %s\n' "$1" "${remote[*]}" >context/Dockerfile
}

# crash NAME: kills the container behind its engine's back
crash() {
	local first

	first=$(ctl inspect --format '{{.State.Pid}}' "$1")
	kill -KILL "$first"
	wait_for test ! -e "/proc/$first"
}

# port_holder PORT: the name of a process that listens at the test host's port
port_holder() {
	ss -Hltnp "sport = :$1" | grep -oP '\(\("\K[^"]*' | sed -n 1p
}

# assert_ours PORT...
assert_ours() {
	local port

	for port; do
		assert_visit "$port" "$handed_over"
	done
}

# assert_forwarded PORT: it works, and the engine's own forwarder serves it
assert_forwarded() {
	assert_contains "$(wait_for visit "$1")" slow
	[[ $(port_holder "$1") =~ ^(pasta|passt|rootless|exe) ]] || fail "port $1 is held by $(port_holder "$1")"
}

# assert_no_start PART FLAG...
assert_no_start() {
	local output

	output=$(ctl run --rm "${@:2}" localhost/probe echo has run 2>&1) && fail "it started with ${*:2}"
	assert_contains "$output" "$1"
	[[ $output != *"has run"* ]]
}

# host_port NAME PORT: as the engine lists it
host_port() {
	ctl port "$1" "$2" | sed -n '1s/.*://p'
}

# serve_udp NAME FLAG...: tells each client of its UDP port 53 its address
serve_udp() {
	trap remove_all EXIT
	# shellcheck disable=SC2016 # socat's shell expands it
	ctl run --detach --name "$@" localhost/probe \
		socat UDP4-RECVFROM:53,fork 'SYSTEM:read line; echo $SOCAT_PEERADDR'
}

visit_udp() {
	echo | on-remote socat -t 0.3 - "UDP4:192.0.2.1:$1" 2>/dev/null | grep .
}

start_supervisor() {
	as-user b4ns-supervisor 2>>"$LAB/supervisor.log" &
	# shellcheck disable=SC2034
	supervisor=$!
	wait_for test -S "$sock"
}

# Docker covers /run, and with it the user's home.
move_dockers_data() {
	as-user mkdir -p home/.config/docker
	jq -n '{"data-root": "\(env.STORE)/docker", "exec-opts": ["native.cgroupdriver=cgroupfs"]}' |
		as-user tee home/.config/docker/daemon.json >/dev/null
}

# start_docker [NAME=VALUE]...
# shellcheck disable=SC2120
start_docker() {
	engine=docker
	as-user "$@" /usr/share/docker.io/contrib/dockerd-rootless.sh &>>"$LAB/dockerd.log" &
	PATIENCE=90 wait_for ctl info &>/dev/null
}

stop_docker() {
	local daemon

	daemon=$(<"$run_dir/docker.pid")
	kill "$daemon"
	wait_for none_running dockerd
	wait_for none_running rootlesskit
}

# under_manager "$@": runs this script again, as in a session of the user's real systemd. Our units
# are installed, and none is enabled.
under_manager() {
	local systemd session

	[ -z "${MANAGED:-}" ] || return 0
	trap 'gone "$manager" || { kill "$manager"; wait "$manager"; }' EXIT
	start_user_manager "$B4NS_PREFIX"/lib/systemd/user/b4ns-supervisor.*
	systemd=$(pgrep --oldest --exact systemd)
	session=/proc/$systemd/root/sys/fs/cgroup/session
	install -d -o tester "$session"
	(
		echo "$BASHPID" >"$session/cgroup.procs"
		MANAGED=1 exec nsenter --target "$systemd" --mount --cgroup --wdns="$LAB" "$0" "$@"
	)
	exit
}

# add_service NAME COMMAND: a unit like those that the engines' set-up tools write
add_service() {
	printf '[Service]\nEnvironment=PATH=/usr/sbin:/usr/bin\nExecStart=%s\nDelegate=yes\nKillMode=mixed\n' \
		"$2" >"$LAB/home/.config/systemd/user/$1.service"
	user_systemctl daemon-reload
}
