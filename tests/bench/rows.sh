# shellcheck shell=bash disable=SC2034
# SPDX-License-Identifier: LGPL-2.1-or-later
# What is measured. Workloads are in workloads.sh, and modes in modes.sh.

rows=()
declare -A row_group row_modes row_unit row_text row_workload

# group NAME MODE...
group() {
	group_name=$1 group_modes=${*:2}
}

# row NAME UNIT DESCRIPTION WORKLOAD [ARGUMENT...]
row() {
	rows+=("$1")
	row_group[$1]=$group_name row_modes[$1]=$group_modes
	row_unit[$1]=$2 row_text[$1]=$3 row_workload[$1]=${*:4}
}

group core host pasta slirp4netns peer b4ns
row bulk-out Gbit/s "iperf3, outbound" iperf_out
row bulk-in Gbit/s "iperf3, to a published port" iperf_in 192.0.2.1
row redis requests/s "redis, GET" redis 192.0.2.1
row nginx-keepalive requests/s "nginx, keep-alive, 32 clients" nginx 192.0.2.1 6 32 keep-alive
row nginx-new-32 requests/s "nginx, new connections, 32 clients" nginx 192.0.2.1 6 32 close
row nginx-new-1 requests/s "nginx, new connections, 1 client" nginx 192.0.2.1 6 1 close
row proxy requests/s "nginx as a reverse proxy" proxy 0
row files cycles/s "open, fcntl, close" local files
group core host floor pasta slirp4netns peer b4ns
row churn connections/s "outbound connections" outbound churn
row dial connections/s "the same, as Go dials" outbound dial
row loopback connections/s "to the container's own loopback" local loopback
row unix connections/s "Unix connect and accept" local unix

group latency host pasta b4ns
row p99-out µs "99th percentile, an outbound connection and one exchange" outbound latency
row p99-in µs "the same, to a published port" inbound latency
row delay-bulk Gbit/s "iperf3, outbound, over a link with 20 ms of delay" delayed iperf
row delay-connect µs "99th percentile, an outbound connection over that link" delayed latency

for network in slirp4netns bridge docker; do
	group "$network" "$network" "b4ns-$network"
	row "$network-bulk" Gbit/s "iperf3, outbound" iperf_out
	row "$network-churn" connections/s "outbound connections" outbound churn
	row "$network-nginx" requests/s "nginx, new connections, 32 clients" nginx 192.0.2.1 6 32 close
	[ "$network" != bridge ] || row sibling connections/s "to a sibling on the same network" sibling
done

group paper host pasta peer b4ns
for streams in 2 4 8; do
	row "streams-$streams" Gbit/s "iperf3, $streams streams" iperf_out -P "$streams"
done
row gigabit Gbit/s "iperf3, held to 1 Gbit/s" iperf_out --fq-rate 1G
for size in 1K 100K 10M 100M; do
	row "nginx-${size,}" Gbit/s "nginx, a file of ${size%?} ${size: -1}B" download "$size"
done
row memcached requests/s "memcached, 90% GET" memcached
row pgbench transactions/s "PostgreSQL, pgbench -S" postgres

group interfaces host b4ns profile run plugin dispatch
row api-churn connections/s "outbound connections" outbound churn
row api-nginx requests/s "nginx, new connections, 32 clients" nginx 192.0.2.1 6 32 close

# An IPv6 client and UDP are always relayed.
group relay host pasta b4ns
row relay-bulk Gbit/s "iperf3, IPv6 client" iperf_in 2001:db8::1
row relay-keepalive requests/s "nginx, keep-alive, IPv6" nginx 2001:db8::1 6 32 keep-alive
row relay-new requests/s "nginx, new connections, IPv6" nginx 2001:db8::1 6 32 close
row relay-udp echoes/s "UDP, 1,200 bytes" udp

group direct host b4ns direct
row direct-new-32 requests/s "nginx, new connections, 32 clients" nginx 192.0.2.1 6 32 close
row direct-new-1 requests/s "nginx, new connections, 1 client" nginx 192.0.2.1 6 1 close

group growth host pasta b4ns
row go-server connections/s "to a dual-stack Go server" gopher
row threads-64 connections/s "outbound, from 64 threads" outbound churn 64
row processes connections/s "outbound, a process for each" outbound fork
row saturated requests/s "nginx, new connections, beside 4 busy loops" saturated
row descriptors-10000 connections/s "Go's dial, beside 10,000 epoll entries" outbound dial 10000
row proxy-10000 requests/s "nginx as a proxy, with 10,000 idle clients" proxy 10000
row routes-10000 connections/s "outbound, 10,000 routes in host and container" routes 10000
row ignored connections/s "to an ignored subnet" ignored

group crowd profile
for n in 1 100; do
	row "containers-$n" connections/s "outbound, containers: $n" crowd "$n"
done

group start pasta b4ns
row podman-run ms "podman run true" start

group nodes host vxlan profile
row nodes-bulk Gbit/s "iperf3, container to container" nodes_iperf
row nodes-redis requests/s "redis, container to container" nodes_redis

group table host profile
for n in 10 100000; do
	row "entries-$n" connections/s "redirected, $n entries in etcd" entries "$n"
done

group changes profile
row service-added ms "from the start of b4ns service add to the first connection" change
