/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Random rulesets, of all three kinds: the library's verdict on a connection is the kernel's. */
#include <net/if.h>

#include "harness.h"
#include "net/legacy.h"

#define CHAINS 3

struct dialect {
	const char *head, *tail;
	const char *const *tests, *const *actions;
	const char *jumps[2];
};

/* Each has an address, port or mark at its very edge. */
static const char *const nft_tests[] = {
	"",
	"ip daddr " FAR4,
	"ip daddr != 198.51.100.0/23",
	"ip daddr & 0.0.0.3 == 0.0.0.2",
	"ip daddr { 192.0.2.3-198.51.100.1, 203.0.113.0/24 }",
	"ip daddr != { 0.0.0.0-192.0.2.1, 198.51.100.2-255.255.255.255 }",
	"ip daddr { 192.0.2.0/31, 192.0.2.2/31, 198.51.100.0 }",
	"ip6 daddr { 2001:db8:1::/48, ::1 }",
	"ip6 daddr " NEAR6,
	"ip saddr 10.0.2.0/24",
	"tcp dport 7000",
	"tcp dport > 7000",
	"tcp dport <= 7000",
	"tcp dport != 7001-7002",
	"tcp dport { 22, 7001 }",
	"udp dport 7000",
	"ip daddr . tcp dport { " FAR4 " . 7000, " NEAR4 " . 7001 }",
	"ip daddr . tcp dport { 192.0.2.0/24 . 6000-7000, 198.0.0.0/8 . 7001 }",
	"oifname . tcp dport { tap0 . 7001, lo . 7000 }",
	"oifname tap*",
	"oif lo",
	"meta nfproto ipv6",
	"meta mark 1",
	"meta mark & 2 != 0",
	"meta mark { 2, 3 }",
	"ct mark 1",
	"ct state new,invalid",
	"fib daddr type local",
	"fib saddr type local",
	"tcp flags syn / syn,ack",
	NULL,
};

static const char *const nft_actions[] = {
	"accept",
	"return",
	"reject with tcp reset",
	"reject with tcp reset",
	"meta mark set 1",
	"meta mark set mark ^ 2",
	"ct mark set mark",
	"meta mark set ct mark",
	"tcp dport vmap { 7001 : accept, 80 : drop }",
	"tcp dport vmap { 1-7000 : return, * : continue }",
	NULL,
};

static const char *const iptables_tests[] = {
	"",
	"-d " FAR4,
	"! -s 10.0.2.0/25",
	"-o tap+",
	"-m tcp --dport 7001:7002",
	"-m tcp ! --dport 7000",
	"-m tcp --syn",
	"-m multiport --dports 22,6000:7000",
	"-m multiport ! --ports 7001,80",
	"-m multiport --sports 7000,7001",
	"-m iprange --dst-range 192.0.2.3-198.51.100.1",
	"-m iprange ! --src-range 10.0.2.100-10.0.2.101",
	"-m mark --mark 1/1",
	"-m connmark ! --mark 2",
	"-m conntrack ! --ctstate NEW,DNAT",
	"-m state --state NEW",
	"-m addrtype --src-type LOCAL ! --dst-type LOCAL,MULTICAST",
	NULL,
};

static const char *const iptables_actions[] = {
	"",
	"-j ACCEPT",
	"-j RETURN",
	"-j REJECT --reject-with tcp-reset",
	"-j REJECT --reject-with tcp-reset",
	"-j MARK --set-xmark 3/1",
	"-j CONNMARK --set-mark 2",
	"-j CONNMARK --save-mark --nfmask 2",
	"-j CONNMARK --restore-mark",
	NULL,
};

static const struct dialect nft = {
	" -f - <<'END'\nflush ruleset\n"
	"table inet t { chain c0 {}; chain c1 {}; chain c2 {}; chain OUTPUT {\n"
	"type filter hook output priority 0; ct state != new accept; jump c0; }; }\n",
	"END",
	nft_tests,
	nft_actions,
	{ "jump", "goto" },
};

static const struct dialect iptables = {
	" <<'END'\n*filter\n:c0 -\n:c1 -\n:c2 -\n-A OUTPUT -m conntrack --ctstate NEW -j c0\n",
	"COMMIT\nEND",
	iptables_tests,
	iptables_actions,
	{ "-j", "-g" },
};

static unsigned int seed;
static uint16_t next_port = 10000;

static const char *pick(const char *const *choices)
{
	size_t count = 1;

	while (choices[count])
		count++;
	return choices[rand_r(&seed) % count];
}

/* The tools refuse two tests of one kind, or of different protocols. */
static const char *pick_beside(const struct dialect *dialect, const char *first)
{
	const char *second = pick(dialect->tests);

	if (dialect == &nft)
		return strstr(second, "mark") && !strstr(first, "mark") ? second : "";
	return strncmp(first, second, 6) ? second : "";
}

static void install_random(const char *program, const struct dialect *dialect)
{
	char *script, jump[16];
	size_t size;
	FILE *out = open_memstream(&script, &size);

	fprintf(out, "%s%s", program, dialect->head);
	for (int i = 0; i < 4 * CHAINS; i++) {
		const char *test = pick(dialect->tests), *action = pick(dialect->actions);
		int chain = i % CHAINS;

		snprintf(jump, sizeof(jump), "%s c%d", dialect->jumps[rand_r(&seed) % 2],
			 chain + 1);
		if (strncmp(test, "udp", 3) == 0)
			action = "drop";
		else if (chain + 1 < CHAINS && rand_r(&seed) % 3 == 0)
			action = jump;
		if (dialect == &nft)
			fprintf(out, "add rule inet t c%d", chain);
		else
			fprintf(out, "-A c%d -p tcp", chain);
		fprintf(out, " %s %s %s\n", test, pick_beside(dialect, test), action);
	}
	fputs(dialect->tail, out);
	fclose(out);
	fprintf(stderr, "%s\n", script);
	shell(script);
	free(script);
}

static void load(struct ruleset *ruleset)
{
	scoped_netlink netfilter = mnl_socket_open2(NETLINK_NETFILTER, SOCK_NONBLOCK);
	struct legacy legacy;

	legacy_init(&legacy);
	ok(ruleset_load(ruleset, netfilter));
	ok(legacy_load(&legacy, -1, ruleset));
	legacy_clear(&legacy);
}

/* Returns whether the connection passes. */
static bool compare(const struct ruleset *ruleset, const char *ip, int port, int listener)
{
	struct device uplink = { (int)if_nametoindex("tap0"), .name = "tap0" };
	struct transit transit = { IPPROTO_TCP, .to.port = port, .out = &uplink,
				   .routes = &(struct route_summary){ 0 } };
	int fd = tcp_socket(family_of(ip));
	bool passes;

	/* The kernel remembers a port that has been used, and would not call the connection new. */
	transit.from.port = next_port++;
	ok(bind_to(fd, own_ip(family_of(ip)), transit.from.port));
	assert_true(ip_parse(own_ip(family_of(ip)), &transit.from.ip) &&
		    ip_parse(ip, &transit.to.ip));
	passes = connect_to(fd, ip, port) == 0;
	if (ruleset_judge(ruleset, &transit) != (passes ? PASSAGE_OPEN : PASSAGE_CLOSED))
		fail_with("%s port %d %s, but is judged %d", ip, port, passes ? "passes" : "fails",
			  ruleset_judge(ruleset, &transit));
	if (passes)
		close(accept_unseen(listener, NULL));
	close_with_reset(fd);
	return passes;
}

static void compare_many(const char *program, const struct dialect *dialect)
{
	static const char *const ips[] = { FAR4, NEAR4, FAR6, NEAR6 };
	unsigned int first = setting("SEED", 1);
	unsigned int count = setting("SEQUENCES", 30);
	int listeners[] = { far_listener, listen_at(REMOTE, "::", FAR_PORT + 1) };
	size_t outcomes[2] = { 0 };

	for (unsigned int i = 0; i < count; i++) {
		struct ruleset ruleset = { 0 };

		seed = first + i;
		fprintf(stderr, "SEED=%u\n", seed);
		install_random(program, dialect);
		load(&ruleset);
		for (size_t j = 0; j < 2 * LENGTH(ips); j++)
			outcomes[compare(&ruleset, ips[j / 2], FAR_PORT + j % 2,
					 listeners[j % 2])]++;
		ruleset_clear(&ruleset);
	}
	assert_true(count < 30 || (outcomes[false] && outcomes[true]));
}

SCENARIO(nftables_is_judged_as_the_kernel_does, .on = PLAIN)
{
	compare_many("nft", &nft);
}

SCENARIO(iptables_on_nftables_is_judged_as_the_kernel_does, .on = PLAIN)
{
	compare_many("iptables-nft-restore", &iptables);
}

SCENARIO(legacy_iptables_is_judged_as_the_kernel_does, .on = PLAIN)
{
	compare_many("iptables-legacy-restore", &iptables);
}
