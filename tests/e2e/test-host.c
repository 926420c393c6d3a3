/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The seal does not change the path that the host gives a connection. */
#include "harness.h"

#define PROXY_PORT 3129
#define VPN4 "203.0.113.1"
#define VPN6 "2001:db8:7::1"

/* A second cable to the remote, with a default route in table 7. */
static void add_vpn(void)
{
	add_second_link("vpn");
	shell_at(HOST, "ip -n remote address add 2001:db8:7::2/64 dev vpn nodad\n"
		       "ip address add " VPN6 "/64 dev vpn nodad\n"
		       "ip route add default via 203.0.113.2 table 7\n"
		       "ip -6 route add default via 2001:db8:7::2 table 7\n"
		       "sysctl -qw net.ipv4.conf.all.rp_filter=2");
}

/* Returns the socket, once the remote has seen it come from @source. */
static int dial_and_see(const char *ip, const char *source)
{
	int fd = dial(ip, FAR_PORT);
	struct address client;

	assert_joined(fd, accept_unseen(far_listener, &client));
	assert_string_equal(ip_of(client), source);
	return fd;
}

static void assert_all_is_switched(void)
{
	assert_dials_fast(FAR4);
	assert_dials_fast(FAR6);
	assert_switched(accept_client(web_listener(), REMOTE, HOST4).server);
}

/* The rules have seen no packet yet, so the host tracks no connection either. */
SCENARIO(hosts_redirect_is_followed, .on = SLIRP | BRIDGE | PLAIN, .changes_host = true)
{
	static const char *const ips[] = { FAR4, FAR6, HOST4, MAPPED FAR4 };
	int proxy = listen_at(HOST, "::", PROXY_PORT);

	shell_at(HOST, "nft 'table inet t { chain c { type nat hook output priority -100; "
		       "tcp dport 443 redirect to :3129; }; }'");
	for (size_t i = 0; i < LENGTH(ips); i++) {
		int fd = dial(ips[i], 443);

		assert_joined(fd, accept_unseen(proxy, NULL));
	}
	assert_counted(OUT_SLOW, HOST_NAT, LENGTH(ips));
	assert_true(stays_quiet(proxy));
	assert_dials_fast(FAR4);
	assert_dials_fast(FAR6);
}

/* As a rootful Docker publishes a port. */
SCENARIO(hosts_dnat_to_another_device_is_followed, .on = SLIRP | PLAIN, .changes_host = true)
{
	int fd;

	add_vpn();
	shell_at(REMOTE, "iptables-nft -A INPUT -i eth0 -d 203.0.113.2 -j DROP");
	shell_at(HOST,
		 "iptables-nft -t nat -A OUTPUT -m addrtype --dst-type LOCAL -p tcp --dport 81 "
		 "-j DNAT --to 203.0.113.2:7000");
	fd = dial(HOST4, 81);
	assert_not_switched(fd);
	assert_reaches_remote(fd);
	assert_dials_fast(FAR4);
}

SCENARIO(host_with_a_firewall_stays_fast_and_no_server_notices, .changes_host = true,
	 .publish = WEB)
{
	shell_at(HOST, NFT_CHAIN("input",
				 "policy drop; "
				 "ct state established,related accept; meta l4proto icmpv6 accept; "
				 "tcp dport 8080 accept"));
	assert_all_is_switched();
	assert_true(stays_quiet(far_listener));
}

SCENARIO(vpn_that_is_chosen_by_mark_is_not_skirted, .on = SLIRP | PLAIN, .changes_host = true)
{
	add_vpn();
	shell_at(
		HOST,
		"ip rule add fwmark 7 table 7; ip -6 rule add not fwmark 0/0xff table 7\n"
		"nft 'table inet t { chain c { type route hook output priority -150; "
		"tcp dport 7000 meta mark set 7; }; chain d { type nat hook postrouting priority 100; "
		"oifname vpn masquerade; }; }'");
	dial_and_see(FAR4, MAPPED VPN4);
	dial_and_see(FAR6, VPN6);
	assert_counted(OUT_SLOW, HOST_TUNNEL, 2);
}

SCENARIO(client_whose_replies_may_be_marked_is_relayed, .changes_host = true, .publish = WEB)
{
	add_vpn();
	shell_at(HOST, "ip rule add fwmark 7 table 7");
	assert_not_switched(accept_client(web_listener(), REMOTE, HOST4).server);
	assert_counted(IN_RELAYED, HOST_TUNNEL, 1);
}

SCENARIO(tailscales_rules_leave_the_uplink_fast, .changes_host = true, .publish = WEB)
{
	add_vpn();
	shell_at(HOST, "ip route add 100.100.100.100 dev vpn table 52\n"
		       "for ip in 'ip -4' 'ip -6'; do\n"
		       "$ip rule add pref 5210 fwmark 0x80000/0xff0000 lookup main\n"
		       "$ip rule add pref 5230 fwmark 0x80000/0xff0000 lookup default\n"
		       "$ip rule add pref 5250 fwmark 0x80000/0xff0000 unreachable\n"
		       "$ip rule add pref 5270 lookup 52; done");
	assert_all_is_switched();
}

SCENARIO(wg_quicks_rules_leave_the_lan_fast, .changes_host = true, .publish = WEB)
{
	add_vpn();
	shell_at(HOST, "for ip in 'ip -4' 'ip -6'; do $ip rule add not fwmark 51820 table 7\n"
		       "$ip rule add table main suppress_prefixlength 0; done");
	assert_dials_fast(NEAR4);
	assert_dials_fast(NEAR6);
	assert_switched(accept_client(web_listener(), REMOTE, HOST4).server);
	dial_and_see(FAR4, MAPPED VPN4);
	dial_and_see(FAR6, VPN6);
}

/* The usual way to keep a server reachable at its public address while it uses a VPN. */
SCENARIO(client_is_answered_as_the_rule_for_its_servers_address_says, .changes_host = true,
	 .publish = WEB)
{
	struct pair pair = { socket_at(REMOTE, AF_INET, SOCK_STREAM) };
	int listener = web_listener();

	add_vpn();
	shell_at(HOST, "ip rule add from " VPN4 " table 7");
	ok(bind_to(pair.client, FAR4, 0));
	ok(connect_unseen(pair.client, VPN4, WEB_OUTSIDE));
	pair.server = ok(accept(listener, NULL, NULL));
	assert_switched(pair.server);
	assert_joined(pair.client, pair.server);
}

static void add_tunnel(enum place place, int own)
{
	shell_at(place,
		 "ip link add tunnel address 2:0:0:0:0:%d up type vxlan id 1 dstport 4789 "
		 "remote 192.0.2.%d; ip address add 203.0.113.%d/24 dev tunnel",
		 own, 3 - own, own);
}

SCENARIO(connections_outlast_a_tunnels_restart, .on = SLIRP | PASTA, .changes_host = true,
	 .publish = WEB)
{
	int listener = web_listener(), out, far;
	struct pair in;

	add_tunnel(HOST, 1);
	add_tunnel(REMOTE, 2);
	out = dial("203.0.113.2", FAR_PORT);
	far = far_end();
	in = accept_client(listener, REMOTE, VPN4);
	shell_at(HOST, "ip link delete tunnel");
	add_tunnel(HOST, 1);
	assert_joined(out, far);
	assert_joined(in.client, in.server);
}

static void assert_works_at_the_second_try(const char *ip)
{
	int fd = tcp_socket(family_of(ip));

	set_timeout(fd, SO_SNDTIMEO, patience_ms());
	assert_int_equal(connect_to(fd, ip, FAR_PORT), -1);
	assert_int_not_equal(errno, EINPROGRESS);
	assert_dials_slowly(tcp_socket(family_of(ip)), ip, B4NS_REASON_ASYMMETRIC_ROUTE);
}

SCENARIO(replies_by_another_uplink_are_heard_at_the_second_try, .changes_host = true)
{
	add_vpn();
	shell_at(REMOTE,
		 "ip route add " HOST4 " via " VPN4 "; ip route add " HOST6 " via " VPN6 "\n"
		 "ip address add 198.51.100.2 dev lo; sysctl -qw net.ipv4.conf.all.rp_filter=2");
	assert_works_at_the_second_try(FAR4);
	assert_works_at_the_second_try(FAR6);
	assert_dials_slowly(tcp_socket(AF_INET), "198.51.100.2", B4NS_REASON_ASYMMETRIC_ROUTE);
	assert_true(stays_quiet(far_listener));
}

SCENARIO(server_that_is_slow_to_answer_is_waited_for, .changes_host = true)
{
	int fd = tcp_socket(AF_INET);

	add_vpn();
	shell_at(REMOTE, "nft 'table ip t { set seen { type inet_service; flags dynamic; }; "
			 "chain c { type filter hook input priority 0; "
			 "tcp dport 7000 add @seen { tcp sport } drop; }; }'");
	set_nonblocking(fd);
	assert_errno(connect_to(fd, FAR4, FAR_PORT), EINPROGRESS);
	/* The program's SYN and the two scouts'. */
	shell_at(REMOTE,
		 "until nft list set ip t seen | grep -q 'elements.*,.*,'; do sleep 0.05; done\n"
		 "nft flush ruleset");
	wait_for(fd, POLLOUT);
	assert_reaches_remote(fd);
	assert_dials_fast(FAR4);
}
