# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# For tests of several hosts: a bridge on the test host, and etcd at the bridge's address.
. lab.sh

switch=203.0.113.254
etcd_url=http://$switch:2379
keys=/bypass4netns/v1
etcd_flags=() etcdctl_flags=()

make_switch() {
	ip link add switch up type bridge
	ip address add "$switch/24" dev switch
}

# plug_in N NAMESPACE_FILE: as 203.0.113.N, by cableN
plug_in() {
	ip link add "cable$1" up master switch type veth peer eth0 netns "$2"
	nsenter --net="$2" ip -batch - <<-END
		link set lo up
		link set eth0 up
		address add 203.0.113.$1/24 dev eth0
		route add default via $switch
	END
}

# start_etcd: with $etcd_flags, as the job $etcd
start_etcd() {
	etcd --data-dir data --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
		--heartbeat-interval 20 --election-timeout 200 "${etcd_flags[@]}" 2>>etcd.out &
	etcd=$!
	await_etcd
}

await_etcd() {
	wait_for ctl --dial-timeout 300ms endpoint health 2>/dev/null
}

kill_etcd() {
	kill -KILL "$etcd"
	wait "$etcd" || true
}

ctl() {
	etcdctl --endpoints "$etcd_url" "${etcdctl_flags[@]}" "$@"
}

# count_keys START
count_keys() {
	ctl get --prefix --keys-only "$keys/$1" | grep -c .
}

# assert_no_sanitizer_spoke LOG...: nobody sees the status of these supervisors
assert_no_sanitizer_spoke() {
	assert_fails grep -E 'Sanitizer|runtime error' "$@"
}
