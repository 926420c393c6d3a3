/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What stays on the slow path, and under which reason. */
#include <net/if.h>

#include "harness.h"

/* Starts a connection that may lead nowhere.  Return: its errno. */
static int assert_stays(int fd, struct address to, enum b4ns_reason reason)
{
	uint64_t before = counted(B4NS_PATH_OUT_SLOW, reason);
	int error = connect(fd, &to.any, to.length) ? errno : 0;

	if (is_host_socket(fd))
		fail_with("a connection to %s was switched", ip_of(to));
	fprintf(stderr, "%s should count as %s\n", ip_of(to), b4ns_reason_name(reason));
	eventually(counted(B4NS_PATH_OUT_SLOW, reason) == before + 1);
	close_with_reset(fd);
	return error;
}

static int assert_slow(const char *ip, enum b4ns_reason reason)
{
	return assert_stays(nonblocking_socket(family_of(ip)), address(ip, LOCAL_PORT), reason);
}

static void assert_slow_in_every_form(enum b4ns_reason reason)
{
	assert_slow(FAR4, reason);
	assert_slow(MAPPED FAR4, reason);
	assert_slow(FAR6, reason);
}

SCENARIO(local_addresses_mean_the_container, .on = NETWORKS)
{
	char mapped_own[32];
	const char *const ips[] = { "127.0.0.1",	"127.8.9.10",	  "0.0.0.0",
				    MAPPED "127.0.0.1", MAPPED "0.0.0.0", "::1",
				    own_ip(AF_INET),	own_ip(AF_INET6), "::",
				    mapped_own };
	int inside = listen_on("::", LOCAL_PORT), on_host = listen_at(HOST, "::", LOCAL_PORT);

	snprintf(mapped_own, sizeof(mapped_own), MAPPED "%s", own_ip(AF_INET));
	for (size_t i = 0; i < LENGTH(ips); i++) {
		int fd = dial(ips[i], LOCAL_PORT);

		assert_not_switched(fd);
		assert_joined(fd, ok(accept(inside, NULL, NULL)));
	}
	assert_counted(OUT_SLOW, LOCAL, LENGTH(ips));
	assert_true(stays_quiet(on_host));
}

SCENARIO(link_local_and_multicast_addresses_stay, .changes_host = true)
{
	static const char *const ips[] = { "169.254.7.7",      MAPPED "169.254.7.7", "224.0.0.1",
					   MAPPED "224.0.0.1", "255.255.255.255",    "ff02::1" };
	struct address scoped = address("fe80::7", LOCAL_PORT);

	shell_at(REMOTE, "ip address add 169.254.7.7 dev eth0; ip address add fe80::7 dev eth0");
	for (size_t i = 0; i < LENGTH(ips); i++)
		assert_slow(ips[i], B4NS_REASON_LOCAL);
	scoped.in6.sin6_scope_id = if_nametoindex("tap0");
	assert_stays(nonblocking_socket(AF_INET6), scoped, B4NS_REASON_LOCAL);
}

SCENARIO(address_added_an_instant_before_is_the_containers, .on = NETWORKS)
{
	assert_dials_fast(FAR4);
	assert_dials_fast(FAR6);
	shell_at(CONTAINER, "ip address add " FAR4 " dev lo; ip address add " FAR6 " dev lo nodad");
	assert_slow(FAR4, B4NS_REASON_LOCAL);
	eventually(is_refused(CONTAINER, FAR6, LOCAL_PORT));
	assert_slow(FAR6, B4NS_REASON_LOCAL);
}

SCENARIO(slirps_own_network_stays)
{
	static const char *const ips[] = { "10.0.2.2", "10.0.2.3", MAPPED "10.0.2.2", "fd00::2" };

	for (size_t i = 0; i < LENGTH(ips); i++)
		assert_slow(ips[i], B4NS_REASON_ON_LINK);
}

SCENARIO(slirps_own_network_stays_behind_a_bridge, .on = BRIDGE)
{
	assert_slow("10.0.2.2", B4NS_REASON_OTHER_NETWORK);
	assert_slow("10.0.2.100", B4NS_REASON_OTHER_NETWORK);
	assert_slow("fd00::2", B4NS_REASON_OTHER_NETWORK);
}

SCENARIO(slirps_network_stays_though_the_host_has_one_like_it, .changes_host = true)
{
	shell_at(HOST, "ip address add 10.0.2.15/24 dev eth0");
	assert_slow("10.0.2.2", B4NS_REASON_ON_LINK);
	assert_slow("10.0.2.3", B4NS_REASON_ON_LINK);
}

SCENARIO(hosts_lan_is_switched, .on = NETWORKS, .changes_host = true)
{
	shell_at(REMOTE, "ip address add 192.0.2.3/24 dev eth0\n"
			 "ip address add 2001:db8::3/64 dev eth0 nodad");
	assert_dials_fast("192.0.2.3");
	assert_dials_fast("2001:db8::3");
}

SCENARIO(pastas_gateway_stays, .on = PASTA, .uplink_options = "")
{
	assert_slow(NEAR4, B4NS_REASON_ON_LINK);
	assert_slow(NEAR6, B4NS_REASON_ON_LINK);
}

SCENARIO(hosts_own_address_is_switched, .on = SLIRP | BRIDGE)
{
	int listener = listen_at(HOST, "::", LOCAL_PORT);

	for (int v6 = 0; v6 < 2; v6++) {
		int fd = dial(v6 ? HOST6 : HOST4, LOCAL_PORT);

		assert_switched(fd);
		assert_joined(fd, accept_unseen(listener, NULL));
	}
}

SCENARIO(sibling_is_reached_natively, .on = BRIDGE)
{
	struct address client;
	int listener, fd;

	add_sibling();
	listener = listen_at(SIBLING, "0.0.0.0", LOCAL_PORT);
	fd = dial(SIBLING4, LOCAL_PORT);
	assert_joined(fd, accept_unseen(listener, &client));
	assert_string_equal(ip_of(client), own_ip(AF_INET));
	assert_counted(OUT_SLOW, ON_LINK, 1);
}

SCENARIO(other_container_network_stays, .on = BRIDGE)
{
	assert_dials_fast(FAR4);
	shell_at(MIDDLE, "ip link add br1 up type bridge; ip address add 198.51.100.9/24 dev br1");
	assert_slow(FAR4, B4NS_REASON_OTHER_NETWORK);
	shell_at(MIDDLE, "ip link delete br1");
	assert_dials_fast(FAR4);
}

SCENARIO(container_without_a_network_reaches_nothing, .on = OFFLINE)
{
	for (int v6 = 0; v6 < 2; v6++) {
		int fd = tcp_socket(v6 ? AF_INET6 : AF_INET);

		assert_int_equal(connect_to(fd, v6 ? FAR6 : FAR4, FAR_PORT), -1);
		assert_not_switched(fd);
	}
	assert_true(stays_quiet(far_listener));
	assert_counted(OUT_SLOW, NO_ROUTE, 2);
}

SCENARIO(homemade_tap_is_no_uplink, .on = OFFLINE)
{
	shell_at(CONTAINER,
		 "ip tuntap add tap0 mode tap; ip link set tap0 up\n"
		 "ip address add 10.0.2.100/24 dev tap0; ip route add default via 10.0.2.2");
	assert_slow(FAR4, B4NS_REASON_NO_UPLINK);
}

SCENARIO(reject_routes_count_at_once, .on = NETWORKS)
{
	static const struct {
		const char *type;
		int error;
	} routes[] = { { "unreachable", EHOSTUNREACH },
		       { "prohibit", EACCES },
		       { "blackhole", EINVAL } };

	for (size_t i = 0; i < LENGTH(routes); i++) {
		assert_dials_fast(FAR4);
		assert_dials_fast(FAR6);
		shell_at(CONTAINER, "ip route add %s " FAR4 "; ip route add %s " FAR6,
			 routes[i].type, routes[i].type);
		assert_int_equal(assert_slow(FAR4, B4NS_REASON_NO_ROUTE), routes[i].error);
		assert_int_equal(assert_slow(FAR6, B4NS_REASON_NO_ROUTE), routes[i].error);
		shell_at(CONTAINER, "ip route delete " FAR4 "; ip route delete " FAR6);
	}
}

/* The kernel drops the IPv4 routes of such a device without a notice for each. */
SCENARIO(uplink_that_is_down_leads_nowhere, .on = NETWORKS)
{
	assert_dials_fast(FAR4);
	shell_at(CONTAINER, "ip link set %s down", uplink());
	assert_int_equal(assert_slow(FAR4, B4NS_REASON_NO_ROUTE), ENETUNREACH);
}

SCENARIO(default_route_is_needed_only_if_the_host_has_one, .on = PASTA, .changes_host = true)
{
	shell_at(CONTAINER, "ip route delete default; ip -6 route flush default");
	assert_dials_slowly(tcp_socket(AF_INET), NEAR4, B4NS_REASON_RESTRICTED);
	shell_at(HOST, "ip route delete default");
	assert_dials_fast(NEAR4);
}

SCENARIO(route_through_a_vpn_stays, .on = NETWORKS)
{
	assert_dials_fast(FAR4);
	shell_at(CONTAINER, "ip tuntap add vpn mode tun; ip link set vpn up\n"
			    "ip route add " FAR4 " dev vpn; ip route add " FAR6 " dev vpn");
	assert_slow_in_every_form(B4NS_REASON_OTHER_DEVICE);
}

SCENARIO(route_through_a_sibling_stays, .on = BRIDGE)
{
	int fd = nonblocking_socket(AF_INET);

	add_sibling();
	assert_dials_fast(FAR4);
	shell_at(CONTAINER, "ip route replace default via " SIBLING4);
	assert_errno(connect_to(fd, FAR4, FAR_PORT), EINPROGRESS);
	assert_not_switched(fd);
}

SCENARIO(rules_by_port_mark_and_user_count)
{
	int fd = nonblocking_socket(AF_INET);

	assert_dials_fast(FAR4);
	shell("ip rule add ipproto tcp dport 5000 prohibit; ip rule add fwmark 7 prohibit\n"
	      "ip rule add uidrange 1000-1000 prohibit");
	assert_dials_slowly(tcp_socket(AF_INET), FAR4, B4NS_REASON_RESTRICTED);
	assert_int_equal(assert_slow(FAR4, B4NS_REASON_NO_ROUTE), EACCES);

	set_option(fd, SOL_SOCKET, SO_MARK, 7);
	assert_errno(connect_to(fd, FAR4, FAR_PORT), EACCES);

	become_user(1000);
	assert_errno(connect_to(tcp_socket(AF_INET), FAR4, FAR_PORT), EACCES);
}

SCENARIO(rule_by_source_address_counts, .on = SLIRP | PLAIN)
{
	assert_dials_fast(FAR4);
	shell_at(CONTAINER, "ip rule add from %s prohibit", own_ip(AF_INET));
	assert_errno(connect_to(tcp_socket(AF_INET), FAR4, FAR_PORT), EACCES);
}

SCENARIO(reject_route_in_the_middle_counts, .on = BRIDGE)
{
	int fd = nonblocking_socket(AF_INET);

	assert_dials_fast(FAR4);
	shell_at(MIDDLE, "ip route add prohibit " FAR4);
	connect_to(fd, FAR4, FAR_PORT);
	assert_not_switched(fd);
}

/* netavark makes a network internal by not forwarding from its bridge. */
SCENARIO(internal_network_stays_despite_a_default_route, .on = BRIDGE)
{
	assert_dials_fast(FAR4);
	shell_at(MIDDLE, "sysctl -qw net.ipv4.conf.br0.forwarding=0");
	assert_slow(FAR4, B4NS_REASON_INTERNAL_NETWORK);
}

/* CNI does it by giving the bridge no address, and no masquerading. */
SCENARIO(bridge_without_a_gateway_is_internal, .on = BRIDGE)
{
	shell_at(MIDDLE, "nft flush ruleset");
	assert_slow(FAR4, B4NS_REASON_INTERNAL_NETWORK);
	shell_at(MIDDLE, "ip address flush dev br0");
	assert_slow(FAR4, B4NS_REASON_OTHER_DEVICE);
}

/* Docker does it with a rule. */
SCENARIO(bridge_whose_forwarding_is_dropped_is_internal, .on = BRIDGE)
{
	int fd = nonblocking_socket(AF_INET);

	shell_at(MIDDLE, "nft flush ruleset\n"
			 "iptables-nft -A FORWARD -i br0 ! -d 10.88.0.0/16 -j DROP");
	assert_errno(connect_to(fd, FAR4, FAR_PORT), EINPROGRESS);
	assert_not_switched(fd);
}

SCENARIO(nftables_rules_count_from_their_start_to_their_end, .on = NETWORKS)
{
	int fd = tcp_socket(AF_INET);

	assert_dials_fast(FAR4);
	shell_at(CONTAINER, NFT_CHAIN("output", "tcp dport 7000 reject with tcp reset"));
	assert_errno(connect_to(fd, FAR4, FAR_PORT), ECONNREFUSED);
	assert_slow_in_every_form(B4NS_REASON_FIREWALL);
	shell_at(CONTAINER, "nft flush ruleset");
	assert_dials_fast(FAR4);
}

SCENARIO(every_kind_of_firewall_counts)
{
	static const char *const firewalls[][2] = {
		{ NFT_CHAIN("output", "policy drop"), "nft flush ruleset" },
		{ NFT_CHAIN("input", "ip saddr " FAR4 " drop"), "nft flush ruleset" },
		{ "nft 'table netdev t { chain c { type filter hook egress device tap0 priority 0; "
		  "ip daddr " FAR4 " drop; }; }'",
		  "nft flush ruleset" },
		{ "iptables-nft -t nat -A OUTPUT -p tcp -j REDIRECT --to-ports 15001",
		  "nft flush ruleset" },
		{ "ip xfrm policy add dst " FAR4 " dir out action block", "ip xfrm policy flush" },
		{ "ip xfrm policy setdefault out block", "ip xfrm policy setdefault out accept" },
		{ "ip xfrm policy setdefault in block", "ip xfrm policy setdefault in accept" },
		{ "iptables-legacy -A OUTPUT -d " FAR4 " -j DROP", "true" },
	};

	for (size_t i = 0; i < LENGTH(firewalls); i++) {
		assert_dials_fast(FAR4);
		shell_at(CONTAINER, "%s", firewalls[i][0]);
		assert_slow(FAR4, B4NS_REASON_FIREWALL);
		shell_at(CONTAINER, "%s", firewalls[i][1]);
	}
}

SCENARIO(legacy_iptables_counts_where_proc_hides_it, .maps_users_late = true)
{
	assert_dials_fast(FAR4);
	shell_at(CONTAINER, "iptables-legacy -A OUTPUT -d " FAR4 " -j DROP");
	assert_slow(FAR4, B4NS_REASON_FIREWALL);
}

static void list_legacy_tables(void)
{
	shell_at(CONTAINER, "for t in filter nat mangle raw; do iptables-legacy -t $t -nL\n"
			    "ip6tables-legacy -t $t -nL; done >/dev/null; iptables-legacy -N idle");
	assert_dials_fast(FAR4);
	assert_dials_fast(FAR6);
	shell("iptables-legacy -t raw -P OUTPUT DROP");
	assert_slow(FAR4, B4NS_REASON_FIREWALL);
	shell_at(CONTAINER, "iptables-legacy -t raw -P OUTPUT ACCEPT");
	assert_dials_fast(FAR4);
}

SCENARIO(tables_without_rules_are_no_firewall)
{
	shell_at(CONTAINER, NFT_CHAIN("input", "policy accept") "; iptables-nft -N idle");
	list_legacy_tables();
}

SCENARIO(tables_without_rules_are_no_firewall_where_proc_hides_them, .maps_users_late = true)
{
	list_legacy_tables();
}

SCENARIO(abbreviated_option_of_the_uplink_counts, .on = PASTA, .uplink_options = "--no-map --no-tc")
{
	assert_slow(FAR4, B4NS_REASON_UPLINK_OPTIONS);
}

SCENARIO(legacy_ip6tables_counts)
{
	assert_dials_fast(FAR6);
	shell_at(CONTAINER, "ip6tables-legacy -P OUTPUT DROP");
	assert_slow(FAR6, B4NS_REASON_FIREWALL);
}

SCENARIO(dockers_dns_rules_are_no_firewall, .on = BRIDGE)
{
	shell_at(CONTAINER,
		 "iptables-nft-restore <<END\n*nat\n:DOCKER_OUTPUT -\n:DOCKER_POSTROUTING -\n"
		 "-A OUTPUT -d 127.0.0.11 -j DOCKER_OUTPUT\n"
		 "-A POSTROUTING -d 127.0.0.11 -j DOCKER_POSTROUTING\n"
		 "-A DOCKER_OUTPUT -d 127.0.0.11 -p udp --dport 53 -j DNAT --to 127.0.0.11:40000\n"
		 "-A DOCKER_POSTROUTING -s 127.0.0.11 -p udp --sport 40000 -j SNAT --to :53\n"
		 "COMMIT\nEND");
	assert_dials_fast(FAR4);
	shell_at(CONTAINER, "iptables-nft -A OUTPUT ! -d 127.0.0.11 -j DROP");
	assert_slow(FAR4, B4NS_REASON_FIREWALL);
}

SCENARIO(nested_namespace_reaches_nothing, .on = LOOPS)
{
	int outer = tcp_socket(AF_INET);

	assert_dials_fast(FAR4);
	ok(unshare(CLONE_NEWNET));
	assert_int_equal(assert_slow(FAR4, B4NS_REASON_OTHER_NAMESPACE), ENETUNREACH);

	/* It is the socket's namespace that counts, not the caller's. */
	ok(connect_to(outer, FAR4, FAR_PORT));
	assert_reaches_remote(outer);
}

/* podman run --network host, or a socket from socket activation */
SCENARIO(host_socket_from_elsewhere_is_left_alone, .on = SLIRP | PLAIN)
{
	int listener = listen_at(HOST, "127.0.0.1", LOCAL_PORT), server;
	int fd = socket_at(HOST, AF_INET, SOCK_STREAM);

	ok(connect_to(fd, "127.0.0.1", LOCAL_PORT));
	server = ok(accept(listener, NULL, NULL));
	assert_joined(fd, server);
	assert_string_equal(ip_of(local_of(fd)), "127.0.0.1");
	assert_string_equal(ip_of(local_of(server)), "127.0.0.1");
	assert_int_equal(port_of(local_of(server)), LOCAL_PORT);
}

SCENARIO(uplink_with_an_outbound_address_keeps_it, .uplink_options = "--outbound-addr 127.0.0.1")
{
	assert_slow(FAR4, B4NS_REASON_UPLINK_OPTIONS);
}

/* ---- The host's side ---- */

SCENARIO(hosts_vpn_is_not_skirted, .changes_host = true)
{
	char device[IF_NAMESIZE];
	struct address client;
	int fd;

	assert_dials_fast(FAR4);
	add_second_link("vpn");
	shell_at(HOST,
		 "ip route add default via 203.0.113.2 table 9; ip rule add to " FAR4 " table 9");
	fd = dial(FAR4, FAR_PORT);
	assert_switched(fd);
	accept_unseen(far_listener, &client);
	assert_string_equal(ip_of(client), MAPPED "203.0.113.1");
	ok(getsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, &(socklen_t){ sizeof(device) }));
	assert_string_equal(device, "vpn");
}

SCENARIO(host_route_that_cannot_be_sealed_stays, .changes_host = true)
{
	static const char *const changes[][2] = {
		{ "ip address add " FAR4 " dev lo", "ip address delete " FAR4 "/32 dev lo" },
		{ "ip route add prohibit " FAR4, "ip route delete " FAR4 },
		{ "ip route add " FAR4 " nexthop via " NEAR4 " nexthop via 203.0.113.2",
		  "ip route delete " FAR4 },
	};

	add_second_link("eth1");
	for (size_t i = 0; i < LENGTH(changes); i++) {
		assert_dials_fast(FAR4);
		shell_at(HOST, "%s", changes[i][0]);
		assert_slow(FAR4, B4NS_REASON_HOST_ROUTE);
		shell_at(HOST, "%s", changes[i][1]);
	}
	assert_dials_fast(NEAR4);
	shell_at(HOST, "ip address add 192.0.2.9/24 dev eth1");
	assert_slow(NEAR4, B4NS_REASON_HOST_ROUTE);
}

/* ---- The embedder's say ---- */

static void ignore_far_hosts(struct embedder *self)
{
	ok(b4ns_container_ignore(self->container, "198.51.100.0/24, " FAR6, NULL));
}

SCENARIO(ignored_subnets_stay, .set_up = ignore_far_hosts)
{
	assert_dials_slowly(tcp_socket(AF_INET), FAR4, B4NS_REASON_IGNORED);
	assert_dials_slowly(tcp_socket(AF_INET6), MAPPED FAR4, B4NS_REASON_IGNORED);
	assert_dials_slowly(tcp_socket(AF_INET6), FAR6, B4NS_REASON_IGNORED);
}

static enum b4ns_verdict judge(void *userdata, pid_t tid, const struct sockaddr *destination,
			       socklen_t length)
{
	struct address to = { .length = length };

	assert_ptr_equal(userdata, &embedder);
	ok(kill(tid, 0));
	memcpy(&to.any, destination, length);
	assert_null(strstr(ip_of(to), MAPPED));
	if (port_of(to) != FAR_PORT)
		return port_of(to) == LOCAL_PORT ? B4NS_VERDICT_SWITCH : B4NS_VERDICT_REFUSE;
	return strcmp(ip_of(to), NEAR4) ? B4NS_VERDICT_SWITCH : B4NS_VERDICT_SLOW;
}

static void set_policy(struct embedder *self)
{
	b4ns_container_set_policy(self->container, judge, self);
}

SCENARIO(policy_switches_slows_and_refuses, .on = LOOPS, .set_up = set_policy)
{
	assert_dials_fast(FAR4);
	assert_dials_fast(FAR6);
	assert_dials_slowly(tcp_socket(AF_INET), NEAR4, B4NS_REASON_POLICY);
	assert_dials_slowly(tcp_socket(AF_INET6), MAPPED NEAR4, B4NS_REASON_POLICY);
	assert_errno(connect_to(tcp_socket(AF_INET), FAR4, 25), EACCES);
	assert_errno(connect_to(tcp_socket(AF_INET6), FAR6, 25), EACCES);
	assert_counted(OUT_REFUSED, POLICY, 2);
}

SCENARIO(policy_cannot_switch_what_the_library_would_not, .set_up = set_policy)
{
	assert_slow("127.0.0.1", B4NS_REASON_LOCAL);
}

static enum b4ns_verdict ask_for_the_descriptor(void *self, pid_t tid, const struct sockaddr *to,
						socklen_t length)
{
	ok(b4ns_container_get_fd(((struct embedder *)self)->container));
	return B4NS_VERDICT_SWITCH;
}

static void set_asking_policy(struct embedder *self)
{
	b4ns_container_set_policy(self->container, ask_for_the_descriptor, self);
}

SCENARIO(callback_may_ask_for_the_containers_descriptor, .on = DISPATCH,
	 .set_up = set_asking_policy)
{
	assert_dials_fast(FAR4);
}
