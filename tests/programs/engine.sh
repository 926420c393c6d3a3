# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Unmodified programs in rootless podman, under the supervisor.
# shellcheck source=../supervisor/supervised.sh
. supervised.sh

# shellcheck disable=SC2034 # the tests use them
host=192.0.2.1 client=192.0.2.2

# start_on RUNTIME NETWORK [SUPERVISOR_OPTION]...: an idle container, for "inside" to run things in
start_on() {
	local network=$2

	start_supervisor "${@:3}"
	as-user b4ns profile --runtime "$1" >profile.json
	# Podman 4.3 cannot start pasta, but it can join a network that pasta serves.
	if [ "$network" = pasta ]; then
		rm -f pasta.ready
		as-user podman unshare pasta --config-net --no-map-gw --runas 0:0 \
			-t none -u none -T none -U none -- sh -c '
			until ip route | grep -q default; do sleep 0.02; done
			touch pasta.ready
			until [ -e stop ]; do sleep 0.1; done' 2>/dev/null &
		wait_for test -e pasta.ready
		network=ns:/proc/$(pgrep -of '^sh -c .*pasta.ready')/ns/net
	fi
	container=$(in-container --detach --runtime "$1" --network "$network" "${profile[@]}" \
		-- sleep infinity)
}

# launch COMMAND...: starts a server in the container
launch() {
	as-user podman exec --detach "$container" "$@" >/dev/null
}

# nginx_conf NAME: makes NAME.conf from the server blocks on standard input
nginx_conf() {
	cat >"$1.conf" <<-END
		daemon off;
		worker_processes 2;
		pid /dev/shm/$1.pid;
		error_log stderr;
		events {}
		http {
			access_log off;
			$(printf '%s_temp_path /dev/shm;\n' client_body proxy fastcgi uwsgi scgi)
			$(cat)
		}
	END
}

# tally: how often each line of standard input occurs, as "COUNT LINE"
tally() {
	sort | uniq -c | sed 's/^ *//'
}

reasons() {
	status "[.containers[].connections[] | select(.path == \"$1\").reason] | join(\" \")"
}
