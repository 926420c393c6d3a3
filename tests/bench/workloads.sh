# shellcheck shell=bash disable=SC2034,SC2154
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# What runs in the boxes and against them. Each function gets the row's arguments.
#
#   prepare_WORKLOAD    once, before the boxes open
#   serve_WORKLOAD      once for each box
#   measure_WORKLOAD    prints a rate, and the gigabytes or operations that were done
#   finish_WORKLOAD     once, before the boxes close

remote=198.51.100.1

# server COMMAND...: starts it in the box, and waits until it listens on $port
server() {
	tell start "$@" && await is_listening
}

# Some modes move the listener to the host.
is_listening() {
	listening "$port" inside || { [[ $mode == peer || $mode == direct ]] && listening "$host_port"; }
}

# remote_server PORT COMMAND...
remote_server() {
	on-remote "${@:2}" >/dev/null 2>&1 &
	await listening "$1" on-remote
}

# ---- iperf3

iperf_figures() {
	jq -r '.end.sum_received | "\(.bits_per_second / 1e9) \(.bytes / 1e9)"'
}

prepare_iperf_out() { remote_server 5201 iperf3 -s; }
measure_iperf_out() { inside iperf3 -Jc "$remote" -t "$DURATION" "$@" | iperf_figures; }

serve_iperf_in() { server iperf3 -s -p "$port"; }
measure_iperf_in() {
	on-remote timeout $((DURATION + 10)) iperf3 -Jc "$1" -p "$host_port" -t "$DURATION" | iperf_figures
}

# ---- Our own load

prepare_outbound() { remote_server 7000 load tcp-echo 7000; }
measure_outbound() { inside load "$1" "$DURATION" "$remote" 7000 "${2:-0}"; }

measure_local() { inside load "$1" "$DURATION"; }

serve_udp() { tell start load udp-echo "$port" && sleep 0.2; }
measure_udp() { on-remote load udp "$DURATION" 192.0.2.1 "$host_port"; }

serve_inbound() { server load tcp-echo "$port"; }
measure_inbound() { on-remote load "$1" "$DURATION" 192.0.2.1 "$host_port"; }

serve_gopher() { server gopher serve "$port"; }
measure_gopher() { on-remote load greeted "$DURATION" 192.0.2.1 "$host_port" 8; }

prepare_sibling() {
	local box=$LAB/sibling port=7000

	make_box
	podman_box --network bridge --ip 10.88.0.200
	server load tcp-echo "$port"
}
measure_sibling() { inside load churn "$DURATION" 10.88.0.200 7000; }

# A second cable, which holds each packet for 10 ms in each direction. The host's end is a veth,
# since a tap would count as a tunnel.
prepare_delayed() {
	ip link add slow up type veth peer name slow netns remote
	ip address add 203.0.113.1/24 dev slow
	on-remote sysctl -qw net.ipv4.conf.all.arp_ignore=1
	on-remote ip -batch - <<-END
		link add splice up type bridge
		tuntap add near mode tap
		tuntap add far mode tap
		link set slow up master splice
		link set near up master splice
		link set far up
		address add 203.0.113.2/24 dev far
	END
	on-remote vde_switch --daemon --pidfile "$LAB/hub.$row.pid" --hub --tap near --sock "$LAB/hub.$row" </dev/null
	await test -S "$LAB/hub.$row/ctl"
	sleep infinity | on-remote wirefilter -v "$LAB/hub.$row:tap://far" -d 10 &>/dev/null &
	cable=($! "$(<"$LAB/hub.$row.pid")")
	remote=203.0.113.2
	prepare_outbound
	prepare_iperf_out
}
# With a port, the container is accelerated from the host's second address too.
serve_delayed() { :; }
measure_delayed() {
	if [ "$1" = iperf ]; then
		# The server must have heard of the last run's end.
		sleep 0.5
		measure_iperf_out -O 1
	else
		measure_outbound latency
	fi
}
finish_delayed() {
	kill -KILL "${cable[@]}"
	ip link delete slow
	printf 'link delete %s\n' splice near far | on-remote ip -batch -
}

prepare_ignored() {
	accelerated+=(--annotation "bypass4netns.ignore=$remote")
	prepare_outbound
}
measure_ignored() { measure_outbound churn; }

prepare_routes() {
	local i

	for ((i = 0; i < $1; i++)); do
		echo "route add 172.16.$((i / 250)).$((i % 250))/32 dev lo"
	done >routes
	ip -batch routes
	prepare_outbound
}
serve_routes() { [ "$mode" = host ] || inside ip -batch "$LAB/routes"; }
measure_routes() { measure_outbound churn; }
finish_routes() { ip route flush root 172.16.0.0/16; }

# The others belong to the same supervisor, and wait in accept(2).
prepare_crowd() { prepare_outbound; }
serve_crowd() {
	local i

	box_bundle "$(as-user b4ns profile --oci --listener-socket "$box/socket")" '{}' \
		load tcp-echo 7000
	for ((i = 1; i < $1; i++)); do
		as-user crun --cgroup-manager=disabled run --no-new-keyring --detach \
			--bundle "$box/bundle" --pid-file "$box/crowd.$i" "$row-$i" || return
	done
}
measure_crowd() { measure_outbound churn; }
finish_crowd() {
	local file

	for file in "$LAB"/profile/crowd.*; do
		[ ! -e "$file" ] || kill -KILL "$(<"$file")"
	done
}

# ---- nginx

# nginx_conf FILE PORT LOCATION_DIRECTIVE
nginx_conf() {
	cat >"$1" <<-END
		daemon off; master_process off; user root; pid $1.pid; worker_rlimit_nofile 16000;
		events { worker_connections 16000; }
		http {
			access_log off; keepalive_requests 1000000; keepalive_timeout 600;
			client_body_temp_path $1.d; proxy_temp_path $1.d; fastcgi_temp_path $1.d;
			uwsgi_temp_path $1.d; scgi_temp_path $1.d;
			server {
				listen $2; listen [::]:$2;
				location / { $3; }
				location /idle { return 204; }
			}
		}
	END
}

# start_nginx LOCATION_DIRECTIVE
start_nginx() {
	nginx_conf "$box/nginx.conf" "$port" "$1"
	# The peer gives every socket on the port to one IPv4 host port.
	[ "$mode" != peer ] || sed -i 's/listen \[::\]:[0-9]*;//' "$box/nginx.conf"
	server nginx -e stderr -c "$box/nginx.conf"
}

# run_wrk ADDRESS CLIENTS CONNECTION: prints requests, gigabytes and seconds, unless one was bad
run_wrk() {
	local address=$1

	[[ $address != *:* ]] || address=[$address]
	cat >wrk.lua <<-'END'
		function done(summary)
			if summary.errors.status == 0 then
				print("figures", summary.requests, summary.bytes / 1e9, summary.duration / 1e6)
			end
		end
	END
	on-remote wrk -s wrk.lua -t 1 -d "$DURATION" -c "$2" -H "Connection: $3" \
		"http://$address:$host_port/file" | sed -n 's/^figures//p'
}

make_file() {
	mkdir -p www
	head -c "$1" /dev/zero >www/file
}

prepare_nginx() { make_file "$2"; }
serve_nginx() { start_nginx "root $LAB/www"; }
measure_nginx() { run_wrk "$1" "$3" "$4" | awk '{ print $1 / $3, $1 }'; }

prepare_saturated() { make_file 6; }
serve_saturated() { serve_nginx; }
measure_saturated() {
	local i

	for ((i = 0; i < 4; i++)); do
		tell start timeout "$DURATION" sh -c 'while :; do :; done'
	done
	measure_nginx 192.0.2.1 - 32 close
}

prepare_download() { make_file "$1"; }
serve_download() { start_nginx "root $LAB/www; sendfile on"; }
measure_download() { run_wrk 192.0.2.1 8 keep-alive | awk '{ print $2 * 8 / $3, $2 }'; }

prepare_proxy() {
	nginx_conf "$LAB/upstream.conf" 7001 "return 200 hello"
	remote_server 7001 nginx -e stderr -c "$LAB/upstream.conf"
}
serve_proxy() {
	start_nginx "proxy_pass http://$remote:7001" || return
	# From inside, so that no forwarder has to hold them.
	if [ "$mode" = host ]; then
		on-remote load hold 192.0.2.1 "$port" "$1" >>"$box/log" &
	else
		tell start load hold 127.0.0.1 "$port" "$1"
	fi
	await grep -q holding "$box/log"
}
measure_proxy() { measure_nginx 192.0.2.1 - 32 keep-alive; }

# ---- Databases

# redis_figures RUNNER ADDRESS PORT
redis_figures() {
	local requests=$((DURATION * 40000))

	"$1" timeout $((DURATION * 20)) redis-benchmark -h "$2" -p "$3" -t get -n "$requests" --csv |
		awk -F'"' -v requests="$requests" '$2 == "GET" { print $4, requests }'
}

serve_redis() { server redis-server --port "$port" --protected-mode no; }
measure_redis() { redis_figures on-remote "$1" "$host_port"; }

serve_memcached() { server memcached -u root -l 0.0.0.0 -p "$port" -t 1; }
measure_memcached() {
	on-remote timeout $((DURATION + 10)) memcaslap -s "192.0.2.1:$host_port" -t "${DURATION}s" -X 100 |
		awk '/^Run time/ { print $7, $5 }'
}

prepare_postgres() {
	postgres=$(echo /usr/lib/postgresql/*/bin | awk '{ print $NF }')
	rm -rf database
	as-user "$postgres/initdb" --no-sync --auth trust --locale C database >/dev/null
	echo "host all all 0.0.0.0/0 trust" >>database/pg_hba.conf
}
serve_postgres() {
	local client=(-h 192.0.2.1 -p "$host_port" -U tester)

	cp -a database "$box"
	# PostgreSQL does not run as root.
	server unshare --map-user 1 "$postgres/postgres" -D "$box/database" -p "$port" -h 0.0.0.0 -k /tmp -F &&
		await on-remote pg_isready -q "${client[@]}" -d postgres &&
		on-remote pgbench -iq "${client[@]}" postgres
}
measure_postgres() {
	on-remote timeout $((DURATION + 10)) pgbench -nS -c 8 -T "$DURATION" -h 192.0.2.1 -p "$host_port" \
		-U tester postgres |
		awk '/actually processed/ { count = $NF } /^tps/ { print $3, count }'
}

# ---- A container's start

# The plain container knows nothing of the wrapper.
measure_start() {
	local runs=$((DURATION * 5)) podman=(CONTAINERS_CONF="$LAB/plain.conf" podman run) root start i

	[ "$mode" = pasta ] || podman=(podman run "${accelerated[@]}")
	root=$(make-rootfs)
	start=${EPOCHREALTIME/./}
	for ((i = 0; i < runs; i++)); do
		as-user "${podman[@]}" --rm --volume /usr:/usr:ro -p 9000:80 --rootfs "$root" true || return
	done
	echo "$(((${EPOCHREALTIME/./} - start) / runs / 1000)) $runs"
}

# ---- Two nodes: the server is in a second box, on the remote test host

etcd_url=http://192.0.2.2:2379
declare -A far_address=([host]=192.0.2.2 [vxlan]=10.9.0.2 [profile]=10.0.9.100)

prepare_nodes() {
	rm -rf etcd.data
	remote_server 2379 etcd --data-dir etcd.data --listen-client-urls "$etcd_url" \
		--advertise-client-urls "$etcd_url" --max-txn-ops 10000
	await etcdctl --endpoints "$etcd_url" endpoint health >/dev/null 2>&1
	supervisor_flags=(--etcd "$etcd_url" --node-address 192.0.2.1)
}

# far_server COMMAND...
far_server() {
	local box=$box-far where=on-remote

	make_box
	if [ "$mode" = profile ]; then
		supervise -p "$publish" --etcd "$etcd_url" --node-address 192.0.2.2 &&
			podman_box "$profile" --network slirp4netns:cidr=10.0.9.0/24
	else
		"open_$mode"
	fi
	[ "$mode" != vxlan ] || join_overlay 2
	server "$@" && sleep 0.2
}

prepare_nodes_iperf() { prepare_nodes; }
serve_nodes_iperf() { far_server iperf3 -s -p "$port"; }
measure_nodes_iperf() {
	inside iperf3 -Jc "${far_address[$mode]}" -p "$port" -t "$DURATION" | iperf_figures
}

prepare_nodes_redis() { prepare_nodes; }
serve_nodes_redis() { far_server redis-server --port "$port" --protected-mode no; }
measure_nodes_redis() { redis_figures inside "${far_address[$mode]}" "$port"; }

prepare_entries() {
	prepare_nodes
	prepare_outbound
	awk -v count="$1" -v target="$remote:7000" 'BEGIN {
		for (i = count - 1; i >= 0; i--)
			printf "%sput /bypass4netns/v1/ports/10.%d.%d.%d:80/bench %s\n%s",
				i == count - 1 || i % 5000 == 4999 ? "\n" : "",
				64 + i / 62500, i / 250 % 250, i % 250 + 1, target,
				i % 5000 ? "" : "\n\n\f"
	}' | while IFS= read -rd $'\f' batch; do
		etcdctl --endpoints "$etcd_url" --command-timeout 60s txn <<<"$batch" >/dev/null
	done
}
serve_entries() {
	[ "$mode" = host ] || await inside timeout 1 load churn 0.01 10.64.0.1 80
}
measure_entries() {
	if [ "$mode" = host ]; then
		measure_outbound churn
	else
		inside load churn "$DURATION" 10.64.0.1 80
	fi
}

prepare_change() {
	prepare_entries 10
	ip route add unreachable 10.96.0.0/16
}
measure_change() {
	local service=10.96.0.$((round + 1)) start=${EPOCHREALTIME/./}

	on-remote b4ns service add --etcd "$etcd_url" "$service:80=$remote:7000" &&
		await inside load churn 0.0001 "$service" 80 >/dev/null &&
		echo "$(((${EPOCHREALTIME/./} - start) / 1000)) 1"
}
finish_change() { ip route flush type unreachable; }
