#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# The keys that the last release has put in etcd serve new nodes, and old and new nodes mix.
# shellcheck disable=SC2119 # the arguments are optional
. versions.sh
install_old
# shellcheck source=../../cluster/cluster.sh
. cluster.sh

test_new_node_joins_old_ones_and_keeps_their_services() {
	local stored listed

	begin
	start_etcd
	start_cluster 2
	service add 10.96.0.1:443=10.0.1.100:80,10.0.2.100:80
	wait_for is_served_by 1 10.96.0.1 443 "1 1 1 2 2 2"
	stored=$(ctl get --prefix "$keys/services/") listed=$(service list)
	assert_contains "$stored" 10.96.0.1:443

	upgrade
	assert_equal "$(service list)" "$listed"
	start_node 3 -p 8080:80
	serve 3 80
	wait_for reaches 3 10.0.1.100 80 1
	wait_for reaches 1 10.0.3.100 80 3
	wait_for is_served_by 3 10.96.0.1 443 "1 1 1 2 2 2"
	assert_equal "$(ctl get --prefix "$keys/services/")" "$stored"

	service add 10.96.0.1:443=10.0.3.100:80
	wait_for is_served_by 1 10.96.0.1 443 "1 1 2 2 3 3"
}

run_tests "$@"
