#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# One compose file, unedited, on podman and on Docker, each a service of the user's systemd.
. engines.sh
under_manager "$@"

postgres=/usr/lib/postgresql/17

make_stack_root() {
	make_root stack probe nginx dnsmasq "$postgres"/bin/{initdb,postgres,pg_isready,psql}
	mkdir -p stack/{www/cgi-bin,var/lib/nginx,usr/share/zoneinfo}
	cp -r --parents "$postgres"/bin/{initdb,postgres} "$postgres"/lib/{dict_snowball,plpgsql}.so \
		/usr/share/postgresql stack
	cat >stack/etc/nginx.conf <<-'END'
		daemon off; user root; pid /tmp/pid; events {}
		http { access_log /dev/stdout; server { listen 80; location / { proxy_pass http://app:8000; } } }
	END
	install /dev/stdin stack/bin/start-db <<-END
		#!/bin/sh -e
		$postgres/bin/initdb --no-sync --auth trust --username app /tmp/db
		echo 'host all all all trust' >>/tmp/db/pg_hba.conf
		exec $postgres/bin/postgres -D /tmp/db -h '*' -k /tmp -c log_connections=on
	END
	install /dev/stdin stack/www/cgi-bin/page <<-END
		#!/bin/sh -e
		answer=\$(psql -h db -U app -Atc 'select 6 * 7' postgres)
		printf '\\n%s, %s\\n' "\$answer" "\$(probe dial ${remote[*]})"
	END
}

compose() {
	as-user DOCKER_HOST="unix://$socket" timeout 200 docker compose --project-name stack \
		--file "$LAB/test/bin/compose.yaml" "$@"
}

# logs_have SERVICE TEXT
logs_have() {
	[[ $(compose logs "$1" 2>&1) == *"$2"* ]]
}

assert_stack_is_accelerated() {
	trap 'compose logs --tail 10; compose down --timeout 0' EXIT
	import_image stack
	compose up --detach --wait

	assert_contains "$(compose port proxy 80)" :8080
	assert_equal "$(wait_for on-remote curl -fsS http://192.0.2.1:8080/cgi-bin/page)" "42, $switched"
	wait_for logs_have proxy '192.0.2.2 - -'
	assert_equal "$(on-remote "$postgres/bin/psql" -h 192.0.2.1 -U app -Atc 'select inet_client_addr()' postgres)" \
		192.0.2.2
	assert_equal "$(on-remote dig +short -p 5353 @192.0.2.1 example.test)" 203.0.113.7
	wait_for logs_have dns "example.test from 192.0.2.2"
	assert_equal "$(as-user b4ns status --json |
		jq '[.containers[] | select(any(.connections[]; .path == "in-switched"))] | length')" 2
}

test_stack_is_accelerated_on_docker() {
	engine=docker socket=$run_dir/docker.sock
	add_service docker /usr/share/docker.io/contrib/dockerd-rootless.sh
	as-user b4ns setup docker --all
	user_systemctl start docker
	PATIENCE=90 wait_for ctl info &>/dev/null
	assert_stack_is_accelerated

	# Its service has the variable that BuildKit needs.
	make_context stack
	assert_contains "$(ctl build context 2>&1)" "$switched"
}

test_stack_is_accelerated_on_podman() {
	socket=$run_dir/podman/podman.sock
	as-user b4ns setup podman --all
	user_systemctl start podman.socket
	assert_stack_is_accelerated
}

move_dockers_data
make_stack_root
start_remote
run_tests "$@"
