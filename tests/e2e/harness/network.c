/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The container's network, laid out as podman does it. */
#include <sys/stat.h>

#include "internal.h"

#define SLIRP4 "10.0.2.100"
#define SLIRP6 "fd00::100"
#define BRIDGED4 "10.88.0.2"
#define BRIDGED6 "fd88::2"

/* Starts @program as the user, and waits for the first byte that it writes to descriptor 3. */
static void start_uplink(const char *program, pid_t pid, const char *device)
{
	char line[512];
	int ready[2];

	snprintf(line, sizeof(line), "exec as-user %s %s %d %s >/dev/null 2>&1", program,
		 scenario->uplink_options
			 ?: variant == PASTA ? "--no-map-gw"
					     : "",
		 pid, device);
	ok(pipe(ready));
	ok(fchmod(ready[1], 0666));
	if (ok(fork()) == 0) {
		ok(dup2(ready[1], 3));
		closefrom(4);
		/* pasta takes an ignored SIGPIPE for an error. */
		signal(SIGPIPE, SIG_DFL);
		execl("/bin/sh", "sh", "-c", line, NULL);
		_exit(127);
	}
	close(ready[1]);
	wait_for(ready[0], POLLIN);
	/* The pipe stays open, as there may be more to come. */
	if (read(ready[0], line, 1) != 1)
		fail_with("did not start: %s", program);
}

static void start_slirp4netns(enum place place, pid_t pid)
{
	start_uplink("slirp4netns --configure --mtu 65520 --enable-ipv6 --disable-host-loopback "
		     "--ready-fd 3",
		     pid, "tap0");
	place_enter(place);
	shell("ip -batch - <<END\n"
	      "address add " SLIRP6 "/64 dev tap0 nodad\n"
	      "route add ::/0 via fd00::2\n"
	      "END");
}

static void start_pasta(pid_t pid)
{
	start_uplink("pasta --foreground --config-net --pid /dev/fd/3 "
		     "-t none -u none -T none -U none",
		     pid, "");
}

static void start_bridge(void)
{
	write_file("/proc/sys/net/ipv4/ip_forward", "1");
	write_file("/proc/sys/net/ipv6/conf/all/forwarding", "1");
	shell("ip -batch - <<END\n"
	      "link add br0 up type bridge\n"
	      "address add 10.88.0.1/16 dev br0\n"
	      "address add fd88::1/64 dev br0 nodad\n"
	      "link add veth0 up master br0 type veth peer eth0 netns container\n"
	      "END\n"
	      "nft 'table inet nat { chain out { type nat hook postrouting priority srcnat; "
	      "oifname tap0 masquerade; }; }'");
	place_enter(CONTAINER);
	shell("ip -batch - <<END\n"
	      "link set lo up\n"
	      "link set eth0 up\n"
	      "address add " BRIDGED4 "/16 dev eth0\n"
	      "address add " BRIDGED6 "/64 dev eth0 nodad\n"
	      "route add default via 10.88.0.1\n"
	      "route add ::/0 via fd88::1\n"
	      "END");
}

/* Addresses and routes then change only when a test changes them. */
static void name_quiet_place(enum place place, pid_t pid)
{
	place_name(place, pid);
	place_enter(place);
	write_file("/proc/sys/net/ipv6/conf/default/accept_ra", "0");
	write_file("/proc/sys/net/ipv6/conf/default/accept_dad", "0");
	place_enter(HOST);
}

void network_start(const struct container_pids *pids)
{
	name_quiet_place(CONTAINER, pids->program);
	if (variant == PASTA) {
		start_pasta(pids->holder);
	} else if (variant == BRIDGE) {
		name_quiet_place(MIDDLE, pids->holder);
		start_slirp4netns(MIDDLE, pids->holder);
		start_bridge();
	} else if (variant == OFFLINE) {
		place_enter(CONTAINER);
		shell("ip link set lo up");
	} else {
		start_slirp4netns(CONTAINER, pids->holder);
	}
	place_enter(HOST);
}

const char *own_ip(int family)
{
	if (variant == PASTA)
		return family == AF_INET ? HOST4 : HOST6;
	if (variant == BRIDGE)
		return family == AF_INET ? BRIDGED4 : BRIDGED6;
	return family == AF_INET ? SLIRP4 : SLIRP6;
}

const char *uplink(void)
{
	return variant & (PASTA | BRIDGE) ? "eth0" : "tap0";
}

void add_second_link(const char *name)
{
	shell_at(HOST,
		 "ip link add %1$s up type veth peer %1$s netns remote\n"
		 "ip -n remote link set %1$s up\n"
		 "ip -n remote address add 203.0.113.2/24 dev %1$s\n"
		 "ip address add 203.0.113.1/24 dev %1$s",
		 name);
}

void add_sibling(void)
{
	shell_at(MIDDLE, "ip netns add sibling\n"
			 "ip link add veth1 up master br0 type veth peer eth0 netns sibling");
	shell_at(SIBLING, "ip link set eth0 up; ip address add " SIBLING4 "/16 dev eth0");
}
