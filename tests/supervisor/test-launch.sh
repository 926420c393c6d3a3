#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck disable=SC2119 # the helpers take options
# A client finds a supervisor, or starts one.
. supervised.sh

stop_daemons() {
	stop_supervisors
	rm -rf "$run_dir/systemd" test/bin/system{ctl,d-run}
	end_jobs
}

test_clients_that_come_together_start_one_that_outlives_their_session() {
	local n

	trap stop_daemons EXIT
	assert_contains "$(as-user client list 2>&1 || true)" ENOENT
	for n in {1..8}; do
		as-user NOTIFY_SOCKET=@of-a-container setsid --wait sh -c 'client start; kill -TERM 0' >"found$n" &
	done
	wait
	assert_equal "$(sort -u found?)" "$sock"
	keeper=$(status '.supervisors[].pid')
	assert_equal "$(tr '\0' ' ' <"/proc/$keeper/environ")" "XDG_RUNTIME_DIR=$run_dir "
	tenant a {} traffic ask 0.0.0.0 0 1
}

test_one_in_an_engines_user_namespace_serves_only_that() {
	trap stop_daemons EXIT
	assert_contains "$(as-user unshare --map-root-user client start)" "$run_dir/b4ns/userns-"
	assert_fails as-user client list
	assert_fails as-user unshare --map-root-user client list
	assert_contains "$(as-user unshare --map-root-user --net client start 2>&1 || true)" \
		"engine's network namespace"
	status_is '.supervisors | length' 1
}

test_supervisor_that_cannot_serve_a_client_is_passed_over() {
	start_supervisor --one-container
	trap stop_daemons EXIT
	assert_contains "$(as-user client start)" "$run_dir/b4ns/userns-"
}

test_systemd_starts_it_where_there_is_one() {
	trap stop_daemons EXIT
	as-user mkdir "$run_dir/systemd"
	as-user touch "$run_dir/systemd/private" asked
	printf '#!/bin/sh\necho "$*" >>%s; exit 5\n' "$LAB/asked" | tee test/bin/systemctl >test/bin/systemd-run
	chmod +x test/bin/system{ctl,d-run}
	assert_equal "$(as-user client start)" "$sock"
	assert_equal "$(head -n 1 asked)" "--user start b4ns-supervisor.socket"
	assert_contains "$(tail -n 1 asked)" "LimitNOFILE=infinity /run/b4ns/bin/b4ns-supervisor"
}

test_client_hears_of_options_that_give_any_container_ports() {
	start_supervisor -p 8080:80
	assert_equal "$(as-user client start)" "$sock adds ports"
}

test_idle_exit_waits_for_the_last_container() {
	start_supervisor --idle-exit 6
	tenant web {} sh -c 'sleep 7 && traffic ask 0.0.0.0 0 1'
	wait_for gone "$keeper"
	wait "$keeper"
}

run_tests "$@"
