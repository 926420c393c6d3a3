#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1-or-later
# Erlang and Java listen on [::], and set IPv6 options on what they accept from IPv4 clients too.
. engine.sh

PATIENCE=${PATIENCE:-240}

test_rabbitmq_passes_a_message_for_an_ipv4_client() {
	local broker=(--server "$host" --queue orders)

	start_on crun slirp4netns -p 5672:5672
	echo 'loopback_users = none' >rabbitmq.conf
	launch env HOME=/tmp RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_CONFIG_FILE="$LAB/rabbitmq.conf" \
		RABBITMQ_MNESIA_BASE=/tmp/data RABBITMQ_ENABLED_PLUGINS_FILE=/tmp/plugins RABBITMQ_LOGS=- \
		RABBITMQ_LOG_BASE=/tmp sh -c 'exec /usr/lib/rabbitmq/bin/rabbitmq-server >broker.log 2>&1'
	wait_for grep -qs 'Server startup complete' broker.log

	on-remote amqp-declare-queue "${broker[@]}"
	on-remote amqp-publish --server "$host" --routing-key orders --body tea
	assert_equal "$(on-remote timeout 60 amqp-consume "${broker[@]}" --count 1 cat)" tea
	wait_for grep -q "accepting AMQP connection .*($client:" broker.log
	assert_equal "$(counted in-switched)" 3
}

test_java_sets_a_traffic_class_for_an_ipv4_client() {
	local port settings

	# Debian keeps part of the JDK there.
	for settings in /etc/java-*-openjdk; do
		profile+=(--volume "$settings:$settings:ro")
	done
	start_on crun slirp4netns -p 8080-8081:80-81
	launch sh -c 'exec java -XX:TieredStopAtLevel=1 test/bin/Greeter.java 80 >java.log 2>&1'
	wait_for listening 8081
	for port in 80 81; do
		assert_equal "$(on-remote socat -u "TCP:$host:80$port" - && cat java.log)" "$client to $port, class 16"
	done
	assert_equal "$(counted in-switched)" 2
}

run_tests "$@"
