/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A relayed client keeps its address, and meets the container's firewall as it would under pasta. */
#include <net/if.h>

#include "harness.h"
#include "uring.h"

#define BOTH "8080:5060,8080:5060/udp"
#define INSIDE 5060
#define DUMMY "192.0.0.8"
#define DEFAULT_DROP \
	"nft 'add table inet t; add chain inet t in { type filter hook input priority 0; policy drop; }; add rule inet t in iif lo accept'\n"

static void assert_shown(struct address peer, int client)
{
	const char *ip = ip_of(peer);

	assert_string_equal(strncmp(ip, MAPPED, strlen(MAPPED)) ? ip : ip + strlen(MAPPED),
			    ip_of(local_of(client)));
	assert_int_equal(port_of(peer), port_of(local_of(client)));
}

/* A server on both protocols. */
struct server {
	int tcp, udp;
};

static struct server start_server(void)
{
	return (struct server){ listen_on("::", INSIDE), udp_server("::", INSIDE) };
}

static struct pair assert_served(struct server server, const char *source)
{
	int datagrams = web_client_at(source, 0, SOCK_DGRAM);
	struct pair pair = { web_client_at(source, 0, SOCK_STREAM) };

	wait_for(server.tcp, POLLIN);
	pair.server = ok(accept(server.tcp, NULL, NULL));
	assert_joined(pair.client, pair.server);
	assert_shown(peer_of(pair.server), pair.client);
	assert_shown(exchange(server.udp, datagrams), datagrams);
	return pair;
}

/* A client that is served after it shows that it has had its turn. */
static void assert_only_admits(struct server server, const char *admitted, const char *banned)
{
	int stream = socket_at(REMOTE, family_of(banned), SOCK_STREAM);

	ok(bind_to(stream, banned, 0));
	connect_unseen(stream, family_of(banned) == AF_INET ? HOST4 : HOST6, WEB_OUTSIDE);
	send_text(web_client_at(banned, 0, SOCK_DGRAM), "banned");
	assert_served(server, admitted);
	assert_true(stays_quiet(server.tcp));
	assert_true(stays_quiet(server.udp));
	close_with_reset(stream);
}

/* ---- Addresses ---- */

SCENARIO(clients_keep_their_address_and_port, .on = NETWORKS | DISPATCH | UNKILLABLE | FOREIGN,
	 .publish = BOTH)
{
	struct server server = start_server();

	shell_at(CONTAINER, "sysctl -qw net.ipv4.conf.all.rp_filter=1");
	for (size_t i = 0; i < 4; i++)
		assert_served(server, (const char *[]){ NEAR6, NEAR4, FAR4, FAR6 }[i]);
}

SCENARIO(first_client_of_io_uring_has_its_address, .on = NETWORKS, .publish = BOTH)
{
	struct address peer = { .length = sizeof(peer.in6) };
	int listener = listen_on("0.0.0.0", INSIDE), client;
	struct io_uring_cqe *done;
	struct io_uring ring;

	start_ring(&ring);
	for (int mixed = 0; mixed < 2; mixed++) {
		io_uring_prep_accept(io_uring_get_sqe(&ring), listener, &peer.any, &peer.length, 0);
		assert_int_equal(io_uring_submit(&ring), 1);
		client = web_client();
		ok(io_uring_wait_cqe(&ring, &done));
		assert_joined(client, ok(done->res));
		/* After a trapped accept it is unexpected, but is not shown as a neighbour. */
		assert_string_equal(ip_of(peer), mixed ? DUMMY : NEAR4);
		assert_shown(peer_of(done->res), client);
		io_uring_cqe_seen(&ring, done);
		set_nonblocking(listener);
		assert_errno(accept(listener, NULL, NULL), EAGAIN);
	}
}

SCENARIO(ipv6_client_needs_no_ipv6_address_in_the_container, .on = UNKILLABLE, .publish = BOTH)
{
	struct server server = start_server();

	shell_at(CONTAINER, "sysctl -qw net.ipv6.conf.%s.accept_ra=0; ip -6 address flush dev %s",
		 uplink(), uplink());
	assert_served(server, NEAR6);
	shell_at(CONTAINER, "ip6tables-nft -A INPUT -s " FAR6 " -j DROP");
	assert_only_admits(server, NEAR6, FAR6);
}

SCENARIO(ipv6_client_of_an_ipv4_server_is_shown_as_a_stranger, .on = SLIRP | UNKILLABLE,
	 .publish = BOTH)
{
	int listener = listen_on("0.0.0.0", INSIDE), server = udp_server("0.0.0.0", INSIDE);
	int client = web_client_at(NEAR6, 0, SOCK_DGRAM);

	assert_string_equal(ip_of(peer_of(accept_client(listener, REMOTE, HOST6).server)), DUMMY);
	assert_string_equal(ip_of(exchange(server, client)), DUMMY);
	close(server);
	server = udp_server("::", INSIDE);
	eventually(strcmp(ip_of(exchange(server, client)), NEAR6) == 0);
}

SCENARIO(ipv6_server_on_the_containers_loopback_stays_private, .publish = BOTH)
{
	int server = udp_server("::1", INSIDE), listener = listen_on("::1", INSIDE);

	send_text(web_client_at(NEAR6, 0, SOCK_DGRAM), "query");
	assert_true(is_refused(REMOTE, HOST6, WEB_OUTSIDE));
	assert_true(stays_quiet(server));
	assert_true(stays_quiet(listener));
}

/* NTP, SIP and WireGuard */
SCENARIO(udp_client_may_have_the_servers_own_port, .publish = BOTH)
{
	int server = udp_server("0.0.0.0", INSIDE),
	    client = web_client_at(NEAR4, INSIDE, SOCK_DGRAM);

	assert_shown(exchange(server, client), client);
}

/* dnsmasq ignores a datagram from a device that it does not know. */
SCENARIO(datagram_arrives_by_the_containers_device, .on = NETWORKS, .publish = BOTH)
{
	int server = udp_server("0.0.0.0", INSIDE), client = web_client_at(NEAR4, 0, SOCK_DGRAM);

	set_option(server, SOL_SOCKET, SO_BINDTOIFINDEX, if_nametoindex(uplink()));
	assert_shown(exchange(server, client), client);
}

SCENARIO(listener_that_is_bound_to_the_uplink_is_served, .on = SLIRP | UNKILLABLE, .publish = BOTH)
{
	int listener = listen_on("0.0.0.0", INSIDE);

	set_option(listener, SOL_SOCKET, SO_BINDTOIFINDEX, if_nametoindex(uplink()));
	for (int i = 0; i < 2; i++)
		accept_client(listener, REMOTE, HOST4);
}

SCENARIO(other_traffic_to_a_client_keeps_its_route, .on = NETWORKS, .publish = BOTH)
{
	int elsewhere = socket_at(REMOTE, AF_INET, SOCK_DGRAM);
	struct server server = start_server();
	struct address to = address(MAPPED FAR4, 5062);

	assert_served(server, FAR4);
	assert_served(server, NEAR6);
	ok(bind_to(elsewhere, FAR4, 5062));
	ok(sendto(server.udp, "invite", 6, 0, &to.any, to.length));
	assert_receives(elsewhere, "invite");
	assert_dials_fast(FAR4);
	assert_switched(assert_served(server, FAR4).server);
}

SCENARIO(many_flows_keep_their_addresses, .publish = BOTH)
{
	int server = udp_server("::", INSIDE);

	for (int i = 0; i < 300; i++) {
		int client = web_client_at(i % 2 ? NEAR4 : NEAR6, 0, SOCK_DGRAM);

		assert_shown(exchange(server, client), client);
		close(client);
	}
}

/* ---- The firewall ---- */

SCENARIO(banned_client_is_kept_out_and_no_other, .on = NETWORKS | UNKILLABLE, .publish = BOTH)
{
	static const char *const bans[][2] = {
		{ "nft 'add table inet f; add set inet f s { type ipv4_addr; elements = { " FAR4
		  " } }; add chain inet f in { type filter hook input priority -1; }; "
		  "add rule inet f in iif lo accept; add rule inet f in ip saddr @s reject'",
		  "nft flush ruleset" },
		{ "iptables-nft -A INPUT -i $uplink -s " FAR4 " -j DROP", "nft flush ruleset" },
		{ "ip route add blackhole " FAR4, "ip route delete " FAR4 },
		{ "ip route add unreachable " FAR4, "ip route delete " FAR4 },
		{ "ip rule add to " FAR4 " unreachable", "ip rule delete to " FAR4 " unreachable" },
		{ "iptables-legacy -A INPUT -i lo -j ACCEPT; iptables-legacy -A INPUT -s " FAR4
		  " -j REJECT",
		  "iptables-legacy -F" },
	};
	struct server server = start_server();

	assert_served(server, NEAR4);
	for (size_t i = 0; i < LENGTH(bans); i++) {
		shell_at(CONTAINER, "uplink=%s; %s", uplink(), bans[i][0]);
		assert_only_admits(server, NEAR4, FAR4);
		/* Its doorbell would otherwise get in after the ban. */
		if (i == 1)
			shell_at(CONTAINER, "iptables-nft -I INPUT -p tcp -s " FAR4
					    " -j REJECT --reject-with tcp-reset");
		assert_counted(IN_REFUSED, FIREWALL, i + 1);
		shell_at(CONTAINER, "%s", bans[i][1]);
	}
	assert_served(server, FAR4);
}

SCENARIO(ban_ends_a_flow_that_is_under_way, .publish = BOTH)
{
	int server = udp_server("0.0.0.0", INSIDE), client = web_client_at(FAR4, 0, SOCK_DGRAM);

	exchange(server, client);
	shell_at(CONTAINER, "iptables-nft -A INPUT -s " FAR4 " -j DROP");
	send_text(client, "ping");
	assert_true(stays_quiet(server));
	shell_at(CONTAINER, "nft flush ruleset");
	exchange(server, client);
	shell_at(CONTAINER, "ip route add prohibit " FAR4);
	assert_served((struct server){ listen_on("0.0.0.0", INSIDE), server }, NEAR4);
	send_text(client, "ping");
	assert_true(stays_quiet(server));
}

SCENARIO(rules_that_name_the_uplink_admit_whom_they_name, .on = NETWORKS, .publish = BOTH)
{
	struct server server = start_server();

	shell_at(CONTAINER,
		 DEFAULT_DROP
		 "nft 'add rule inet t in iifname %s ip saddr " NEAR4
		 " th dport { 5060, 5061 } accept; "
		 "add chain inet t out { type filter hook output priority 0; policy drop; }; "
		 "add rule inet t out oifname %s ct state established accept'",
		 uplink(), uplink());
	assert_only_admits(server, NEAR4, FAR4);
	assert_only_admits(server, NEAR4, NEAR6);
}

SCENARIO(banned_clients_leave_room_for_others, .publish = BOTH)
{
	struct server server = start_server();

	ok(listen(server.tcp, 4));
	shell_at(CONTAINER, "iptables-nft -A INPUT -s " FAR4 " -j DROP");
	for (int i = 0; i < 300; i++)
		close(web_client_at(FAR4, 0, SOCK_STREAM));
	assert_served(server, NEAR4);
	assert_true(counted(B4NS_PATH_IN_REFUSED, B4NS_REASON_FIREWALL) >= 300 - 256);
}

SCENARIO(connection_from_before_the_first_rule_goes_on, .on = UNKILLABLE, .publish = BOTH)
{
	struct server server = start_server();
	struct pair before = assert_served(server, NEAR4);

	shell_at(CONTAINER, "iptables-nft -A INPUT -s " FAR4 " -j DROP");
	assert_served(server, NEAR4);
	assert_joined(before.client, before.server);
}

/* An ingress queueing discipline leaves no place for our filters. */
SCENARIO(client_is_kept_out_only_while_rules_cannot_be_applied, .publish = BOTH)
{
	struct server server = start_server();

	shell_at(CONTAINER, "tc qdisc add dev %s ingress", uplink());
	assert_served(server, NEAR4);
	shell_at(CONTAINER, DEFAULT_DROP);
	connect_unseen(socket_at(REMOTE, AF_INET, SOCK_STREAM), HOST4, WEB_OUTSIDE);
	assert_counted(IN_REFUSED, FIREWALL, 1);
	assert_true(stays_quiet(server.tcp));
}

/* Docker in Docker, whose proxy also listens on the port. */
SCENARIO(nat_leads_clients_to_another_port, .on = SLIRP | BRIDGE, .publish = BOTH)
{
	struct server real = { listen_on("::", 81), udp_server("::", 81) };
	struct server proxy = start_server();

	shell_at(
		CONTAINER,
		"nft 'add table inet n; add chain inet n pre { type nat hook prerouting priority -100; }; "
		"add rule inet n pre meta l4proto { tcp, udp } th dport 5060 redirect to :81'");
	/* The answer to the very first datagram can come before we know the port. */
	send_text(web_client_at(FAR4, 0, SOCK_DGRAM), "x");
	send_text(web_client_at(FAR4, 0, SOCK_DGRAM), "x");
	assert_receives(real.udp, "x");
	assert_receives(real.udp, "x");
	for (size_t i = 0; i < 3; i++)
		assert_served(real, (const char *[]){ NEAR4, FAR4, NEAR6 }[i]);
	assert_true(stays_quiet(proxy.tcp));
}

static void serve_from_within(int ready)
{
	int listener;

	ok(dup2(ok(open("/proc/self/ns/net", O_RDONLY)), 99));
	ok(unshare(CLONE_NEWNET));
	shell("ip link add eth0 up type veth peer name inner netns /proc/self/fd/99\n"
	      "ip address add 172.17.0.2/16 dev eth0; ip route add default via 172.17.0.1");
	listener = listen_on("0.0.0.0", 80);
	send_text(ready, "!");
	for (int i = 0; i < 2; i++) {
		int fd = ok(accept(listener, NULL, NULL));

		send_text(fd, ip_of(peer_of(fd)));
		assert_receives(fd, "bye");
	}
}

SCENARIO(nat_leads_clients_to_a_nested_container, .publish = BOTH)
{
	int ready[2];
	pid_t nested;

	start_server();
	ok(pipe(ready));
	nested = spawn(serve_from_within, ready[1]);
	assert_receives(ready[0], "!");
	shell_at(
		CONTAINER,
		"ip link set inner up; ip address add 172.17.0.1/16 dev inner\n"
		"sysctl -qw net.ipv4.ip_forward=1\n"
		"iptables-nft -t nat -A PREROUTING -p tcp --dport 5060 -j DNAT --to 172.17.0.2:80");
	for (int i = 0; i < 2; i++) {
		int client = web_client_at(i ? FAR4 : NEAR4, 0, SOCK_STREAM);

		assert_receives(client, i ? FAR4 : NEAR4);
		send_text(client, "bye");
	}
	join(nested);
}

SCENARIO(stranger_with_the_containers_address_is_no_neighbour, .on = UNKILLABLE, .publish = BOTH,
	 .changes_host = true)
{
	struct server server = start_server();
	const char *own = strdupa(own_ip(AF_INET));

	shell_at(HOST, "ip -n remote address add %s dev lo", own);
	assert_string_equal(ip_of(exchange(server.udp, web_client_at(own, 0, SOCK_DGRAM))),
			    MAPPED DUMMY);
	web_client_at(own, 0, SOCK_STREAM);
	assert_string_equal(ip_of(peer_of(ok(accept(server.tcp, NULL, NULL)))), MAPPED DUMMY);
}

SCENARIO(host_is_served_though_it_has_the_containers_address, .on = PASTA, .publish = BOTH)
{
	int server = udp_server("0.0.0.0", INSIDE), client = udp_client(HOST, HOST4, WEB_OUTSIDE);

	assert_string_equal(ip_of(exchange(server, client)), HOST4);
}

/* ---- Living beside the container's own routing ---- */

SCENARIO(clients_are_served_beside_a_vpn_and_after_a_flush, .on = UNKILLABLE, .publish = BOTH)
{
	struct server server = start_server();
	struct pair before = assert_served(server, NEAR4);

	shell_at(
		CONTAINER,
		"ip link add vpn up type veth peer vpn1; ip route add default dev vpn table 9\n"
		"ip rule add not fwmark 9 table 9; ip rule add table main suppress_prefixlength 0\n"
		"ip rule | grep -v 'proto 180' | grep -A1 suppress | grep -q 'lookup 9'");
	assert_served(server, FAR4);
	shell_at(
		CONTAINER,
		"ip rule flush; ip rule add table main priority 32766\n"
		"ip route show table all type local protocol 180 | sed 's/^/route delete /' | ip -force -batch - || true");
	assert_served(server, NEAR4);
	assert_joined(before.client, before.server);
}

static void *run_neighbour(void *container)
{
	ok(b4ns_container_run(container));
	return NULL;
}

/* The first call serves the same namespace as another container, and the second ends that. */
static void toggle_neighbour(void *unused, int *netns)
{
	static struct b4ns_container *neighbour;
	static pthread_t thread;

	if (neighbour) {
		ok(b4ns_container_hold(neighbour, -1));
		assert_int_equal(pthread_join(thread, NULL), 0);
		b4ns_container_free(neighbour);
		return;
	}
	ok(b4ns_container_new(embedder.ctx, "neighbour", 0, &neighbour));
	ok(b4ns_container_hold(neighbour, *netns));
	ok(b4ns_publish_add(embedder.ctx, neighbour, "8081:5061/udp", NULL));
	thread = start_thread(run_neighbour, neighbour);
	close(*netns);
	*netns = -1;
}

SCENARIO(containers_that_share_a_namespace_keep_their_own_routes, .publish = BOTH)
{
	int server = udp_server("0.0.0.0", INSIDE), other = udp_server("0.0.0.0", INSIDE + 1);
	int ours = web_client_at(NEAR4, 0, SOCK_DGRAM);
	int theirs = udp_client(REMOTE, HOST4, WEB_OUTSIDE + 1);

	exchange(server, ours);
	call(EMBEDDER, toggle_neighbour, NULL, 0, ok(open("/proc/self/ns/net", O_RDONLY)));
	assert_shown(exchange(other, theirs), theirs);
	assert_shown(exchange(server, ours), ours);
	call(EMBEDDER, toggle_neighbour, NULL, 0, -1);
	assert_shown(exchange(server, ours), ours);
	shell_at(CONTAINER,
		 "[ $(ip rule | grep -c sport) = 1 ]; [ $(ip neighbour | grep -c PERM) = 1 ]");
}

static void report_leftovers(void *found, int *fd)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	*(bool *)found = system("{ ip rule; ip -6 rule; ip route show table all; ip address; } | "
				"grep -qE '(lookup|table) 303[0-9]{7}|inet6 100:'") == 0;
}

static bool has_leftovers(void)
{
	bool found;

	call(TWIN, report_leftovers, &found, sizeof(found), -1);
	return found;
}

SCENARIO(rules_and_routes_go_with_their_connections, .on = UNKILLABLE, .publish = BOTH)
{
	int listener = listen_on("::", INSIDE);
	struct pair pairs[] = { accept_client(listener, REMOTE, HOST4),
				accept_client(listener, REMOTE, HOST6) };

	assert_true(has_leftovers());
	for (size_t i = 0; i < LENGTH(pairs); i++)
		close_pair(pairs[i]);
	eventually(!has_leftovers());
}
