/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The rules in an engine's own namespace hold for its containers. */
#include "harness.h"

#define CLUSTER_IP "10.96.0.20"

/* The kernel's own verdict, on a connection that the library does not see. */
static void assert_passes_either_way(const char *ip)
{
	int fd = dial_from(CONTAINER, ip, FAR_PORT);

	assert_reaches_remote(fd);
	close(fd);
	assert_dials_fast(ip);
}

#define MASQUERADE \
	"nft flush ruleset; nft 'table inet base { chain c { type nat hook postrouting " \
	"priority 101; oifname tap0 masquerade; }; }'\n"
#define NFT(body) "nft -f - <<'END'\ntable inet t {\n" body "\n}\nEND"
#define FORWARD(rules) "chain c { type filter hook forward priority 0; " rules "; }\n"
#define PREROUTING(rules) "chain p { type filter hook prerouting priority -150; " rules "; }\n"
#define RESTORE(lines) "iptables-nft-restore <<'END'\n" lines "COMMIT\nEND"

static void add_other_network(void)
{
	shell_at(MIDDLE,
		 "ip link add br1 up type bridge; ip address add 10.89.0.1/24 dev br1\n"
		 "ip route add local default dev lo table 100; ip rule add fwmark 100 table 100");
}

SCENARIO(engines_ordinary_rules_leave_the_outside_fast, .on = BRIDGE)
{
	static const char *const rulesets[] = {
		/* RootlessKit 3 */
		"iptables-nft -t mangle -A PREROUTING -p tcp -m connmark --mark 100 -j MARK --set-mark 100",
		NFT(PREROUTING("ct mark 100 meta mark set 100")),
		"iptables-nft -t mangle -A PREROUTING -j CONNMARK --restore-mark",
		/* Docker */
		RESTORE("*filter\n:FORWARD DROP\n:ISOLATE -\n"
			"-A FORWARD -i br0 ! -o br0 -j ISOLATE\n"
			"-A FORWARD ! -d 10.89.0.0/24 -i br1 -j DROP\n"
			"-A FORWARD -o br0 -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT\n"
			"-A FORWARD ! -i br0 -o br0 -j DROP\n-A FORWARD -i br0 -j ACCEPT\n"
			"-A ISOLATE -o br1 -j DROP\nCOMMIT\n*raw\n"
			"-A PREROUTING -d 10.88.0.2 ! -i br0 -j DROP\n"
			"-A PREROUTING -d 10.89.0.2 ! -i br1 -j DROP\n"
			"-A PREROUTING -d 127.0.0.1 ! -i lo -p tcp --dport 7000 -j DROP\nCOMMIT\n*nat\n"
			"-A PREROUTING -m addrtype --dst-type LOCAL -p tcp --dport 7000 "
			"-j DNAT --to 10.89.0.2\n"),
		NFT("chain in { ct state { established, related } accept; drop; }\n"
		    "chain out { counter accept; }\n"
		    "map to { type ifname : verdict; elements = { br0 : jump in, br1 : jump in }; }\n"
		    "map from { type ifname : verdict; elements = { br0 : jump out, br1 : drop }; }\n" FORWARD(
			    "policy drop; oifname vmap @to; iifname vmap @from")),
		/* netavark, and isolation by address */
		NFT(FORWARD("ct state invalid drop; oifname { br1, br2 } drop; "
			    "ip daddr { 10.89.0.0/25, 10.89.0.200-10.89.0.209 } drop; "
			    "ip daddr 224.0.0.0/4 drop")),
		/* What does not concern this container's TCP */
		NFT("set none { type ipv4_addr; }\n" FORWARD(
			"ip daddr @none drop; udp dport 53 drop; ip saddr 10.88.0.3-10.88.0.9 "
			"ip daddr != 10.88.0.2 oifname tap0 drop; tcp flags fin,syn / fin,syn drop")),
		/* A policy engine's mark of approval */
		RESTORE("*filter\n:POD -\n-A FORWARD -s 10.88.0.2 -j POD\n"
			"-A POD -j MARK --set-xmark 0x10000/0x10000\n"
			"-A POD -m mark ! --mark 0x10000/0x10000 -j REJECT\n"),
	};

	add_other_network();
	for (size_t i = 0; i < LENGTH(rulesets); i++) {
		fprintf(stderr, "%s\n", rulesets[i]);
		shell_at(MIDDLE, MASQUERADE "%s", rulesets[i]);
		assert_passes_either_way(FAR4);
		assert_passes_either_way(FAR6);
	}
}

/* None of them stops a connection to FAR_PORT of FAR4. A host socket could be raced past them. */
SCENARIO(engines_ban_on_any_outside_address_keeps_every_host_socket_out, .on = BRIDGE,
	 .publish = WEB)
{
	static const char *const rulesets[] = {
		"iptables-nft -A FORWARD -d 169.254.169.254 -j DROP",
		"iptables-nft -A FORWARD -s 203.0.113.9 -j DROP",
		"iptables-nft -A FORWARD -d 10.0.0.0/8 -o tap0 -j REJECT",
		"iptables-nft -A FORWARD -p tcp -m multiport --dports 25,465 -j DROP",
		"iptables-nft -A FORWARD -m iprange --dst-range 10.89.0.9-10.89.1.9 -j DROP",
		"iptables-nft -t nat -A PREROUTING -p tcp --dport 80 -j REDIRECT --to-ports 3128",
		"iptables-nft -t mangle -A PREROUTING -p tcp --dport 80 -j MARK --set-mark 100",
		"ip6tables-nft -A FORWARD -d 2001:db8:9::/48 -j DROP",
		NFT(FORWARD("ip daddr { 10.89.0.2, 203.0.113.9 } drop")),
		NFT(FORWARD("ip daddr . tcp dport { 203.0.113.0/24 . 20-25 } drop")),
		NFT(FORWARD("oifname tap0 ip daddr != { 198.51.100.0/24, 192.0.2.0/24 } drop")),
		NFT(FORWARD("ip daddr vmap { 203.0.113.9 : drop }")),
		NFT(FORWARD("oifname tap0 ip daddr vmap { " FAR4 " : accept, * : drop }")),
		NFT(FORWARD("limit rate over 100000/second drop")),
		NFT(PREROUTING("tcp dport 80 ct mark set 100; ct mark 100 meta mark set ct mark")),
	};
	int listener = web_listener();

	add_other_network();
	for (size_t i = 0; i < LENGTH(rulesets); i++) {
		shell_at(MIDDLE, MASQUERADE);
		assert_dials_fast(FAR4);
		fprintf(stderr, "%s\n", rulesets[i]);
		shell_at(MIDDLE, "%s", rulesets[i]);
		assert_dials_slowly(tcp_socket(AF_INET), FAR4, B4NS_REASON_FIREWALL);
	}
	assert_not_switched(accept_client(listener, REMOTE, HOST4).server);
	shell_at(MIDDLE, MASQUERADE "ip route add prohibit 203.0.113.0/24");
	assert_dials_slowly(tcp_socket(AF_INET), FAR4, B4NS_REASON_RESTRICTED);
}

SCENARIO(ban_that_times_out_is_lifted, .on = BRIDGE)
{
	shell_at(MIDDLE, NFT("set bans { type ipv4_addr; flags timeout; }\n" FORWARD(
				 "ip daddr @bans drop")));
	assert_dials_fast(FAR4);
	shell_at(MIDDLE, "nft add element inet t bans { 203.0.113.9 timeout 1d }");
	assert_false(is_switched(FAR4, 1));
	shell_at(MIDDLE,
		 "nft 'flush set inet t bans; add element inet t bans { 203.0.113.9 timeout 1s }'");
	eventually(is_switched(FAR4, 1));
}

/* Both have a service at CLUSTER_IP that leads to the sibling, also by a node port, and an empty one. */
static const char *const kube_proxies[] = {
	RESTORE("*filter\n:KUBE-SERVICES -\n"
		"-A FORWARD -m conntrack --ctstate INVALID -j DROP\n"
		"-A FORWARD -m conntrack --ctstate NEW -j KUBE-SERVICES\n"
		"-A KUBE-SERVICES -d 10.96.0.21 -p tcp --dport 80 -j REJECT\nCOMMIT\n"
		"*nat\n:KUBE-SERVICES -\n:SERVICE -\n:HIDE -\n"
		"-A PREROUTING -j KUBE-SERVICES\n-A POSTROUTING -j HIDE\n"
		"-A KUBE-SERVICES -d " CLUSTER_IP " -p tcp --dport 80 -j SERVICE\n"
		"-A KUBE-SERVICES -m addrtype --dst-type LOCAL -p tcp --dport 30080 -j SERVICE\n"
		"-A SERVICE -j MARK --set-xmark 0x4000/0x4000\n"
		"-A SERVICE -p tcp -m statistic --mode random --probability 1 "
		"-j DNAT --to " SIBLING4 ":5000\n"
		"-A HIDE -m mark ! --mark 0x4000/0x4000 -j RETURN\n-A HIDE -j MASQUERADE\n"),
	"nft -f - <<'END'\ntable ip kube-proxy {\n"
	"chain refuse { reject; }\n"
	"chain pod { meta mark set mark | 0x4000; meta l4proto tcp dnat to " SIBLING4 ":5000; }\n"
	"chain service { numgen random mod 1 vmap { 0 : goto pod }; }\n"
	"map ips { type ipv4_addr . inet_proto . inet_service : verdict;\n"
	"elements = { " CLUSTER_IP " . tcp . 80 : goto service }; }\n"
	"map empty { type ipv4_addr . inet_proto . inet_service : verdict;\n"
	"elements = { 10.96.0.21 . tcp . 80 : goto refuse }; }\n"
	"chain p { type nat hook prerouting priority -100\n"
	"ip daddr . meta l4proto . th dport vmap @ips\n"
	"fib daddr type local meta l4proto . th dport vmap { tcp . 30080 : goto service }; }\n"
	"chain f { type filter hook forward priority 0\n"
	"ct state new ip daddr . meta l4proto . th dport vmap @empty\n"
	"ct state new ip daddr 10.96.0.0/16 drop; }\n"
	"chain h { type nat hook postrouting priority 100\n"
	"mark & 0x4000 == 0 return; meta mark set mark ^ 0x4000; masquerade; }\n}\nEND",
};

SCENARIO(pod_is_switched_and_its_services_work, .on = BRIDGE)
{
	int server;

	add_sibling();
	server = listen_at(SIBLING, "0.0.0.0", LOCAL_PORT);
	for (size_t i = 0; i < LENGTH(kube_proxies); i++) {
		int fd;

		shell_at(MIDDLE, MASQUERADE "%s", kube_proxies[i]);
		assert_passes_either_way(FAR4);
		assert_passes_either_way(FAR6);
		fd = dial(CLUSTER_IP, 80);
		assert_joined(fd, accept_unseen(server, NULL));
		fd = dial("10.0.2.100", 30080);
		assert_joined(fd, accept_unseen(server, NULL));
		assert_false(is_switched("10.96.0.21", 80));
	}
}

static void redirect_pods(struct embedder *self)
{
	ok(b4ns_redirect_set(self->ctx, SIBLING4 ":80", FAR4 ":7000", 0, NULL));
	ok(b4ns_redirect_set(self->ctx, "10.88.0.4:80", FAR4 ":7000", 0, NULL));
}

SCENARIO(rule_between_containers_holds_for_a_redirect, .on = BRIDGE, .set_up = redirect_pods)
{
	int spared = dial("10.88.0.4", 80), far = far_end(), doomed = dial(SIBLING4, 80);

	assert_switched(doomed);
	assert_reaches_remote(doomed);
	shell_at(MIDDLE, "iptables-nft -A FORWARD -s 10.88.0.2 -d " SIBLING4 " -j DROP");
	assert_false(is_switched(SIBLING4, 80));
	assert_true(is_switched("10.88.0.4", 80));
	eventually(send(doomed, "x", 1, 0) < 0);
	assert_joined(spared, far);
}
