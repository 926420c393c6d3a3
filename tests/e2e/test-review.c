/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a change of routes or rules does to switched connections that are open. */
#include "harness.h"

static struct pair open_to(const char *ip)
{
	struct pair pair = { dial(ip, FAR_PORT), far_end() };

	assert_switched(pair.client);
	assert_joined(pair.client, pair.server);
	return pair;
}

/* In a plain container it is merely stuck. */
static void assert_cut(int inside, int outside)
{
	if (variant == PLAIN) {
		send(inside, "x", 1, MSG_DONTWAIT);
		send(outside, "x", 1, MSG_DONTWAIT);
		assert_true(stays_quiet(outside) || stays_quiet(inside));
		return;
	}
	assert_read_ends(inside, ECONNRESET);
}

static const char *const cutting[][2] = {
	{ NFT_CHAIN("output", "ip daddr " FAR4 " drop"), "nft flush ruleset" },
	{ NFT_CHAIN("input", "ip saddr { 10.9.9.9, 198.51.100.0/24 } tcp sport 7000 drop"),
	  "nft flush ruleset" },
	{ NFT_CHAIN("output", "ip daddr vmap { " FAR4 " : drop, " NEAR4 " : accept }"),
	  "nft flush ruleset" },
	{ NFT_CHAIN("output", "policy drop; ip daddr " NEAR4 " accept"), "nft flush ruleset" },
	{ "iptables-nft -A OUTPUT -d " FAR4 " -p tcp -m multiport --dports 80,6000:7000 -j DROP",
	  "nft flush ruleset" },
	{ "iptables-legacy -N ban; iptables-legacy -A ban -s " FAR4 " -j DROP\n"
	  "iptables-legacy -A INPUT -p tcp -j ban",
	  "iptables-legacy -F" },
	{ "ip route add blackhole " FAR4, "ip route delete " FAR4 },
	{ "ip rule add to " FAR4 " prohibit", "ip rule delete to " FAR4 },
	{ "ip tuntap add vpn mode tun; ip link set vpn up; ip route add " FAR4 " dev vpn",
	  "ip link delete vpn" },
};

/* Descriptors are looked at in order, so the one that is spared has had its turn. */
SCENARIO(containers_new_rule_or_route_ends_just_what_it_stops, .on = NETWORKS | PLAIN)
{
	for (size_t i = 0; i < LENGTH(cutting); i++) {
		struct pair spared = open_to(NEAR4), doomed = open_to(FAR4);

		fprintf(stderr, "%s\n", cutting[i][0]);
		shell(cutting[i][0]);
		assert_cut(doomed.client, doomed.server);
		assert_joined(spared.client, spared.server);
		shell(cutting[i][1]);
	}
}

SCENARIO(rules_that_spare_open_connections_spare_them, .on = SLIRP | PLAIN)
{
	static const char *const sparing[] = {
		"iptables-nft -A OUTPUT -m state --state ESTABLISHED -j ACCEPT\n"
		"iptables-nft -P OUTPUT DROP",
		"iptables-nft -A OUTPUT -p tcp --syn -j REJECT",
		"iptables-nft -A INPUT -p tcp --tcp-flags ALL NONE -j DROP",
		"iptables-nft -t nat -A OUTPUT -p tcp -j REDIRECT --to-ports 15001",
		NFT_CHAIN("input", "udp sport 7000 drop; iifname lo drop; ct state invalid drop"),
	};

	for (size_t i = 0; i < LENGTH(sparing); i++) {
		struct pair spared, doomed;

		/* Only a connection that the kernel has tracked from its start is surely established. */
		if (variant == PLAIN)
			shell("iptables-nft -t nat -A OUTPUT -d 10.9.9.9 -j DNAT --to 10.9.9.8");
		spared = open_to(FAR4);
		doomed = open_to(FAR6);
		fprintf(stderr, "%s\n", sparing[i]);
		shell(sparing[i]);
		shell("ip6tables-nft -A OUTPUT -p tcp -j DROP");
		assert_cut(doomed.client, doomed.server);
		assert_joined(spared.client, spared.server);
		shell("nft flush ruleset");
	}
}

/* The first cut shows that no review is pending, which would find the rule by chance. */
SCENARIO(legacy_rule_counts_though_the_kernel_sends_no_notice)
{
	struct pair doomed = open_to(FAR4), first = open_to(FAR6);

	shell("ip route add prohibit " FAR6);
	assert_cut(first.client, first.server);
	shell("iptables-legacy -A OUTPUT -d " FAR4 " -j DROP");
	assert_cut(doomed.client, doomed.server);
}

SCENARIO(legacy_rule_from_outside_the_filter_counts_at_the_next_call)
{
	struct pair spared = open_to(NEAR4), doomed = open_to(FAR4);

	shell_at(CONTAINER, "iptables-legacy -A OUTPUT -d " FAR4 " -j DROP");
	dial(NEAR4, FAR_PORT);
	assert_cut(doomed.client, doomed.server);
	assert_joined(spared.client, spared.server);
}

static struct pair open_from(int listener, const char *ip)
{
	struct pair pair = { web_client_at(ip, 0, SOCK_STREAM) };

	pair.server = ok(accept(listener, NULL, NULL));
	assert_switched(pair.server);
	return pair;
}

SCENARIO(ban_ends_the_banned_clients_connection, .on = NETWORKS, .publish = WEB)
{
	int listener = web_listener();
	struct pair spared = open_from(listener, NEAR4), banned = open_from(listener, FAR4);

	shell(NFT_CHAIN("input", "tcp dport 80 ip saddr " FAR4 " reject; tcp dport 8080 drop"));
	assert_cut(banned.server, banned.client);
	assert_joined(spared.client, spared.server);
}

SCENARIO(ban_also_ends_a_client_that_was_waiting_to_be_accepted, .publish = WEB)
{
	int listener = web_listener(), client = web_client();
	struct pair doomed;

	wait_for(listener, POLLIN);
	doomed = open_to(NEAR4);
	shell("ip route add prohibit " NEAR4);
	assert_cut(doomed.client, doomed.server);
	assert_cut(ok(accept(listener, NULL, NULL)), client);
}

SCENARIO(client_on_the_host_outlasts_a_change, .on = NETWORKS, .publish = WEB)
{
	struct pair spared = accept_client(web_listener(), HOST, HOST4), doomed = open_to(FAR4);

	shell("ip route add prohibit " FAR4);
	assert_cut(doomed.client, doomed.server);
	assert_joined(spared.client, spared.server);
}

SCENARIO(engines_new_rule_ends_what_it_stops, .on = BRIDGE)
{
	struct pair spared = open_to(NEAR4), doomed = open_to(FAR4);

	shell_at(
		MIDDLE,
		"ip rule add fwmark 100 table 100\n"
		"iptables-nft -t mangle -A PREROUTING -m connmark --mark 100 -j MARK --set-mark 100\n"
		"iptables-nft -A FORWARD -p tcp --syn -j DROP\n"
		"iptables-nft -A FORWARD -s " FAR4 " -j DROP");
	assert_cut(doomed.client, doomed.server);
	assert_joined(spared.client, spared.server);
}

SCENARIO(container_that_is_taken_off_its_network_loses_its_connections, .on = BRIDGE)
{
	struct pair doomed = open_to(FAR4);

	shell_at(MIDDLE, "ip link delete veth0");
	assert_cut(doomed.client, doomed.server);
}

SCENARIO(what_the_peer_has_sent_in_full_can_still_be_read)
{
	struct pair done = open_to(FAR4), doomed = open_to(FAR4);

	send_text(done.server, "all of it");
	close(done.server);
	wait_for(done.client, POLLRDHUP);
	shell("ip route add prohibit " FAR4);
	assert_cut(doomed.client, doomed.server);
	assert_receives(done.client, "all of it");
	assert_errno(send(done.client, "x", 1, 0), EPIPE);
}

SCENARIO(vpn_that_comes_up_on_the_host_is_not_skirted, .on = SLIRP | PASTA, .changes_host = true,
	 .publish = WEB)
{
	struct pair spared = open_to(NEAR4), in = open_from(web_listener(), FAR4);
	struct pair out = open_to(FAR4), mapped = open_to(MAPPED FAR4), v6 = open_to(FAR6);

	add_second_link("vpn");
	shell_at(HOST, "ip route add 128.0.0.0/1 via 203.0.113.2");
	assert_cut(in.server, in.client);
	assert_cut(out.client, out.server);
	assert_cut(mapped.client, mapped.server);
	assert_joined(spared.client, spared.server);
	assert_joined(v6.client, v6.server);

	shell_at(HOST, "ip -6 route add default dev vpn table 7; ip -6 rule add fwmark 7 table 7");
	assert_cut(v6.client, v6.server);
}

SCENARIO(connection_ends_with_the_hosts_device_but_waits_for_its_link, .changes_host = true)
{
	struct pair spared = open_to(NEAR4), doomed;

	add_second_link("vpn");
	doomed = open_to("203.0.113.2");
	shell_at(HOST, "ip link set eth0 down; ip link delete vpn");
	assert_cut(doomed.client, doomed.server);
	shell_at(HOST, "ip link set eth0 up");
	assert_joined(spared.client, spared.server);
}

SCENARIO(hosts_kill_switch_ends_a_connection, .changes_host = true)
{
	struct pair doomed = open_to(NEAR4);

	shell_at(HOST, "ip rule add to " NEAR4 " unreachable");
	assert_cut(doomed.client, doomed.server);
}

/* Makes this process a pod, behind the container's own namespace. */
static void enter_pod(void)
{
	ok(unshare(CLONE_NEWNET));
	shell_at(CONTAINER,
		 "sysctl -qw net.ipv4.ip_forward=1\n"
		 "ip link add pod up type veth peer eth0 netns %d\n"
		 "ip address add 10.244.0.1/24 dev pod\n"
		 "iptables-nft -t nat -A POSTROUTING -o tap0 -j MASQUERADE",
		 getpid());
	shell("ip link set eth0 up; ip address add 10.244.0.2/24 dev eth0\n"
	      "ip route add default via 10.244.0.1");
}

SCENARIO(nodes_new_rule_ends_a_pods_connection, .container_flags = B4NS_CONTAINER_NESTED)
{
	struct pair spared, doomed;

	enter_pod();
	spared = open_to(NEAR4);
	doomed = open_to(FAR4);
	shell_at(CONTAINER, "iptables-nft -A FORWARD -d " FAR4 " -j DROP");
	assert_cut(doomed.client, doomed.server);
	assert_joined(spared.client, spared.server);
}

static void fetch_address(void *ret, int *fd)
{
	struct sockaddr_storage found;

	ok(b4ns_container_get_address(embedder.container, AF_INET, &found));
	memcpy(ret, &found, sizeof(struct sockaddr_in));
}

static const char *known_address(void)
{
	struct address known = { .length = sizeof(known.in) };

	call(EMBEDDER, fetch_address, &known, sizeof(known), -1);
	return ip_of(known);
}

static void *dial_until_told(void *stop)
{
	while (!*(atomic_bool *)stop) {
		int fd = nonblocking_socket(AF_INET);

		connect_to(fd, FAR4, 1);
		close(fd);
	}
	return NULL;
}

/* A pod's call makes the library read the container's namespace before its own timer would. */
SCENARIO(containers_address_stays_current_while_its_pods_dial,
	 .container_flags = B4NS_CONTAINER_NESTED)
{
	atomic_bool stop = false;
	pthread_t dialler;

	enter_pod();
	assert_dials_fast(FAR4);
	dialler = start_thread(dial_until_told, &stop);
	shell_at(CONTAINER,
		 "ip -batch - <<END\naddress flush dev tap0\n"
		 "address add 10.0.2.77/24 dev tap0\nroute add default via 10.0.2.2\nEND");
	eventually(strcmp(known_address(), "10.0.2.77") == 0);
	stop = true;
	pthread_join(dialler, NULL);
}
