# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# What the shell tests of more than one folder start and stop in the lab.
. tap.sh

run_dir=/run/user/$(id -u tester)
sock=$run_dir/bypass4netns.sock
# For socat: answers with the client's address.
# shellcheck disable=SC2016,SC2034 # socat's shell expands it
tell_address='SYSTEM:echo $SOCAT_PEERADDR'

gone() {
	! kill -0 "$1" 2>/dev/null
}

# none_running PATTERN: no live process has such a name
none_running() {
	! pgrep --runstates R,S,D,T "$1" >/dev/null
}

# signal_supervisors SIGNAL: also those that are no jobs of ours, since a client has started them
signal_supervisors() {
	local pid

	for pid in $(as-user b4ns status --json | jq '.supervisors[].pid'); do
		kill "-$1" "$pid"
	done
}

stop_supervisors() {
	signal_supervisors TERM
	wait_for none_running b4ns
}

# start_mock_manager [SUPERVISOR_OPTION]...: a supervisor under supervisor/manager.c, with port 80
start_mock_manager() {
	: >notified
	manager "$sock" 80 b4ns-supervisor "$@" >notified 2>>log &
	wait_for grep -q READY=1 notified
}

user_systemctl() {
	as-user timeout 120 systemctl --user "$@"
}

# start_user_manager [UNIT_FILE]...: the user's real systemd, as the job $manager
start_user_manager() {
	rm -rf home/.config/systemd
	as-user mkdir -p home/.config/systemd/user
	[ $# = 0 ] || cp "$@" home/.config/systemd/user
	user-manager &>>log &
	manager=$!
	wait_for user_manager_is_up
}

user_manager_is_up() {
	if gone "$manager"; then
		wait "$manager" || [ $? != 77 ] || skip "this machine has no cgroup v2 to give to a user"
		fail "systemd has ended"
	fi
	user_systemctl is-active --quiet default.target 2>/dev/null
}

# start_holder: makes user and network namespaces, which the job $holder holds
start_holder() {
	as-user unshare --map-root-user --net sleep 300 &
	holder=$!
	wait_for grep -qx sleep "/proc/$holder/comm"
}

# attach_slirp4netns PID: gives its network a way out
attach_slirp4netns() {
	as-user slirp4netns --configure --mtu=65520 --disable-host-loopback --ready-fd=3 "$1" tap0 \
		3>"$LAB/ready.$1" &>/dev/null &
	wait_for test -s "$LAB/ready.$1"
}

start_network() {
	start_holder
	attach_slirp4netns "$holder"
}
